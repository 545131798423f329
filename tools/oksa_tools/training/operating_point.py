"""Where the boundaries go: chosen on images that the maps were not trained on."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oksa_fastpath.images import read_image
from oksa_fastpath.inspector import Inspector
from oksa_fastpath.recipe import Recipe
from oksa_tools.datasets import Sample
from oksa_tools.evaluation import Matching, Scores, match, score
from oksa_tools.training.candidates import Finder, Unnamed
from oksa_tools.training.passes import Passes

_HELD_SHARE, _MOST_HELD, _FEWEST_TO_SPLIT = 0.15, 400, 20
_STRETCHES = 10
_FEWEST_FOR_MARGIN = 8  # defects

DETECTION_THRESHOLDS = (0.8, 0.65, 0.5, 0.4, 0.3, 0.2, 0.14, 0.1, 0.06, 0.03)
RECOGNITION_THRESHOLDS = (0.8, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.0)
# Points of false alarm that one point of escape is worth. Detection is pessimistic, since recognition
# can dismiss its false alarms but cannot bring back its escapes.
DETECTION_PRICE, RECOGNITION_PRICE = 7, 3
_GOOD_PIECES_FLAGGED = 0.05


def hold_aside(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The samples to fit, and those held aside: whole stretches of the file order, as neighbours look alike."""
    if len(samples) < _FEWEST_TO_SPLIT:
        return samples, []
    count = min(round(_HELD_SHARE * len(samples)), _MOST_HELD)
    stretches = min(_STRETCHES, count)
    held = np.arange(len(samples)) * stretches % len(samples) >= len(samples) - count
    fit, aside = ([sample for sample, out in zip(samples, held, strict=True) if out == side] for side in (False, True))
    # A class must not be lost to the part held aside, and a part without defects can judge nothing.
    classes = [{label.class_name for sample in part for label in sample.labels or []} for part in (fit, aside)]
    if classes[0] and not classes[1]:
        return samples, []
    lost = classes[1] - classes[0]
    back = [any(label.class_name in lost for label in sample.labels or []) for sample in aside]
    return fit + [s for s, b in zip(aside, back, strict=True) if b], [
        s for s, b in zip(aside, back, strict=True) if not b
    ]


def match_detection(
    samples: list[Sample], finder: Finder, boundaries: list[bytes], passes: Passes
) -> list[tuple[Matching, ...]]:
    """For each detection boundary, how its outlines answer each sample's labels."""
    by_sample = passes.run("Placing the boundary", partial(_match_outlines, finder, boundaries), samples)
    return list(zip(*by_sample, strict=True))


def outline_margin(matchings: Sequence[Matching], limit: int) -> tuple[int, int]:
    """The px by which the labels typically reach past the outlines on each side, across and along."""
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


def score_recipes(samples: list[Sample], recipes: list[Recipe], passes: Passes) -> list[Scores]:
    """The recipes differ only in their boundaries."""
    by_sample = passes.run("Setting the operating point", _Jury(recipes), samples)
    return [score(matchings) for matchings in zip(*by_sample, strict=True)]


def choose(
    scores: list[Scores], thresholds: Sequence[float], usual: float, price: float, max_escape: float | None
) -> int:
    if max_escape is not None:
        allowed = max(max_escape, min(each.escape for each in scores))
        within = [index for index, each in enumerate(scores) if each.escape <= allowed]
        return min(within, key=lambda index: (scores[index].false_alarm, scores[index].escape))
    # Few defects give noisy rates, which should not pull the threshold far from the usual one.
    caution = 100 / np.sqrt(scores[0].defects + 1)
    costs = [
        price * each.escape + each.false_alarm + caution * abs(np.log((threshold + 0.05) / (usual + 0.05)))
        for each, threshold in zip(scores, thresholds, strict=True)
    ]
    return int(np.argmin(costs))


def reach_for_good_pieces(samples: list[Sample], finder: Finder, passes: Passes) -> float:
    """The factor on the detection map's reach at which few good pieces have an unknown block."""
    strangest = list(passes.run("Setting the operating point", partial(_strangest, finder), samples))
    return max(float(np.quantile(strangest, 1 - _GOOD_PIECES_FLAGGED, method="higher")), 1e-6) * 1.001


def _strangest(finder: Finder, sample: Sample) -> float:
    return float(finder.place(read_image(sample.path)).strangeness.rows.max())


def _match_outlines(finder: Finder, boundaries: list[bytes], sample: Sample) -> list[Matching]:
    image = read_image(sample.path)
    blocks, size = finder.place(image), (image.shape[1], image.shape[0])
    found = {zones: [Unnamed(each.bbox) for each in finder.outlines(blocks, zones)] for zones in set(boundaries)}
    return [match(sample.labels or [], found[zones], size) for zones in boundaries]


class _Jury:
    def __init__(self, recipes: list[Recipe]) -> None:
        self._recipes = recipes
        self._inspectors = [Inspector(recipe) for recipe in recipes]

    def __call__(self, sample: Sample) -> list[Matching]:
        image = read_image(sample.path)
        scan, matchings = self._inspectors[0].scan(image), []
        for inspector in self._inspectors:
            scan = inspector.rejudge(scan)
            matchings.append(match(sample.labels or [], scan.finish().defects, (image.shape[1], image.shape[0])))
        return matchings

    def __reduce__(self) -> tuple[object, ...]:
        return _Jury, (self._recipes,)
