"""A bounded sample of the training images' blocks, rich in the rare ones."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial

import cv2
import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_fastpath.recipe.labels import box_window
from oksa_fastpath.regions.silhouette import blocks_on_piece
from oksa_tools.datasets import Label, Sample
from oksa_tools.training.passes import Passes

SOUND, UNSURE = 0, -1  # a block's truth; above 0 it is a defect class, counted from 1

_BUDGET = 300_000  # blocks
_DEFECT_COVER = 0.15  # of a block, or of a defect that is smaller than one
_RARE_INTEREST = 30  # how much likelier a rare block is to be drawn than a usual one

Suspicion = Callable[[np.ndarray], np.ndarray]  # block features to 0..1


@dataclass(frozen=True)
class Blocks:
    """Sampled blocks, one to a row of each array."""

    features: np.ndarray  # float32 [blocks, features]
    truth: np.ndarray  # SOUND, UNSURE, or a class counted from 1
    stands_for: np.ndarray  # how many blocks of the images each one represents
    importance: np.ndarray  # the same, but a large defect's blocks count for less, as errors are counted by defects
    places: np.ndarray  # [blocks, 3]: image, block row, block column

    def __getitem__(self, chosen: np.ndarray) -> "Blocks":
        return Blocks(*(getattr(self, each.name)[chosen] for each in fields(self)))


def sample_blocks(
    samples: list[Sample],
    classes: list[str],
    spec: ExtractorSpec,
    seed: int,
    passes: Passes,
    suspicion: Suspicion | None = None,
) -> Blocks:
    """Draw from all images, favouring blocks that are labelled, suspicious or unlike the rest of their image."""
    draw = partial(_draw, spec, classes, suspicion, max(_BUDGET // len(samples), 1), seed)
    parts = list(passes.run("Extracting features", draw, list(enumerate(samples))))
    blocks = Blocks(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Blocks)))
    if len(blocks.truth) < 2:
        raise OksaError("the images hold next to no blocks of a piece; use larger images or a smaller --block")
    return blocks


def _draw(
    spec: ExtractorSpec,
    classes: list[str],
    suspicion: Suspicion | None,
    quota: int,
    seed: int,
    numbered: tuple[int, Sample],
) -> Blocks:
    number, sample = numbered
    image = sample.read()
    face, (values, _) = spec.extract(image)
    on_piece = blocks_on_piece(face.spans, spec.settings.block, values.shape[1], 0, len(values))
    features = values[on_piece]
    truth, share = (grid[on_piece] for grid in block_truth(sample.labels or [], classes, image, spec.settings.block))
    rare = _standing_out(features) if suspicion is None else np.sqrt(suspicion(features))
    interest = 1 + _RARE_INTEREST * np.maximum(rare, truth > SOUND)
    chance = np.minimum(1, interest * quota / max(interest.sum(), 1)) if len(truth) > quota else np.ones(len(truth))
    kept = np.random.default_rng([seed, number]).random(len(chance)) < chance
    places = np.insert(np.argwhere(on_piece)[kept], 0, number, axis=1).astype(np.int32)
    return Blocks(features[kept], truth[kept], 1 / chance[kept], share[kept] / chance[kept], places)


def _standing_out(features: np.ndarray) -> np.ndarray:
    """Return 0 for a block like the rest of its image, up to 1 for one far from them."""
    if not len(features):
        return np.zeros(0)
    squares = np.square(features - features.mean(axis=0))
    distances = squares @ (1 / (squares.mean(axis=0) + 1e-9)) / features.shape[1]
    return np.minimum(distances / 4, 1) ** 2


def block_truth(
    labels: list[Label], classes: list[str], image: np.ndarray, block: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each block's class, and its weight. A block that a label barely touches is UNSURE."""
    rows, columns = -(-image.shape[0] // block), -(-image.shape[1] // block)
    truth, weight = np.zeros((rows, columns), np.int16), np.ones((rows, columns), np.float32)
    mask = np.zeros((rows * block, columns * block), np.uint8) if labels else np.empty(0)
    for label in sorted(labels, key=lambda label: -label.bbox[2] * label.bbox[3]):
        near = tuple(slice(side.start // block, -(-side.stop // block)) for side in box_window(label.bbox, 1))
        drawn = mask[tuple(slice(side.start * block, side.stop * block) for side in near)]
        if not drawn.size:
            continue
        drawn[:] = 0
        label.draw(mask, 255)
        cover = cv2.resize(drawn, truth[near].shape[::-1], interpolation=cv2.INTER_AREA) / 255
        inside = (cover > 0) & (cover >= min(_DEFECT_COVER, cover.max() / 2))
        truth[near][truth[near] == SOUND] = UNSURE
        truth[near][inside] = 1 + classes.index(label.class_name)
        weight[near][inside] = min(1, np.sqrt(4 / max(inside.sum(), 1)))
    return truth, weight
