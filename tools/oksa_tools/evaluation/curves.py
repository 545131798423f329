"""The trade between escapes and false alarms, as a boundary moves from optimistic to pessimistic."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.regions.zones import Zone
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.file_inspector import FileInspector, match_under_each
from oksa_tools.evaluation.scores import Scores
from oksa_tools.parallel import parallel_map

THRESHOLDS = (0.95, 0.9, 0.8, 0.65, 0.5, 0.4, 0.3, 0.2, 0.14, 0.1, 0.06, 0.03)  # of a node's suspicion
_DOUBTFUL = 0.5  # of the suspect threshold

Curves = dict[str, list[Scores]]  # by the boundary that moves; the other stays as painted


def zones_at(suspicion: np.ndarray, threshold: float) -> bytes:
    """Return each node's Zone: suspect from the threshold up, and doubtful from half of it."""
    levels = [suspicion >= threshold, suspicion >= _DOUBTFUL * threshold]
    return np.select(levels, [Zone.SUSPECT, Zone.DOUBTFUL], Zone.SOUND).astype(np.uint8).tobytes()


def trace_curves(
    inspector: FileInspector,
    samples: list[Sample],
    progress: Callable[[float], None] = lambda share: None,
    cluster: str | None = None,
) -> Curves:
    """Score the samples with each boundary at each of THRESHOLDS. `progress` gets the share done, 0 to 1."""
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
    for done, matchings in enumerate(parallel_map(partial(match_under_each, variants), samples, cluster=cluster), 1):
        for scores, matching in zip(points, matchings, strict=True):
            scores.add(matching)
        progress(done / len(samples))
    return curves


def _sound_below(recipe: Recipe, threshold: float) -> bytes:
    """Return each recognition node's class, with the nodes under this suspicion painted sound and no others.

    A node that is no longer sound takes the first class of defect, since only escapes and false alarms count here.
    """
    painted = np.frombuffer(recipe.boundaries.recognition, np.uint8)
    named = np.maximum(painted, min(1, len(recipe.boundaries.classes) - 1))
    return np.where(recipe.recognition.suspicion >= threshold, named, 0).astype(np.uint8).tobytes()
