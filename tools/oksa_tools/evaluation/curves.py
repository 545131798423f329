"""The trade between escapes and false alarms, as a boundary moves from optimistic to pessimistic."""

from functools import partial

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.file_inspector import FileInspector, match_under_each
from oksa_tools.evaluation.scores import Scores
from oksa_tools.training.detection import zones_at
from oksa_tools.training.passes import Passes

THRESHOLDS = (0.95, 0.9, 0.8, 0.65, 0.5, 0.4, 0.3, 0.2, 0.14, 0.1, 0.06, 0.03)  # of a node's suspicion

Curves = dict[str, list[Scores]]  # by the boundary that moves; the other stays as painted


def trace_curves(inspector: FileInspector, samples: list[Sample], passes: Passes) -> Curves:
    recipe = inspector.recipe
    moved = {
        "detection": [zones_at(recipe.detection.suspicion, threshold) for threshold in THRESHOLDS],
        "recognition": [_sound_below(recipe, threshold) for threshold in THRESHOLDS],
    }
    variants = [
        FileInspector(
            recipe.replace(boundaries=structs.replace(recipe.boundaries, **{stage: painted})),
            inspector.pixel_size,
            inspector.calibration,
        )
        for stage, steps in moved.items()
        for painted in steps
    ]
    curves = {stage: [Scores() for _ in THRESHOLDS] for stage in moved}
    points = [scores for curve in curves.values() for scores in curve]
    for matchings in passes.run("Moving the boundaries", partial(match_under_each, variants), samples):
        for scores, matching in zip(points, matchings, strict=True):
            scores.add(matching)
    return curves


def _sound_below(recipe: Recipe, threshold: float) -> bytes:
    """A sound node that turns suspect takes the first class of defect, as only escapes and false alarms count here."""
    painted = np.frombuffer(recipe.boundaries.recognition, np.uint8)
    named = np.maximum(painted, min(1, len(recipe.boundaries.classes) - 1))
    return np.where(recipe.recognition.suspicion >= threshold, named, 0).astype(np.uint8).tobytes()
