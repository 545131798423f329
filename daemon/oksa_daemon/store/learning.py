"""What operators taught, taken along when the recipe changes. Nothing here writes: the caller stores each Teaching."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import structs

from oksa_daemon.parts import find_renames, with_renames
from oksa_daemon.parts.renames import Renames
from oksa_daemon.parts.table import Learning
from oksa_daemon.store.feedback import KEPT_LESSONS, FeedbackStore, Lesson, Teaching
from oksa_fastpath import Recipe
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.grading import Rules
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.result import Face
from oksa_fastpath.storage import content_hash, pack, unpack


@dataclass
class TaughtDecision:
    """A decision, the step of learning that led to it if there was one, and the verdicts that it has forgotten."""

    decision: Decision | None
    teaching: Teaching | None = None
    forgotten: int = 0
    losses: list[str] = field(default_factory=list)  # in words


def teach(start: Decision, rules: Rules, lessons: Sequence[Lesson], sort: bool) -> TaughtDecision:
    """Return a copy of the decision that has learned the lessons. With `sort` it sorts, if it has the evidence."""
    decision = start.in_mode(sort=False).copy()
    for _, verdict, faces in lessons:
        Assessment(rules, faces).teach(decision, verdict.operator, verdict.accept, verdict.confidence)
    teaching = Teaching(
        ensemble=content_hash(decision.ensemble),
        parent=content_hash(start.ensemble),
        lessons=[lesson.id for lesson in lessons],
        class_names=decision.preprocessing.class_names,
        start=pack((start.ensemble, start.agreement)),
    )
    return TaughtDecision(decision.in_mode(sort and not decision.agreement.objection), teaching if lessons else None)


def without_lessons(decision: Decision, unwanted: set[int], store: FeedbackStore) -> tuple[Decision, list[Lesson]]:
    """Return the decision as it was before it learned any of these lessons, and the others that it has learned since.

    A lesson that was learned too long ago stays, and fades as all lessons do.
    """
    teachings = store.teachings(content_hash(decision.ensemble))
    for index, teaching in enumerate(teachings):
        if teaching.start and unwanted.intersection(teaching.lessons):
            ensemble, agreement = unpack(teaching.start, tuple[OperatorEnsemble, Agreement])
            earlier = structs.replace(decision, ensemble=ensemble, agreement=agreement, sorts=False)
            return earlier, _lessons(teachings[index:], decision, store)
    return decision, []


def carry_learning(recipe: Recipe, running: Recipe, store: FeedbackStore, is_outdated: bool = False) -> TaughtDecision:
    """Return the decision with which `recipe` takes the place of `running` and loses the least.

    That is the running one, unless the recipe brings another, which is then taught the stored verdicts.
    `is_outdated` says that the recipe's decision has run here before.
    """
    running = with_renames(running, find_renames(running, recipe))
    brought, taught = recipe.grading.decision, running.grading.decision
    if taught is None:
        return TaughtDecision(brought)
    is_older = brought and is_outdated and content_hash(brought.model) == content_hash(taught.model)
    if brought is None or is_older or Learning(brought) == Learning(taught):
        carried = _fitted_to_classes(taught, recipe, running, store)
    elif content_hash(brought.ensemble) == content_hash(taught.ensemble):
        carried = TaughtDecision(brought)
    else:
        carried = _taught_again(brought, taught, recipe.grading.rules, store)
    carried.losses = describe_losses(taught, carried.decision, carried.forgotten)
    return carried


def describe_losses(old: Decision | None, new: Decision | None, forgotten: int) -> list[str]:
    """Say what is lost when one decision replaces another, and so many verdicts are forgotten."""
    losses = []
    if forgotten > 0:
        losses.append(f"the learned decision would forget {forgotten} verdict{'s' * (forgotten > 1)}")
    if old and old.model and not (new and new.model):
        losses.append("the classifier that was trained in batch would be dropped")
    if old and old.sorts and not (new and new.sorts):
        losses.append("the learned decision would stop sorting")
    return losses


def verdicts_heard(decision: Decision | None) -> int:
    """Return the number of verdicts that a decision has learned on the line."""
    return decision.ensemble.heard if decision else 0


def renamed_faces(faces: list[Face], renames: Renames) -> list[Face]:
    """Return the faces with their defects' classes under their new names."""
    if not renames:
        return faces
    return [
        structs.replace(
            face,
            defects=[
                structs.replace(each, class_name=renames.get(each.class_name, each.class_name)) for each in face.defects
            ],
        )
        for face in faces
    ]


def _fitted_to_classes(taught: Decision, recipe: Recipe, running: Recipe, store: FeedbackStore) -> TaughtDecision:
    """A decision that reads a class which is gone would take every piece to be free of it. So it learns without it."""
    names, read = running.boundaries.class_names, taught.preprocessing.class_names
    gone = {names[index] for index in running.boundaries.recognition} - set(recipe.boundaries.class_names)
    if not gone.intersection(read):
        return TaughtDecision(taught)
    teachings = store.teachings(content_hash(taught.ensemble))
    lessons = _lessons(teachings, taught, store)
    if taught.model or not lessons or _unstored(taught, teachings):
        return TaughtDecision(taught.in_mode(sort=False))
    ensemble = OperatorEnsemble.new(taught.ensemble.learner_name, taught.ensemble.fusion_name)
    start = Decision.untaught([name for name in read if name not in gone], [each.faces for each in lessons], ensemble)
    return teach(start, recipe.grading.rules, lessons, taught.sorts)


def _taught_again(brought: Decision, taught: Decision, rules: Rules, store: FeedbackStore) -> TaughtDecision:
    """Teach the decision that was brought those verdicts of the running one which it lacks."""
    own, wanted = (store.teachings(content_hash(each.ensemble)) for each in (brought, taught))
    known = {lesson for teaching in own for lesson in teaching.lessons}
    new = [lesson for lesson in _lessons(wanted, taught, store) if lesson.id not in known]
    carried = teach(brought, rules, new, brought.sorts or (taught.sorts and bool(new)))
    origin = own[0].parent if own else content_hash(brought.ensemble)
    if not (wanted and wanted[0].parent == origin):
        carried.forgotten = _unstored(taught, wanted)
    return carried


def _unstored(decision: Decision, teachings: list[Teaching]) -> int:
    """Return how many of the decision's verdicts cannot be taught again. Those beyond KEPT_LESSONS have long faded."""
    stored = sum(len(teaching.lessons) for teaching in teachings)
    return 0 if stored >= KEPT_LESSONS else decision.ensemble.heard - stored


def _lessons(teachings: list[Teaching], decision: Decision, store: FeedbackStore) -> list[Lesson]:
    """Return the teachings' stored lessons, with the classes named as the decision now names them."""
    now, renames = decision.preprocessing.class_names, dict[int, Renames]()
    for teaching in teachings:
        changed = {was: name for was, name in zip(teaching.class_names, now, strict=False) if was != name}
        renames |= dict.fromkeys(teaching.lessons, changed)
    lessons = store.lessons_with(list(renames))
    return [lesson._replace(faces=renamed_faces(lesson.faces, renames[lesson.id])) for lesson in lessons]
