"""The operating point of learned features: the networks' joint logit at which certainty is to be one half."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Sample
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation import match
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.candidates import OutlineFinder, Unnamed
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.passes import Passes, spread_over

_OFFSETS = np.linspace(-4, 10, 281)
_NOTHING = -6.0  # the logit of a piece or a label without a candidate
_ESCAPE_PRICE = 4.5  # the false alarms that are worth having to spare one escape
_PART_PRICE = 2.0  # the same for large defects, where most escapes are further parts of an area that is found
_SMOOTHING = 0.35  # logits. Counts are blurred so, since a few defects would put the least cost anywhere.
_GOOD_FLAGGED, _GOOD_SPREADS = 0.03, 1.9  # the share of good pieces that may be flagged, and the same in spreads
# Logits by which new good pieces may exceed those that were trained on. Some of it stays where pieces were held aside,
# since those are few and may happen to be plain.
_UNSEEN_MARGIN = 1.5
# Findings for each proposal of a model that knew no labels. Where nobody has looked at all, more are flagged.
_WITH_LABELS, _WITHOUT_LABELS = 0.98, 1.08
_MOST_IMAGES = 600


class Logits(NamedTuple):
    """The joint logits of one image's candidates."""

    every: np.ndarray
    false: np.ndarray  # of those that are off target
    by_label: np.ndarray  # the best on each label
    known: np.ndarray  # of those whose likeliest class is not new to this training


def choose_offset(evidence: Evidence, finder: OutlineFinder, zones: bytes, passes: Passes) -> float:
    """Return the offset for networks whose own is 0, by the best evidence that there is."""

    def logits_of(samples: list[Sample]) -> list[Logits]:
        is_known = [_is_known(evidence, name) for name in evidence.classes]
        return list(passes.run("Setting the operating point", partial(_logits, finder, zones, is_known), samples))

    held, proposals = evidence.held, evidence.proposals
    good, bad = [each for each in held if each.good], [each for each in held if each.defective]
    start = evidence.start and evidence.start.features
    before = start.block_head.certainty_offset if isinstance(start, LearnedSettings) and start.block_head else 0.0
    if evidence.only_adds_classes:
        return before
    if evidence.good_only or (evidence.by_verdicts and not (good and bad)):
        trained = spread_over([each for each in evidence.samples if not each.defective], _MOST_IMAGES)
        unseen, least = [each for each in held if not each.defective], _above_good_pieces(_highest(logits_of(trained)))
        if not unseen:
            return least + _UNSEEN_MARGIN
        return max(least + _UNSEEN_MARGIN / 3, _above_good_pieces(_highest(logits_of(unseen))))
    if proposals and not any(each.address not in proposals for each in bad):
        samples = spread_over([each for each in (*held, *evidence.samples) if each.address in proposals], _MOST_IMAGES)
        return _as_many_as_proposed(evidence, samples, logits_of(samples))
    if good and bad and (len(good) >= len(bad) or evidence.by_verdicts):
        return _between(_highest(logits_of(good)), _highest(logits_of(bad)))
    if bad:
        settings = finder.spec.settings
        large = isinstance(settings, LearnedSettings) and settings.block_head and settings.block_head.centres
        labelled = logits_of([each for each in held if each.fully_labelled])
        return _cheapest(labelled, _PART_PRICE if large else _ESCAPE_PRICE)
    return before


def _cheapest(images: list[Logits], price: float) -> float:
    """Return the offset with the least cost in escapes and false alarms. Few defects do not pull it far from 0."""
    by_label, false = (
        np.concatenate([each.by_label for each in images]),
        np.concatenate([each.false for each in images]),
    )
    costs = price * (len(by_label) - _count_above(by_label)) + _count_above(false)
    return float(_OFFSETS[np.argmin(costs + np.square(_OFFSETS))])


def _between(good: np.ndarray, bad: np.ndarray) -> float:
    """Where most pieces are good, return the offset with the best mean of the shares of good and bad sorted right."""
    return float(_OFFSETS[np.argmax(_count_above(bad, 2) / len(bad) - _count_above(good, 2) / len(good))])


def _above_good_pieces(highest: np.ndarray) -> float:
    """Return a logit that few good pieces exceed. A small sample's quantile says little, so its spread counts too."""
    upper = highest[highest >= np.median(highest)]
    spread = np.sqrt(np.mean(np.square(upper - np.median(highest))))
    by_spread = np.median(highest) + _GOOD_SPREADS * spread * (1 + 2 / len(highest))
    return float(np.clip(max(np.quantile(highest, 1 - _GOOD_FLAGGED), by_spread), -1, 30))


def _as_many_as_proposed(evidence: Evidence, samples: list[Sample], images: list[Logits]) -> float:
    """With nothing to score against, the networks are to find as many defects as the model before them did.

    Those of a new class come on top.
    """
    wanted: float = sum(each.class_name != UNKNOWN for one in samples for each in evidence.proposals[one.address])
    labels = [label for one in samples if not one.fully_labelled for label in one.labels or []]
    wanted += sum(_is_known(evidence, label.class_name) for label in labels)
    logits = np.concatenate([each.known for each in images])
    if not evidence.start:
        wanted *= _WITH_LABELS if evidence.label_count else _WITHOUT_LABELS
    return float(_OFFSETS[np.argmin(np.abs(_count_above(logits, 0.2) - wanted) + 0.05 * np.abs(_OFFSETS))])


def _is_known(evidence: Evidence, name: str) -> bool:
    """Tell whether the model before these networks could have found defects of a class."""
    return not evidence.start or UNNAMED in evidence.start.classes or name in evidence.start.classes


def _count_above(logits: np.ndarray, blur: float = 1.0) -> np.ndarray:
    return np.asarray(expit((logits[:, None] - _OFFSETS) / (blur * _SMOOTHING)).sum(axis=0))


def _highest(images: list[Logits]) -> np.ndarray:
    return np.array([each.every.max(initial=_NOTHING) for each in images])


def _logits(finder: OutlineFinder, zones: bytes, is_known: list[bool], sample: Sample) -> Logits:
    pixels, labels = sample.read(), sample.labels or []
    outlines, descriptions = finder.outlines(finder.place(pixels), zones)
    if not outlines:
        return Logits(np.empty(0), np.empty(0), np.full(len(labels), _NOTHING), np.empty(0))
    every = logit(descriptions[:, 0].astype(float).clip(1e-7, 1 - 1e-7))
    on_target = np.array(match(labels, [Unnamed(each.bbox) for each in outlines], pixels.shape[1::-1]).on_target)
    boxes = (np.array([each.bbox for each in boxed], float).reshape(-1, 4) for boxed in (labels, outlines))
    by_label = np.where((box_fits(*boxes) > 0) & on_target, every, _NOTHING).max(axis=1, initial=_NOTHING)
    return Logits(
        every,
        every[~on_target],
        by_label,
        every[np.array(is_known)[descriptions[:, 1 : 1 + len(is_known)].argmax(axis=1)]],
    )
