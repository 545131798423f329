"""Where the boundaries go: chosen on images that the maps were not trained on."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_tools.datasets import Sample
from oksa_tools.evaluation import Matching, Scores, match, score
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.evaluation.file_inspector import FileInspector, match_under_each
from oksa_tools.training.candidates import OutlineFinder, Unnamed
from oksa_tools.training.passes import Passes
from oksa_tools.training.recognition import name_nodes

_HELD_SHARE, _MOST_HELD, _FEWEST_TO_SPLIT = 0.15, 400, 20
_STRETCHES = 10
_FEWEST_FOR_MARGIN = 8  # defects

_DETECTION_THRESHOLDS = (0.8, 0.65, 0.5, 0.4, 0.3, 0.2, 0.14, 0.1, 0.06, 0.03)
RECOGNITION_THRESHOLDS = (0.8, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.0)
_USUAL_THRESHOLD = 0.2
# The false alarms that are worth having to spare one escape. Detection is pessimistic, since recognition
# can dismiss its false alarms but cannot bring back its escapes.
_DETECTION_PRICE, _RECOGNITION_PRICE = 15, 5
_GOOD_PIECES_FLAGGED = 0.05


def hold_aside(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Return the samples to fit and those held aside: stretches of the file order, as neighbours look alike."""
    if len(samples) < _FEWEST_TO_SPLIT:
        return samples, []
    count = min(round(_HELD_SHARE * len(samples)), _MOST_HELD)
    stretches = min(_STRETCHES, count)
    held = np.arange(len(samples)) * stretches % len(samples) >= len(samples) - count
    fit, aside = ([sample for sample, out in zip(samples, held, strict=True) if out == side] for side in (False, True))
    # A class must not be lost to the part held aside, and a part without defects can measure nothing.
    known = {label.class_name for sample in fit for label in sample.labels or []}
    unique = [any(label.class_name not in known for label in sample.labels or []) for sample in aside]
    fit += compress(aside, unique)
    aside = [sample for sample, given_back in zip(aside, unique, strict=True) if not given_back]
    if any(sample.labels for sample in fit) and not any(sample.labels for sample in aside):
        return samples, []
    return fit, aside


def place_detection(
    samples: list[Sample], finder: OutlineFinder, price: float, max_escape: float | None, passes: Passes
) -> tuple[float, tuple[int, int]]:
    """Return the suspicion from which a node is suspect, and the margin that outlines need there."""
    boundaries = [zones_at(finder.detection.suspicion, each) for each in _DETECTION_THRESHOLDS]
    by_sample = passes.run("Placing the boundary", partial(_match_outlines, finder, boundaries), samples)
    matchings = list(zip(*by_sample, strict=True))
    scores = [score(each) for each in matchings]
    best = _cheapest(scores, _DETECTION_THRESHOLDS, price * _DETECTION_PRICE)
    if max_escape is not None:
        # Leave recognition a part of the allowance to spend on false alarms.
        best = max(best, _within(scores, 0.7 * max_escape))
    return _DETECTION_THRESHOLDS[best], _outline_margin(matchings[best], finder.spec.settings.block // 2)


def place_recognition(
    samples: list[Sample],
    recipe: Recipe,
    shares: np.ndarray,
    thresholds: Sequence[float],
    max_escape: float | None,
    passes: Passes,
) -> tuple[Recipe, Scores]:
    """Return the recipe with the right number of sound recognition nodes, and how it does on the samples."""
    recipes = [
        recipe.replace(boundaries=structs.replace(recipe.boundaries, recognition=name_nodes(shares, threshold)))
        for threshold in thresholds
    ]
    match_all = partial(match_under_each, [FileInspector(each) for each in recipes])
    by_sample = passes.run("Setting the operating point", match_all, samples)
    scores = [score(matchings) for matchings in zip(*by_sample, strict=True)]
    best = _cheapest(scores, thresholds, _RECOGNITION_PRICE) if max_escape is None else _within(scores, max_escape)
    return recipes[best], scores[best]


def _outline_margin(matchings: Sequence[Matching], limit: int) -> tuple[int, int]:
    """Return the px by which the labels typically reach past the outlines on each side, across and along."""
    pairs = [
        (label.bbox, matching.defects[best].bbox)
        for matching in matchings
        for label, best in zip(matching.labels, matching.best, strict=True)
        if best is not None
    ]
    if len(pairs) < _FEWEST_FOR_MARGIN:
        return 0, 0
    labels, outlines = np.array(pairs, float).transpose(1, 0, 2)
    across, along = (np.median(labels[:, 2:] - outlines[:, 2:], axis=0) / 2).round().clip(0, limit)
    return int(across), int(along)


def _within(scores: list[Scores], max_escape: float) -> int:
    """Return the index with the fewest false alarms within the limit, or as near to it as any comes."""
    allowed = max(max_escape, min(each.escape for each in scores))
    return min((each.false_alarm, each.escape, index) for index, each in enumerate(scores) if each.escape <= allowed)[2]


def _cheapest(scores: list[Scores], thresholds: Sequence[float], price: float) -> int:
    """Return the index of the threshold that costs least, when an escape costs `price` false alarms."""
    # Few defects give noisy rates, which should not pull the threshold far from the usual one.
    strayed = np.abs(np.log(np.add(thresholds, 0.05) / (_USUAL_THRESHOLD + 0.05)))
    costs = [100 * (price * each.escapes + each.false_alarms) / max(each.defects, 1) for each in scores]
    return int(np.argmin(costs + 100 * strayed / np.sqrt(scores[0].defects + 1)))


def novelty_for_good_pieces(
    samples: list[Sample], held_aside: bool, finder: OutlineFinder, passes: Passes
) -> OutlineFinder:
    """Scale the detection map's novelty thresholds so that few good pieces have an unknown block."""
    highest = list(passes.run("Setting the operating point", partial(_highest_novelty, finder), samples))
    factor = max(float(np.quantile(highest, 1 - _GOOD_PIECES_FLAGGED, method="higher")), 1)
    # New pieces lie farther out than the farthest of a few, and farther still than those the map was trained on.
    factor *= (1 + 2 / len(samples)) * (1 if held_aside else 2)
    thresholds = finder.detection.novelty_threshold * np.float32(factor)
    return OutlineFinder(finder.spec, structs.replace(finder.detection, novelty_threshold=thresholds))


def _highest_novelty(finder: OutlineFinder, sample: Sample) -> float:
    return float(finder.place(sample.read()).novelty.max())


def _match_outlines(finder: OutlineFinder, boundaries: list[bytes], sample: Sample) -> list[Matching]:
    image = sample.read()
    blocks, size = finder.place(image), (image.shape[1], image.shape[0])
    found = {zones: [Unnamed(each.bbox) for each in finder.outlines(blocks, zones)[0]] for zones in set(boundaries)}
    return [match(sample.labels or [], found[zones], size) for zones in boundaries]
