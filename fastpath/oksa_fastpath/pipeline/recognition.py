"""Stage 6: each region is outlined, and the recognition map names each outline or dismisses it as sound."""

from dataclasses import dataclass

import numpy as np

from oksa_fastpath.features.extractor import Extractor
from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.pipeline.example_nodes import ExampleNodes
from oksa_fastpath.pipeline.placement import MapLookup, PlacedBlocks
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.teaching import Examples
from oksa_fastpath.regions.description import describe_looks
from oksa_fastpath.regions.region import Outline, Region
from oksa_fastpath.result import SOUND, UNKNOWN


@dataclass(slots=True, eq=False)
class Candidate:
    """An outline and its place on the recognition map. It does not depend on how that map is painted."""

    outline: Outline
    description: np.ndarray  # float32 [features]
    node: int
    confidence: float  # 0 to 1: how likely it is to be a real defect
    novel: bool  # it is far from every recognition node
    has_novel_block: bool  # its region has a block that is far from every detection node
    look: np.ndarray | None = None  # float32 [LOOK_SIZE], where the recipe has examples to compare it with


class Recogniser:
    """Outlines regions, and classifies the outlines by a painted recognition map."""

    def __init__(self, extractor: Extractor, trained: Map, boundaries: Boundaries, examples: Examples | None) -> None:
        self._examples = ExampleNodes(examples) if examples and any(each.radius for each in examples.shown) else None
        self._extractor, self._lookup = extractor, MapLookup(trained)
        names = boundaries.class_names
        self._painted = [names[index] for index in boundaries.recognition]
        self._suspicion: list[float] = trained.suspicion.astype(float).round(3).tolist()

    def find_candidates(self, blocks: PlacedBlocks, regions: list[Region]) -> list[Candidate]:
        """Return the candidates of the regions, in their order."""
        if not regions:
            return []
        outlines, descriptions = self._extractor.outline(blocks.image, blocks.features, blocks.vectors, regions)
        nodes, novelty = (each.tolist() for each in self._lookup.place(self._lookup.embed(descriptions)))
        own, candidates = self._extractor.confidence_feature, []
        for outline, description, node, score in zip(outlines, descriptions, nodes, novelty, strict=True):
            confidence = self._suspicion[node] if own is None else round(float(description[own]), 3)
            region = outline.region
            has_novel_block = _has_novel_block(blocks.novelty, region.zones, region.row, region.column)
            candidates.append(Candidate(outline, description, node, confidence, score > 1, has_novel_block))
        if self._examples:
            for candidate, look in zip(
                candidates, describe_looks(blocks.image, outlines, self._extractor.block), strict=True
            ):
                candidate.look = look
        return candidates

    def class_of(self, candidate: Candidate) -> str:
        """Return the class of an example that the candidate is like, or else the class that the map gives it."""
        name = self.class_by_map(candidate)
        if self._examples and candidate.look is not None:
            return self._examples.class_of(candidate.look, candidate.confidence, name)
        return name

    def class_by_map(self, candidate: Candidate) -> str:
        """Return the class painted on the candidate's node. A novel candidate is UNKNOWN, and never dismissed."""
        painted = self._painted[candidate.node]
        return UNKNOWN if candidate.novel or (candidate.has_novel_block and painted == SOUND) else painted


@kernel
def _has_novel_block(novelty: np.ndarray, zones: np.ndarray, row: int, column: int) -> bool:
    found = False
    for y in range(zones.shape[0]):
        for x in range(zones.shape[1]):
            found |= zones[y, x] > 0 and novelty[row + y, column + x] > 1
    return found
