from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from oksa_fastpath.features.learned_settings import CELL, CLASSES, DEFECT, UNIT, LearnedSettings
from oksa_fastpath.networks.layers import Layer
from oksa_tools.datasets import Sample
from oksa_tools.training.learned.bank import train_bank
from oksa_tools.training.learned.crops import BANK_BALANCE, COMMON, Crops
from oksa_tools.training.learned.examples import JUDGE_BALANCE, collect_examples
from oksa_tools.training.learned.judge import train_judge
from oksa_tools.training.learned.pictures import choose_scale, load_pictures
from oksa_tools.training.learned.spaces import detection_space, recognition_space
from oksa_tools.training.learned.transplants import transplant
from oksa_tools.training.options import Progress
from oksa_tools.training.passes import Passes

_BANK_STEPS, _JUDGE_STEPS = 12_000, 5000
_PLENTY_OF_DEFECTS, _PLENTY_OF_PIXELS = 3000, 150e6  # with less of both, the steps shrink by the square root
_MORE_VARIETY = 1.6  # and the pictures are distorted more, by up to this
_MOST_TRANSPLANTS = 2.0  # that are drawn for each real defect


@dataclass(frozen=True)
class LearnedFeatures:
    settings: LearnedSettings

    @property
    def detection_embedding(self) -> list[Layer]:
        return detection_space(self.settings)

    def recognition_embedding(self, descriptions: np.ndarray) -> list[Layer]:
        return recognition_space(self.settings, descriptions)

    @staticmethod
    def suspicion(features: np.ndarray) -> np.ndarray:
        return features[:, DEFECT]

    def membership(self, descriptions: np.ndarray) -> np.ndarray:
        """Each candidate's share of sound and of each class."""
        defect = descriptions[:, :1] ** 2  # both networks saw far more defects in training than the line does
        return np.hstack([1 - defect, defect * descriptions[:, 1 : 1 + len(self.settings.classes)]])


def learn_features(
    samples: list[Sample],
    classes: list[str],
    channels: int,
    seed: int,
    progress: Progress,
    effort: float = 1.0,
    block: int | None = None,
) -> LearnedFeatures:
    scale, passes = choose_scale(samples, block), Passes(progress)
    pictures = load_pictures(samples, classes, channels, scale, passes)
    counts = np.bincount(np.concatenate([picture.classes for picture in pictures]), minlength=len(classes))
    area = sum(picture.owners.size for picture in pictures)
    plenty = min(max(counts.sum() / _PLENTY_OF_DEFECTS, area / _PLENTY_OF_PIXELS), 1) ** 0.5
    bank_steps, judge_steps = (1 + int(effort * plenty * steps) for steps in (_BANK_STEPS, _JUDGE_STEPS))
    variety = 1 + _MORE_VARIETY * (1 - plenty)
    # Transplants raise false alarms, unless there is much sound surface to learn against.
    rarity = max(1 - max(counts.sum() / _PLENTY_OF_DEFECTS, counts.sum() / area / COMMON), 0)
    with _repeatable(seed, 2) as rng:
        pictures += transplant(pictures, _MOST_TRANSPLANTS * rarity, rng)
    with _repeatable(seed, 0) as rng:
        crops = Crops(pictures, variety, rng)
        bank = train_bank(crops, len(classes), bank_steps, partial(progress, "Learning the filter bank")).export()
    with _repeatable(seed, 1) as rng:
        examples = collect_examples(pictures, bank, len(classes), crops.alarms, rng, passes)
        judge = train_judge(
            pictures, examples, len(classes), judge_steps, variety, rng, partial(progress, "Learning the judge")
        )
    verdict, correction = judge.export_heads()
    scores = bank[-1].bias[CLASSES : CLASSES + len(classes)]
    scores += np.rint(_unbalancing(counts, BANK_BALANCE) * UNIT * 2 ** bank[-1].shift).astype(np.int32)
    verdict[-1].bias[1:] += _unbalancing(counts, JUDGE_BALANCE)
    return LearnedFeatures(
        LearnedSettings(
            block=CELL * scale,
            classes=tuple(classes),
            bank=bank,
            judge=judge.body.export(),
            verdict=verdict,
            correction=correction,
        )
    )


def _unbalancing(counts: np.ndarray, balance: float) -> np.ndarray:
    """Rare classes were drawn more often than they occur. Added to the classes' scores, this takes that back."""
    natural = counts.clip(1) / counts.clip(1).sum()
    drawn = natural ** (1 - balance)
    return np.asarray(np.log(natural * drawn.sum() / drawn))


@contextmanager
def _repeatable(seed: int, stage: int) -> Iterator[np.random.Generator]:
    """One thread gives the same sums on any number of cores."""
    rng, threads = np.random.default_rng([seed, stage]), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**63)))
            yield rng
    finally:
        torch.set_num_threads(threads)
