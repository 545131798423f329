"""What training asks of a kind of feature."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_fastpath.recipe.maps import Map
from oksa_tools.datasets import Sample
from oksa_tools.training.blocks import Blocks
from oksa_tools.training.candidates import Candidates, OutlineFinder
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.mapping import Layout
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.scene import Scene


@dataclass(frozen=True)
class BlockSpace:
    """Trained features, a sample of blocks, and the space that the detection map is to lie in."""

    spec: ExtractorSpec
    blocks: Blocks
    embedding: list[Layer]
    score: np.ndarray  # for each block: the higher, the likelier a defect


class DetectionPoint(NamedTuple):
    """Where detection has its boundary."""

    finder: OutlineFinder  # with the features and the map as they are to be stored
    threshold: float  # the suspicion from which a node's blocks make candidates for the recognition map
    zones: bytes
    margin: tuple[int, int] = (0, 0)  # px by which labels reach past the outlines, across and along


class Trainer(ABC):
    """Fits one kind of feature, the spaces of both maps and their boundaries. Its methods are called in their order."""

    learns_from_little = False  # from unlabelled images beside labelled ones, and from verdicts on whole pieces

    def __init__(self, options: TrainingOptions, evidence: Evidence, passes: Passes) -> None:
        self._options, self._evidence, self._passes = options, evidence, passes
        self.samples = evidence.samples  # that the maps are made from
        self.weights: dict[str, bytes] = {}  # that the recipe must remember, to be trained on
        self.notes: list[str] = []

    @classmethod
    def check(cls, options: TrainingOptions, labelled: bool) -> None:
        """Refuse options that do not apply, before the long work."""
        for option, used in ("--select", options.select), ("--max-escape", options.max_escape is not None):
            if used and not labelled:
                raise OksaError(f"{option} needs labelled defects; label some, or paint a recipe and use --labels-from")
        if options.feature_set != "default" and options.features != "classic":
            raise OksaError("--feature-set chooses among the classic features; add --features classic")

    @abstractmethod
    def fit_blocks(self, scene: Scene) -> BlockSpace:
        """Fit the features and the detection map's space."""

    @abstractmethod
    def detection_map(self, layout: Layout, space: BlockSpace) -> Map:
        """Return the map of a layout, with each node's suspicion and novelty threshold."""

    @abstractmethod
    def place_detection(self, finder: OutlineFinder) -> DetectionPoint:
        """Choose the detection boundary."""

    @abstractmethod
    def fit_candidates(self, candidates: Candidates) -> tuple[Candidates, list[Layer], np.ndarray]:
        """Return the candidates for the recognition map, its embedding, and their shares of sound and each class."""

    @abstractmethod
    def recognition_thresholds(self) -> Sequence[float]:
        """Return the shares of defects from which a recognition node may be named. The validation picks among them."""

    @property
    def validation(self) -> list[Sample]:
        """The labelled samples that set the operating point: those held aside, or else some that were trained on."""
        held = [sample for sample in self._evidence.held if sample.fully_labelled]
        return held or spread_over([sample for sample in self.samples if sample.fully_labelled], 400)
