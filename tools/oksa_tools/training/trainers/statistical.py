"""What the trainers of classic and context features share: the features are fixed, and only the spaces are learned."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.block_settings import MAX_BLOCK, MIN_BLOCK
from oksa_fastpath.features.settings import ClassicSettings, ContextSettings, ContrastTuning
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_tools.datasets import Sample
from oksa_tools.training import detection, recognition
from oksa_tools.training.candidates import Candidates
from oksa_tools.training.mapping import Layout
from oksa_tools.training.scene import Scene
from oksa_tools.training.selection import select_features
from oksa_tools.training.trainers.trainer import BlockSpace, Trainer

Settings = TypeVar("Settings", ClassicSettings, ContextSettings)

_TUNING = ContrastTuning(threshold=0.4, noise_levels=2.0, least_blob=0.25)


class StatisticalTrainer(Trainer, Generic[Settings]):
    """With labels a perceptron learns each space. Without, it is the features' principal axes."""

    hidden_units: tuple[int, ...]  # of the detection map's perceptron

    @abstractmethod
    def _settings(self, block: int, channels: int) -> Settings:
        """Return the settings with every feature."""

    @abstractmethod
    def _narrowed(self, settings: Settings, chosen: list[int]) -> Settings:
        """Return the settings for the chosen features alone."""

    def fit_blocks(self, samples: list[Sample], scene: Scene) -> BlockSpace:
        options, progress = self._options, self._passes.progress
        block = scene.default_block() if options.block is None else options.block
        if not MIN_BLOCK <= block <= MAX_BLOCK:
            raise OksaError(f"the block is {block} px; use {MIN_BLOCK} to {MAX_BLOCK}")
        settings = structs.replace(self._settings(block, scene.channels), tuning=_TUNING)
        spec = ExtractorSpec(settings, scene.belt, scene.channels)
        blocks = self._sample_blocks(samples, spec)
        if options.select is not None:
            chosen = select_features(blocks, options.select, options.seed, partial(progress, "Selecting features"))
            spec = replace(spec, settings=self._narrowed(settings, chosen))
            blocks = self._sample_blocks(samples, spec)
        if self._classes:
            learning = partial(progress, "Learning the distance")
            return BlockSpace(spec, blocks, *detection.learn_space(blocks, self.hidden_units, options.seed, learning))
        if options.good_only:
            return BlockSpace(spec, blocks, *detection.good_block_space(blocks))
        return BlockSpace(spec, blocks, *detection.plain_block_space(blocks, spec.extractor.salience))

    def node_suspicion(self, layout: Layout, space: BlockSpace) -> np.ndarray:
        if self._classes:
            return detection.labelled_suspicion(layout, space.blocks)
        return detection.unusual_suspicion(layout, space.blocks, space.score)

    def fit_candidates(self, space: BlockSpace, candidates: Candidates) -> tuple[list[Layer], np.ndarray]:
        if not self._classes:
            return recognition.plain_candidate_space(candidates), np.outer(np.ones(len(candidates.truth)), (0, 1))
        progress = partial(self._passes.progress, "Training the recognition map")
        return recognition.learn_candidate_space(candidates, 1 + len(self._classes), self._options.seed, progress)
