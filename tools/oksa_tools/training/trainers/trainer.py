"""What training asks of a kind of feature."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_tools.datasets import Sample
from oksa_tools.training.blocks import SOUND, Blocks, Suspicion, sample_blocks
from oksa_tools.training.candidates import Candidates
from oksa_tools.training.mapping import Layout
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes
from oksa_tools.training.scene import Scene


@dataclass(frozen=True)
class BlockSpace:
    """Trained features, a sample of blocks, and the space that the detection map is to lie in."""

    spec: ExtractorSpec
    blocks: Blocks
    embedding: list[Layer]
    score: np.ndarray  # for each block: the higher, the likelier a defect


class Trainer(ABC):
    """Fits one kind of feature and the spaces of both maps. `classes` is empty when there are no labels."""

    escape_price = 1.0  # scales how many false alarms the operating point takes on to spare one escape

    def __init__(self, options: TrainingOptions, classes: list[str], passes: Passes) -> None:
        self._options, self._classes, self._passes = options, classes, passes

    @classmethod
    def check(cls, options: TrainingOptions, labelled: bool) -> None:
        """Refuse options that do not apply to this kind, before the long work."""
        if options.feature_set != "default":
            raise OksaError("--feature-set chooses among the classic features; add --features classic")

    @abstractmethod
    def fit_blocks(self, samples: list[Sample], scene: Scene) -> BlockSpace:
        """Fit the features and the detection map's space."""

    @abstractmethod
    def node_suspicion(self, layout: Layout, space: BlockSpace) -> np.ndarray:
        """Return each detection node's suspicion, 0 to 1."""

    @abstractmethod
    def fit_candidates(self, space: BlockSpace, candidates: Candidates) -> tuple[list[Layer], np.ndarray]:
        """Return the recognition map's embedding, and each candidate's membership [candidates, sound and classes]."""

    def _sample_blocks(self, samples: list[Sample], spec: ExtractorSpec, suspicion: Suspicion | None = None) -> Blocks:
        blocks = sample_blocks(samples, self._classes, spec, self._options.seed, self._passes, suspicion)
        if self._classes and not (blocks.truth > SOUND).any():
            raise OksaError("no labelled defect lies on a piece; check the labels, or try --no-belt")
        if self._classes and not (blocks.truth == SOUND).any():
            raise OksaError("the labels cover every block; training needs some sound surface too")
        return blocks


def require_labels(option: str, labelled: bool) -> None:
    """Refuse an option that has nothing to work on without labelled defects."""
    if not labelled:
        raise OksaError(f"{option} needs labelled defects; label some, or paint a recipe and use --labels-from")
