"""How the networks are trained, decided by what the evidence is like.

The numbers are our own. They were chosen on parts of the lumber, tile and steel training sets that were held aside.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.learned.flaws import EVERY_KIND
from oksa_tools.training.learned.pictures import NO_CLASS, Picture

_PLENTY_OF_DEFECTS, _PLENTY_OF_PIXELS = 3000, 150e6  # with less of both, the steps shrink by the square root
_RARE = 5e-6  # defects a working px. Where they are rarer, the sound surface is what is hard to learn.
_LARGE_SIDE = 32  # working px: from this shorter side of the median defect, defects are found by their centres
# Crops, rows and columns. The sizes end anywhere in a coarse pixel, as images do.
_SMALL_CROPS = (18, 96, 128), (22, 104, 88), (19, 88, 120), (9, 176, 144), (6, 200, 216)
_MIXED_CROPS = (18, 96, 128), (9, 176, 144), (5, 208, 216), (7, 128, 256), (7, 256, 128)
_LARGE_CROPS = (7, 200, 200), (7, 184, 184), (6, 216, 208)


@dataclass(frozen=True, kw_only=True)
class Curriculum:
    """The settings of one training."""

    steps: int
    patch_steps: int
    rate: float = 1.0  # of learning, against that of a training from scratch
    wide: bool = False  # the wide detector, which sees fainter defects and takes three times as long
    batches: tuple[tuple[int, int, int], ...] = _SMALL_CROPS
    large_defects: bool = False
    variety: float = 1.0  # scales how much crops are distorted
    on_defects: float = 0.5  # the share of crops around defects
    on_alarms: float = 0.5  # of the others, the share around recent false alarms
    flaws: float = 0.0  # generated flaws in a crop
    flaw_kinds: Mapping[str, float] = field(default_factory=lambda: {"blot": 0.2, "line": 0.6, "object": 0.2})
    flaw_class: int = NO_CLASS
    transplants: float = 0.0  # in a crop
    transplanted: str = "label"  # the kind of marks
    turned: float = 0.0  # the share of transplants that may lie in any direction
    stretch: float = 0.2  # of transplants: the most by which the logarithm of one side changes against the other's
    emphasis: float = 16.0  # the weight of a defect, in sound blocks
    inside_weight: float = 0.5  # and of each of its blocks
    peak_weight: float = 0.0  # of the loss on each crop's surest blocks, which is what a piece is sorted by
    doubted: float = 0.0  # the share of unlabelled surface that may be defects, and is spared for looking so
    relabel_at: tuple[float, ...] = ()  # shares of the steps, at which the detector proposes defects to itself
    teacher_weight: float = 0.0
    peak_blocks: int = 1


def plan_curriculum(evidence: Evidence, pictures: list[Picture], effort: float) -> Curriculum:
    """Return the settings for these pictures of the evidence."""
    marks, area = [mark for each in pictures for mark in each.marks], sum(each.owners.size for each in pictures)
    plenty = min(max(len(marks) / _PLENTY_OF_DEFECTS, area / _PLENTY_OF_PIXELS), 1) ** 0.5
    if evidence.good_only or evidence.by_verdicts:
        curriculum = _without_places(evidence, min(area / 40e6, 1) ** 0.5)
    elif len(evidence.unlabelled) > len(evidence.samples) / 2:
        curriculum = _mostly_unlabelled(evidence, plenty)
    else:
        curriculum = _labelled(len(marks), area, plenty)
    if len(marks) > 10 and np.median([min(mark.box[2:]) for mark in marks]) >= _LARGE_SIDE:
        curriculum = replace(
            curriculum, large_defects=True, wide=True, batches=_LARGE_CROPS, inside_weight=1.0, flaws=0.0
        )
    if evidence.start and evidence.start.weights:
        curriculum = _learning_on(curriculum, evidence)
    steps, patch_steps = (1 + int(effort * each) for each in (curriculum.steps, curriculum.patch_steps))
    return replace(curriculum, steps=steps, patch_steps=patch_steps)


def after_relabelling(curriculum: Curriculum) -> Curriculum:
    """Return the settings to go on with, once the detector has real defects of its own finding."""
    if curriculum.transplanted == "proposal":
        return replace(curriculum, flaws=0.7, transplants=0.3)
    return replace(curriculum, doubted=0.0, flaws=0.0)


def _labelled(count: int, area: int, plenty: float) -> Curriculum:
    curriculum = Curriculum(
        steps=int(10_000 * plenty), patch_steps=int(5000 * plenty), variety=1 + 1.6 * (1 - plenty), flaws=0.1,
        transplants=0.3 * (count < 300),
    )  # fmt: skip
    if count >= _PLENTY_OF_DEFECTS or count >= _RARE * area:
        return curriculum
    # Generated flaws would only add false alarms here, and the few real defects are worth moving about.
    return replace(
        curriculum, wide=True, batches=_MIXED_CROPS, on_defects=0.25, flaws=0.0, transplants=1.0, turned=0.5,
        inside_weight=0.15, peak_weight=0.5,
    )  # fmt: skip


def _mostly_unlabelled(evidence: Evidence, plenty: float) -> Curriculum:
    """A model's proposals are often wrong. A short training learns what they have in common, and not their errors."""
    curriculum = Curriculum(
        steps=int(2500 * plenty), patch_steps=int(1500 * plenty), variety=1.5, on_defects=0.3, emphasis=8.0,
        flaws=0.15, transplants=0.5 * bool(evidence.label_count), doubted=0.01,
    )  # fmt: skip
    if evidence.proposals:
        return curriculum
    return replace(curriculum, variety=2.0, transplants=0.7, doubted=0.04, relabel_at=(0.4, 0.7))


def _without_places(evidence: Evidence, plenty: float) -> Curriculum:
    """Generated flaws stand in for real ones. In flawed pieces the detector then finds those, and learns from them."""
    curriculum = Curriculum(
        steps=int(7000 * plenty), patch_steps=int(2500 * plenty), wide=True, batches=_MIXED_CROPS, variety=1.5,
        flaws=1.5, flaw_kinds=EVERY_KIND,
    )  # fmt: skip
    if evidence.good_only:
        return replace(
            curriculum, flaw_class=evidence.classes.index(UNNAMED), teacher_weight=30.0, peak_blocks=3, emphasis=6.0,
            inside_weight=0.7, on_defects=0.2, on_alarms=0.0,
        )  # fmt: skip
    return replace(
        curriculum, on_defects=0.25, inside_weight=0.15, peak_weight=0.5, transplanted="proposal", turned=0.5,
        relabel_at=(0.3, 0.45, 0.6, 0.75),
    )  # fmt: skip


def _learning_on(curriculum: Curriculum, evidence: Evidence) -> Curriculum:
    """Trained networks need few steps, and small ones, or they would learn the few remembered images by heart."""
    plenty = min(evidence.fresh_count / 300, 1) ** 0.5
    curriculum = replace(
        curriculum, steps=int(150 + 2350 * plenty), patch_steps=int(250 + 1250 * plenty), rate=0.08 + 0.34 * plenty,
        stretch=0.55 - 0.35 * plenty, variety=1.3, transplants=max(curriculum.transplants, 0.7), transplanted="label",
        teacher_weight=0.0,
    )  # fmt: skip
    # Where the known classes are held as they were, a few examples can safely stand for many shapes and sizes.
    return replace(curriculum, stretch=0.8, transplants=1.2) if evidence.only_adds_classes else curriculum
