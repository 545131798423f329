"""What a retraining has changed besides the maps, said to the user."""

from collections.abc import Sequence

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import SOUND, UNKNOWN, Result
from oksa_tools.studio.boards import Board
from oksa_tools.training import Progress
from oksa_tools.training.retraining import NEW_LOOK


def retraining_effects(boards: Sequence[Board], old: Recipe, new: Recipe, progress: Progress) -> list[tuple[str, bool]]:
    """Grade the boards under both recipes. Returns sentences, each with whether it warns that defects may now pass."""
    inspectors, results = (Inspector(old), Inspector(new)), list[list[Result]]()
    for index, board in enumerate(boards):
        progress("Comparing with the old maps", index / len(boards))
        results.append([inspector.grade(board.faces(inspector)) for inspector in inspectors])
    effects = []
    if passed := sum(after.accept and not before.accept for before, after in results):
        rejected = sum(not before.accept for before, _ in results)
        effects.append(
            (f"{passed} of the {rejected} images that were rejected are now accepted. Undo takes that back.", True)
        )
    if lost := sorted(_painted(old) - _painted(new)):
        text = (
            f"No node is {' or '.join(lost)} any more, as these images show too few of them. Such defects may "
            "now pass. Undo, and retrain on other images or give those nodes more weight."
        )
        effects.append((text, True))
    if NEW_LOOK in _painted(new) - _painted(old):
        effects.append(
            (f"Looks that were unknown are now {NEW_LOOK}, which the rules may allow. Paint those nodes.", True)
        )
    elif unknown := sum(any(defect.class_name == UNKNOWN for defect in after.defects) for _, after in results):
        effects.append(
            (f"Unknown looks stay unknown, in {unknown} of these images. Retrain can also take them in.", False)
        )
    return effects


def _painted(recipe: Recipe) -> set[str]:
    """Return the defect classes that some node has, and "suspect" if some detection node is."""
    boundaries = recipe.boundaries
    names = {boundaries.class_names[index] for index in boundaries.recognition} - {SOUND}
    return names | {"suspect"} if Zone.SUSPECT in boundaries.detection else names
