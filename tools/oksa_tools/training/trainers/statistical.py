"""What the trainers of classic and context features share: the features are fixed, and only the spaces are learned."""

from abc import abstractmethod
from collections.abc import Sequence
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
from oksa_fastpath.recipe.maps import Map
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training import detection, operating_point, recognition
from oksa_tools.training.blocks import SOUND, Blocks, sample_blocks
from oksa_tools.training.candidates import Candidates, OutlineFinder
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.mapping import Layout
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.scene import Scene
from oksa_tools.training.selection import select_features
from oksa_tools.training.trainers.trainer import BlockSpace, DetectionPoint, Trainer

Settings = TypeVar("Settings", ClassicSettings, ContextSettings)

_TUNING = ContrastTuning(threshold=0.4, noise_levels=2.0, least_blob=0.25)


class StatisticalTrainer(Trainer, Generic[Settings]):
    """With labels a perceptron learns each space. Without, it is the features' principal axes."""

    hidden_units: tuple[int, ...]  # of the detection map's perceptron

    def __init__(self, options: TrainingOptions, evidence: Evidence, passes: Passes) -> None:
        super().__init__(options, evidence, passes)
        whole = evidence.with_proposals_as_labels()
        labelled = not evidence.good_only and any(sample.labels for sample in whole)
        if options.proposer and not (labelled or evidence.good_only):
            raise OksaError("the recipe finds no defect in these images, so there is nothing to learn from")
        self._classes = evidence.classes if labelled else []
        if evidence.good_only:
            self.samples = [sample for sample in evidence.samples if not sample.defective]
        else:
            self.samples = whole if labelled else [sample.without_labels() for sample in evidence.samples]

    @abstractmethod
    def _settings(self, block: int, channels: int) -> Settings:
        """Return the settings with every feature."""

    @abstractmethod
    def _narrowed(self, settings: Settings, chosen: list[int]) -> Settings:
        """Return the settings for the chosen features alone."""

    def fit_blocks(self, scene: Scene) -> BlockSpace:
        options, progress = self._options, self._passes.progress
        block = scene.default_block() if options.block is None else options.block
        if not MIN_BLOCK <= block <= MAX_BLOCK:
            raise OksaError(f"the block is {block} px; use {MIN_BLOCK} to {MAX_BLOCK}")
        settings = structs.replace(self._settings(block, scene.channels), tuning=_TUNING)
        spec = ExtractorSpec(settings, scene.belt, scene.channels)
        blocks = self._sample_blocks(spec)
        if options.select is not None:
            chosen = select_features(blocks, options.select, options.seed, partial(progress, "Selecting features"))
            spec = replace(spec, settings=self._narrowed(settings, chosen))
            blocks = self._sample_blocks(spec)
        if self._classes:
            learning = partial(progress, "Learning the distance")
            return BlockSpace(spec, blocks, *detection.learn_space(blocks, self.hidden_units, options.seed, learning))
        if self._evidence.good_only:
            return BlockSpace(spec, blocks, *detection.good_block_space(blocks))
        return BlockSpace(spec, blocks, *detection.plain_block_space(blocks, spec.extractor.salience))

    def detection_map(self, layout: Layout, space: BlockSpace) -> Map:
        blocks = space.blocks
        if self._classes:
            suspicion = detection.labelled_suspicion(layout, blocks)
        else:
            suspicion = detection.unusual_suspicion(layout, blocks, space.score)
        trained = layout.as_map(space.embedding, blocks.features, blocks.stands_for, suspicion)
        if self._evidence.good_only:  # The operating point will scale these.
            return structs.replace(trained, novelty_threshold=layout.typical_distance())
        return trained

    def place_detection(self, finder: OutlineFinder) -> DetectionPoint:
        threshold, margin, passes = detection.UNUSUAL_THRESHOLD, (0, 0), self._passes
        if self._classes:
            threshold, margin = operating_point.place_detection(
                self.validation, finder, 1.0, self._options.max_escape, passes
            )
        elif self._evidence.good_only:
            held = self._evidence.held
            finder = operating_point.novelty_for_good_pieces(
                held or spread_over(self.samples, 400), bool(held), finder, passes
            )
            return DetectionPoint(finder, threshold, bytes(finder.detection.nodes))
        return DetectionPoint(finder, threshold, zones_at(finder.detection.suspicion, threshold), margin)

    def fit_candidates(self, candidates: Candidates) -> tuple[Candidates, list[Layer], np.ndarray]:
        classes = self._evidence.classes
        if not self._classes:
            unnamed = np.eye(1 + len(classes))[1 + classes.index(UNNAMED)]
            return (
                candidates,
                recognition.plain_candidate_space(candidates),
                np.tile(unnamed, (len(candidates.truth), 1)),
            )
        progress = partial(self._passes.progress, "Training the recognition map")
        embedding, membership = recognition.learn_candidate_space(
            candidates, 1 + len(classes), self._options.seed, progress
        )
        return candidates, embedding, membership

    def recognition_thresholds(self) -> Sequence[float]:
        return operating_point.RECOGNITION_THRESHOLDS if self._classes else [np.inf if self._evidence.good_only else 0]

    def _sample_blocks(self, spec: ExtractorSpec) -> Blocks:
        blocks = sample_blocks(self.samples, self._classes, spec, self._options.seed, self._passes)
        if self._classes and not (blocks.truth > SOUND).any():
            raise OksaError("no labelled defect lies on a piece; check the labels, or try --no-belt")
        if self._classes and not (blocks.truth == SOUND).any():
            raise OksaError("the labels cover every block; training needs some sound surface too")
        return blocks
