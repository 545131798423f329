"""Gives a piece its grade: by the rules, and then by the learned decision if the recipe has one."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from msgspec import structs

from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry.size import length_mismatch
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.grading.limits import Limit
from oksa_fastpath.grading.rules import Grade, Rules
from oksa_fastpath.grading.stock import Cut
from oksa_fastpath.grading.wording import describe_cause
from oksa_fastpath.result import MISSING, UNKNOWN, Face, Opinion, Result
from oksa_fastpath.storage import Stored


class Grading(Stored, frozen=True, kw_only=True, eq=False):
    """What a recipe grades by: its rules, and the learned decision that is laid over them."""

    rules: Rules
    decision: Decision | None = None

    @property
    def grade_names(self) -> list[str]:
        """The names of the grades from best to worst. The first is grade number 1."""
        return [grade.name for grade in self.rules.grades]

    def check_classes(self, names: Iterable[str]) -> None:
        """Raise `OksaError` if the rules name a class that is not among the recipe's, or a group like one."""
        known = list(dict.fromkeys([*names, UNKNOWN]))
        for group in self.rules.groups:
            if group in known:
                raise OksaError(f"the grading rules have a group with the name of the class '{group}'; rename one")
        for name, place in self.rules.named_classes():
            if name not in known and name != MISSING:
                close = get_close_matches(name.lower(), [*known, *self.rules.groups], 1)
                hint = f"did you mean '{close[0]}'? The" if close else "the"
                raise OksaError(
                    f"the grading rules name the class '{name}' in {place}, but the recipe has no such class; "
                    f"{hint} classes are {', '.join(known)}"
                )

    def with_rules(self, rules: Rules) -> "Grading":
        """Return a copy with other rules and the same decision. The same rules in a later version change nothing."""
        if rules.in_latest_version() == self.rules.in_latest_version():
            return self
        return structs.replace(self, rules=rules)

    def with_decision(self, decision: Decision | None) -> "Grading":
        """Return a copy with the same rules and another decision, or none."""
        return structs.replace(self, decision=decision)

    def rename_class(self, old: str, new: str) -> "Grading":
        """Return a copy in which the rules and the decision know a class by its new name."""
        decision = self.decision and self.decision.rename_class(old, new)
        return structs.replace(self, rules=self.rules.rename_class(old, new), decision=decision)


def default_grading(defect_classes: Iterable[str] = ()) -> Grading:
    """Return grades by count and size, which fit any classes and accept only a piece with no defect.

    A learned decision that has earned the right to sort may pass defects of the recipe's classes, but nothing
    `unknown`. The figures are our own and follow no standard. A recipe stores them, like any other rules.
    """
    nothing_unknown = Limit(classes=(UNKNOWN,), measure="count", max=0)

    def rejected(name: str, count: int, size_mm: float) -> Grade:
        size, number = Limit(measure="largest_size", max=size_mm), Limit(measure="count", max=count, window_mm=1000)
        return Grade(name=name, accept=False, limits=(nothing_unknown, size, number))

    clear = Grade(name="A", accept=True, limits=(Limit(measure="count", max=0, hard=False), nothing_unknown))
    grades = clear, rejected("B", 4, 25), rejected("C", 10, 60), Grade(name="reject", accept=False)
    return Grading(rules=Rules(version=2, title="Default grades by count and size", grades=grades))


def grade(grading: Grading, faces: Sequence[Face], revision: str, cutting: bool = True) -> Result:
    """Return the result for the piece with these faces. A piece with no face, or with a faulty one, gets no grade.

    With `cutting` false, the parts and their value are left to `cut`.
    """
    if not faces:
        return Result.not_inspected("no face was seen", revision)
    for number, face in enumerate(faces, 1):
        if face.fault is not None:
            return Result.not_inspected(face.fault if len(faces) == 1 else f"face {number}: {face.fault}", revision)
    if mismatch := length_mismatch(faces):
        return Result.not_inspected(mismatch, revision)

    assessment = Assessment(grading.rules, faces)
    result = _by_rules(grading.rules, assessment, faces, revision)
    if grading.decision:
        _apply_decision(grading.rules, grading.decision, assessment, result)
    if grading.rules.cut is None:
        result.value = assessment.evaluator.uncut_value(result.grade_number - 1)
    return _with_parts(assessment, result) if cutting and grading.rules.cut else result


def cut(grading: Grading, faces: Sequence[Face], result: Result) -> Result:
    """Return the result that `grade` gave for these faces, with the parts of the highest value and their sum.

    The search runs without the GIL and changes nothing that it is given, so it can run in a thread of its own.
    """
    if grading.rules.cut is None or not result.inspected or not faces:
        return result
    return _with_parts(Assessment(grading.rules, faces), result)


def prepare_grading() -> None:
    """Compile or load every kernel that any rules can need, so that the first piece is as quick as the rest."""
    grades = Grade(name="A", accept=True, price_per_m=1), Grade(name="B", accept=False)
    rules = Rules(grades=grades, cut=Cut(lengths_mm=(1,)))
    grade(Grading(rules=rules), [Face(defects=[], width_mm=1, length_mm=1)], "")


def _with_parts(assessment: Assessment, result: Result) -> Result:
    """Cut the piece, unless the learned decision has rejected it for something that it cannot give a place to."""
    from oksa_fastpath.grading.cutting import best_parts, total_value  # only here, as it loads numba

    parts = [] if assessment.rules_accept and not result.accept else best_parts(assessment.evaluator)
    return structs.replace(result, parts=parts, value=total_value(parts))


def _by_rules(rules: Rules, assessment: Assessment, faces: Sequence[Face], revision: str) -> Result:
    tables = assessment.evaluator.tables
    defects = [defect for face in faces for defect in face.defects]
    if assessment.cause:
        reason = describe_cause(assessment.cause)
    elif defects:
        reason = "within every limit"
    else:
        reason = "no defects"
    return Result(
        grade=rules.grades[assessment.grade_index].name,
        grade_number=assessment.grade_index + 1,
        accept=assessment.rules_accept,
        reason=reason,
        defects=defects,
        revision=revision,
        cause=assessment.cause,
        face_sizes_mm=[(face.width_mm, face.length_mm) for face in faces],
        length_mm=tables.size.length,
        width_mm=tables.size.width,
        thickness_mm=tables.size.thickness,
        knots=tables.knots,
        score=max(face.score for face in faces),
    )


def _apply_decision(rules: Rules, decision: Decision, assessment: Assessment, result: Result) -> None:
    """Add the decision's opinion to the rules' result. If it sorts and differs from the rules, change the grade."""
    accept, certainty = assessment.opinion(decision, assessment.inputs(decision))
    if decision.sorts and accept != assessment.rules_accept:
        index, result.cause = assessment.overturned()
        result.grade = rules.grades[index].name
        result.grade_number = index + 1
        result.accept = rules.grades[index].accept
        if not accept:
            result.reason = f"rejected by the learned decision, certainty {certainty:.2f}"
        elif result.accept:
            result.reason = f"accepted by the learned decision, certainty {certainty:.2f}; {result.reason}"
        elif result.cause:  # a hard limit stood in the decision's way
            result.reason = describe_cause(result.cause)
    decided = decision.sorts and result.accept == accept
    result.learned = Opinion(accept=accept, certainty=round(certainty, 3), sorted=decided)
