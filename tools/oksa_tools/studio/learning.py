"""Learn: trains a recipe on from all that the studio knows, and sets the result beside the recipe before."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Dataset
from oksa_tools.evaluation import match, score
from oksa_tools.studio.boards import Board
from oksa_tools.studio.differences import Differences
from oksa_tools.studio.galleries import rates
from oksa_tools.studio.library import Library
from oksa_tools.studio.painting import Painting
from oksa_tools.training import Progress, Training, TrainingOptions, run_training


def learn(recipe: Recipe, dataset: Dataset, effort: float, features: str | None, progress: Progress) -> Training:
    """Learn on from a recipe, on maps of the same kind and size."""
    options = TrainingOptions(
        start=recipe,
        effort=effort,
        features=features,
        detection_size=(recipe.detection.columns, recipe.detection.rows),
        recognition_size=(recipe.recognition.columns, recipe.recognition.rows),
        projection=recipe.detection.projection,
        search=recipe.detection.search,
    )
    return run_training(dataset, options, progress)


def before_and_after(
    old: Painting, training: Training, boards: Sequence[Board], library: Library | None, progress: Progress
) -> dict[str, Any]:
    """Return what the page shows after Learn. Each pair of values is before and after."""
    recipes = old.recipe, training.recipe
    inspectors = Inspector(recipes[0]), Inspector(recipes[1])
    found = Differences.find(boards, inspectors, partial(progress, "Comparing before and after"))
    labelled = [
        (board, labels, faces)
        for board, *faces in found.faces
        if library and (labels := library.labels(board.path, old)) is not None
    ]
    scores = [
        score(
            match(labels, [] if faces[side].fault else faces[side].defects, board.size)
            for board, labels, faces in labelled
        )
        for side in (0, 1)
    ]
    counts = [Counter(each.class_name for _, *faces in found.faces for each in faces[side].defects) for side in (0, 1)]
    names = [*training.recipe.boundaries.class_names[1:], UNKNOWN, training.recipe.missing_class]
    examples = [recipe.examples.shown if recipe.examples else () for recipe in recipes]
    return found.summary(training.recipe) | {
        "examples": len(examples[1]),
        "waiting": [sum(each.waits for each in shown) for shown in examples],
        "findings": [(name, *both) for name in dict.fromkeys(names) if any(both := [each[name] for each in counts])],
        "accepted": [sum(count for both, count in found.accepted.items() if both[side]) for side in (0, 1)],
        "labelled": len(labelled),
        "rates": list(map(rates, scores)) if labelled else None,
        "notes": training.notes,
    }
