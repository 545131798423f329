"""The trainer of learned features."""

from importlib.util import find_spec

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned_settings import DEFECT
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_tools.datasets import Sample
from oksa_tools.training.candidates import Candidates
from oksa_tools.training.learned.spaces import detection_space, recognition_space
from oksa_tools.training.mapping import Layout
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.scene import Scene
from oksa_tools.training.trainers.trainer import BlockSpace, Trainer, require_labels


class LearnedTrainer(Trainer):
    """Trains the networks. Their opinions name the nodes, better than the labels that they know by heart would."""

    escape_price = 1.5  # these features have false alarms to spare

    @classmethod
    def check(cls, options: TrainingOptions, labelled: bool) -> None:
        require_labels("--features learned", labelled)
        if options.select:
            raise OksaError("--select chooses among classic or context features; add --features context")
        super().check(options, labelled)
        if not find_spec("torch"):
            raise OksaError(
                "learned features need the 'learn' extra: install it with pip install '.[learn]' in Oksa's folder, "
                "or train with --features context"
            )

    def fit_blocks(self, samples: list[Sample], scene: Scene) -> BlockSpace:
        from oksa_tools.training.learned.learning import learn_features  # which imports PyTorch

        options, progress = self._options, self._passes.progress
        settings = learn_features(
            samples, self._classes, scene.channels, options.seed, progress, effort=options.effort, block=options.block
        )
        spec = ExtractorSpec(settings, scene.belt, scene.channels)
        blocks = self._sample_blocks(samples, spec, _suspicion)
        return BlockSpace(spec, blocks, detection_space(settings), _suspicion(blocks.features))

    def node_suspicion(self, layout: Layout, space: BlockSpace) -> np.ndarray:
        return layout.means(space.score[:, None], space.blocks.stands_for)[:, 0]

    def fit_candidates(self, space: BlockSpace, candidates: Candidates) -> tuple[list[Layer], np.ndarray]:
        descriptions, count = candidates.features, len(self._classes)
        defect = descriptions[:, :1] ** 2  # both networks saw far more defects in training than the line does
        return recognition_space(count, descriptions), np.hstack([1 - defect, defect * descriptions[:, 1 : 1 + count]])


def _suspicion(features: np.ndarray) -> np.ndarray:
    return features[:, DEFECT]
