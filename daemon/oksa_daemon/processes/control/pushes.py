"""From the bytes of a push to the plan of what would run."""

from contextlib import suppress
from dataclasses import dataclass

from oksa_daemon.api.calls import PushRequest
from oksa_daemon.parts import differences
from oksa_daemon.parts.renames import painted_renames, renamed_grading
from oksa_daemon.parts.table import LEARNING, MAPS, RULES
from oksa_daemon.store.plans import ChangePlan, Planner
from oksa_daemon.store.repaint import REPAINT_FILE, RULES_FILE
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE, Boundaries
from oksa_fastpath.recipe.recipe import RECIPE_FILE


@dataclass
class PlannedPush:
    """A push as a whole recipe, and its plan."""

    sent: Recipe  # the base of the sender's next push
    plan: ChangePlan
    can_merge: bool = False  # the sender can take the other changes in, as the station holds the base


def plan_push(planner: Planner, store: RevisionStore, push: PushRequest, has_other_numbers: bool) -> PlannedPush | None:
    """Plan a push to the planner's recipe number. Returns None for a repaint of maps that the station lacks."""
    running = planner.running
    if (sent := _whole_recipe(store, push, running)) is None:
        return None
    if push.force:
        return PlannedPush(sent, ChangePlan(running, sent))
    base, changed = planner.base(push.based_on), differences(running, sent)
    changed.pop(LEARNING, None)
    if push.based_on is None and has_other_numbers and MAPS in changed:
        base = None  # other maps may well be meant for another number
    if base and push.rules is not None:
        base = None if RULES in differences(base, running) else running
    elif base and push.boundaries is not None:
        sent, base = _painted_on(base, sent)

    if base is None:
        plan = planner.taking_in(sent, running)
        plan.conflicts = [RULES] if push.rules is not None and changed else list(changed.values())
        return PlannedPush(sent, plan)
    plan = planner.taking_in(sent, base)
    # A copy with nothing new in it is pushed to put it back. Saying that all is well would mislead its sender.
    has_nothing_new = plan.recipe.revision == running.revision and differences(base, sent).keys() <= {LEARNING}
    if has_nothing_new and not planner.was_pushed_last(sent):
        plan.conflicts = list(changed.values())
    return PlannedPush(sent, plan, can_merge=True)


def _whole_recipe(store: RevisionStore, push: PushRequest, running: Recipe) -> Recipe | None:
    match push.recipe, push.repaint, push.boundaries, push.rules:
        case bytes(data), None, None, None:
            return RECIPE_FILE.decode(data, "the pushed recipe")
        case None, bytes(data), None, None:
            repaint = REPAINT_FILE.decode(data, "the pushed recipe")
            core = store.with_core(repaint.core)
            return None if core is None else repaint.apply(core)
        case None, None, bytes(data), None:
            return _with_boundaries(running, BOUNDARIES_FILE.decode(data, "the pushed boundaries"))
        case None, None, None, bytes(data):
            return running.replace(grading=running.grading.with_rules(RULES_FILE.decode(data, "the pushed rules")))
    raise OksaError("a push holds one of a recipe, boundaries or rules")


def _painted_on(base: Recipe, sent: Recipe) -> tuple[Recipe, Recipe | None]:
    """Return the base with the sent boundaries, and the base. If they do not fit it, return `sent` and no base."""
    with suppress(OksaError):
        return _with_boundaries(base, sent.boundaries), base
    return sent, None


def _with_boundaries(recipe: Recipe, boundaries: Boundaries) -> Recipe:
    grading = renamed_grading(recipe.grading, painted_renames(recipe.boundaries, boundaries))
    return recipe.replace(boundaries=boundaries, grading=grading)
