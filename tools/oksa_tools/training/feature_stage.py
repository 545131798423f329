"""The first stage of training: the features, a sample of blocks, and the space that the detection map lies in."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.block_settings import MAX_BLOCK, MIN_BLOCK
from oksa_fastpath.features.classic import classic_settings
from oksa_fastpath.features.settings import ContextSettings
from oksa_fastpath.networks.layers import Layer
from oksa_tools.datasets import Sample
from oksa_tools.training.blocks import SOUND, Blocks, sample_blocks
from oksa_tools.training.detection import good_block_space, learn_space, plain_block_space
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes, Surveyor
from oksa_tools.training.scene import Scene
from oksa_tools.training.selection import narrowed, select_features

if TYPE_CHECKING:
    from oksa_tools.training.learned import LearnedFeatures


@dataclass(frozen=True)
class FeatureStage:
    surveyor: Surveyor
    blocks: Blocks
    embedding: list[Layer]
    score: np.ndarray  # for each block: the higher, the likelier a defect
    # Learned features bring their own opinions. These name the nodes better than the labels that they know by heart.
    learned: "LearnedFeatures | None" = None


def choose_features(
    samples: list[Sample], classes: list[str], scene: Scene, options: TrainingOptions, passes: Passes
) -> FeatureStage:
    """`classes` is empty when there are no labels to learn from."""
    if options.features == "learned":
        return _learned(samples, classes, scene, options, passes)
    block = scene.default_block() if options.block is None else options.block
    if not MIN_BLOCK <= block <= MAX_BLOCK:
        raise OksaError(f"the block is {block} px; use {MIN_BLOCK} to {MAX_BLOCK}")
    classic = options.features == "classic"
    settings = classic_settings(block, scene.channels, options.feature_set) if classic else ContextSettings(block=block)
    surveyor = Surveyor(settings, scene.belt, scene.channels)
    blocks = _checked(sample_blocks(samples, classes, surveyor, options.seed, passes), classes)
    if options.select is not None:
        chosen = select_features(blocks, options.select, options.seed, partial(passes.progress, "Selecting features"))
        surveyor = replace(surveyor, settings=narrowed(settings, chosen))
        blocks = sample_blocks(samples, classes, surveyor, options.seed, passes)
    if classes:
        space = learn_space(blocks, settings.kind, options.seed, partial(passes.progress, "Learning the distance"))
    elif options.good_only:
        space = good_block_space(blocks)
    else:
        space = plain_block_space(blocks, surveyor.extractor.salience)
    return FeatureStage(surveyor, blocks, *space)


def _learned(
    samples: list[Sample], classes: list[str], scene: Scene, options: TrainingOptions, passes: Passes
) -> FeatureStage:
    from oksa_tools.training.learned import learn_features

    learned = learn_features(
        samples, classes, scene.channels, options.seed, passes.progress, effort=options.effort, block=options.block
    )
    surveyor = Surveyor(learned.settings, scene.belt, scene.channels)
    blocks = _checked(sample_blocks(samples, classes, surveyor, options.seed, passes, learned.suspicion), classes)
    score = learned.suspicion(blocks.features)
    return FeatureStage(surveyor, blocks, learned.detection_embedding, score, learned)


def _checked(blocks: Blocks, classes: list[str]) -> Blocks:
    if classes and not (blocks.truth > SOUND).any():
        raise OksaError("no labelled defect lies on a piece; check the labels, or try --no-belt")
    if classes and not (blocks.truth == SOUND).any():
        raise OksaError("the labels cover every block; training needs some sound surface too")
    return blocks
