"""The steps of training both networks, in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from msgspec import structs

from oksa_fastpath.features.learned_settings import (
    CLASSES,
    FORMAT_1_TUNING,
    UNIT,
    WORKING_BLOCK,
    LearnedSettings,
)
from oksa_tools.datasets import Sample
from oksa_tools.training.learned.crops import COMMON, DETECTOR_BALANCE, Crops
from oksa_tools.training.learned.detector import train_detector
from oksa_tools.training.learned.patch_classifier import train_patch_classifier
from oksa_tools.training.learned.patch_samples import PATCH_BALANCE, collect_patch_samples
from oksa_tools.training.learned.pictures import choose_scale, load_pictures
from oksa_tools.training.learned.transplants import transplant
from oksa_tools.training.options import Progress
from oksa_tools.training.passes import Passes

_DETECTOR_STEPS, _PATCH_STEPS = 12_000, 5000
_PLENTY_OF_DEFECTS, _PLENTY_OF_PIXELS = 3000, 150e6  # with less of both, the steps shrink by the square root
_MORE_VARIETY = 1.6  # and the pictures are distorted more, by up to this
_MOST_TRANSPLANTS = 2.0  # that are drawn for each real defect


def learn_features(
    samples: list[Sample],
    classes: list[str],
    channels: int,
    seed: int,
    progress: Progress,
    effort: float = 1.0,
    block: int | None = None,
) -> LearnedSettings:
    """Train the detector, and then the patch classifier on its candidates."""
    scale, passes = choose_scale(samples, block), Passes(progress)
    pictures = load_pictures(samples, classes, channels, scale, passes)
    counts = np.bincount(np.concatenate([picture.classes for picture in pictures]), minlength=len(classes))
    area = sum(picture.owners.size for picture in pictures)
    plenty = min(max(counts.sum() / _PLENTY_OF_DEFECTS, area / _PLENTY_OF_PIXELS), 1) ** 0.5
    detector_steps, patch_steps = (1 + int(effort * plenty * steps) for steps in (_DETECTOR_STEPS, _PATCH_STEPS))
    variety = 1 + _MORE_VARIETY * (1 - plenty)
    # Transplants raise false alarms, unless there is much sound surface to learn against.
    rarity = max(1 - max(counts.sum() / _PLENTY_OF_DEFECTS, counts.sum() / area / COMMON), 0)
    with _repeatable(seed, 2) as rng:
        pictures += transplant(pictures, _MOST_TRANSPLANTS * rarity, rng)
    with _repeatable(seed, 0) as rng:
        crops = Crops(pictures, variety, rng)
        detector = train_detector(
            crops, len(classes), detector_steps, partial(progress, "Training the detector")
        ).export()
    with _repeatable(seed, 1) as rng:
        patches = collect_patch_samples(pictures, detector, len(classes), crops.alarms, rng, passes)
        model = train_patch_classifier(
            pictures,
            patches,
            len(classes),
            patch_steps,
            variety,
            rng,
            partial(progress, "Training the patch classifier"),
        )
    class_head, box_head = model.export_heads()
    scores = detector[-1].bias[CLASSES : CLASSES + len(classes)]
    scores += np.rint(_unbalancing(counts, DETECTOR_BALANCE) * UNIT * 2 ** detector[-1].shift).astype(np.int32)
    class_head[-1].bias[1:] += _unbalancing(counts, PATCH_BALANCE)
    return LearnedSettings(
        block=WORKING_BLOCK * scale,
        classes=tuple(classes),
        detector=detector,
        patch_body=model.body.export(),
        class_head=class_head,
        box_head=box_head,
        tuning=structs.replace(FORMAT_1_TUNING),  # a copy, which the recipe then holds in full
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
