"""The trainer of learned features."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned_settings import DEFECT
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_fastpath.recipe.maps import Map
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training import operating_point
from oksa_tools.training.blocks import sample_blocks
from oksa_tools.training.candidates import Candidates, OutlineFinder
from oksa_tools.training.learned.certainty import choose_offset
from oksa_tools.training.learned.spaces import detection_space, recognition_space, unknown_excess
from oksa_tools.training.mapping import Layout
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.scene import Scene
from oksa_tools.training.tabling import plain_box, with_table
from oksa_tools.training.trainers.trainer import BlockSpace, DetectionPoint, Trainer

_SUSPECT = 0.4  # the suspicion of a detection node. The patch classifier seldom rescues a candidate from below it.
_PLAIN = 0.015  # the suspicion up to which a block's node is looked up in a table
_EVEN = 0.25  # a recognition node's share of defects at a certainty of one half


class LearnedTrainer(Trainer):
    """Trains the networks. Their opinions name the nodes, better than the labels that they know by heart would."""

    learns_from_little = True

    @classmethod
    def check(cls, options: TrainingOptions, labelled: bool) -> None:
        super().check(options, labelled)
        if options.select:
            raise OksaError("--select chooses among classic or context features; add --features context")
        if not find_spec("torch"):
            raise OksaError(
                "learned features need the 'learn' extra: install it with pip install '.[learn]' in Oksa's folder, "
                "or train with --features context"
            )

    def fit_blocks(self, scene: Scene) -> BlockSpace:
        from oksa_tools.training.learned.learning import learn_networks  # which imports PyTorch

        networks = learn_networks(self._evidence, scene, self._options, self._passes)
        self._settings, self.weights, self.notes = networks.settings, networks.weights, networks.notes
        spec = ExtractorSpec(networks.settings, scene.belt, scene.channels)
        blocks = sample_blocks(self.samples, self._evidence.classes, spec, self._options.seed, self._passes, _suspicion)
        return BlockSpace(spec, blocks, detection_space(networks.settings), _suspicion(blocks.features))

    def detection_map(self, layout: Layout, space: BlockSpace) -> Map:
        suspicion = layout.means(space.score[:, None], space.blocks.stands_for)[:, 0]
        trained = layout.as_map(space.embedding, space.blocks.features, space.blocks.stands_for, suspicion)
        plain = space.score <= max(_PLAIN, space.score.min())
        return with_table(trained, plain_box(layout.vectors[plain], space.blocks.stands_for[plain]))

    def place_detection(self, finder: OutlineFinder) -> DetectionPoint:
        threshold, margin, max_escape = _SUSPECT, (0, 0), self._options.max_escape
        if any(sample.labels for sample in self.validation):
            placed, margin = operating_point.place_detection(self.validation, finder, 1.5, max_escape, self._passes)
            threshold = min(placed, threshold) if self._evidence.held or max_escape is not None else threshold
        zones, head = zones_at(finder.detection.suspicion, threshold), self._settings.block_head
        assert head
        offset = choose_offset(self._evidence, finder, zones, self._passes)
        settings = structs.replace(self._settings, block_head=structs.replace(head, certainty_offset=offset))
        return DetectionPoint(
            OutlineFinder(replace(finder.spec, settings=settings), finder.detection), threshold, zones, margin
        )

    def fit_candidates(self, candidates: Candidates) -> tuple[Candidates, list[Layer], np.ndarray]:
        classes = self._evidence.classes
        # From good pieces alone, a sure defect that nobody has named stays off the map, and so is unknown.
        unnamed = classes.index(UNNAMED) if self._evidence.good_only else None
        if unnamed is not None:
            excess = unknown_excess(candidates.features, unnamed)
            candidates = candidates.only(excess <= max(np.sort(excess)[min(1, len(excess) - 1)], 0))
        descriptions = candidates.features
        defect = descriptions[:, :1] ** 2  # both networks saw far more defects in training than the line does
        membership = np.hstack([1 - defect, defect * descriptions[:, 1 : 1 + len(classes)]])
        candidates = replace(candidates, truth=np.where(defect[:, 0] < _EVEN, 0, 1 + membership[:, 1:].argmax(axis=1)))
        return candidates, recognition_space(self._settings, descriptions, unnamed), membership

    def recognition_thresholds(self) -> Sequence[float]:
        return [_EVEN] if self._options.max_escape is None else operating_point.RECOGNITION_THRESHOLDS


def _suspicion(features: np.ndarray) -> np.ndarray:
    return features[:, DEFECT]
