"""A face's score, which ranks pieces by how likely they are to be flawed, whatever the rules make of them."""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.pipeline.placement import PlacedBlocks
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.result import Defect

_BLOCK_SHARE = 0.01  # A block that made no candidate says less than any candidate that could be taken seriously.


class FaceScorer:
    """score = 0.5 + 0.5 * the highest confidence of a defect; with no defect, 0.5 * that of a dismissed candidate

    Where no detection node is painted suspect, novelty alone finds defects, and n / (1 + n) stands for confidence.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._by_novelty = not any(recipe.boundaries.detection)
        self._suspicion = np.append(recipe.detection.suspicion, np.float32(0))  # BELT indexes the last

    def __call__(self, blocks: PlacedBlocks, candidates: list[Candidate], defects: list[Defect]) -> float:
        if self._by_novelty:
            novelty = float(blocks.novelty.max(initial=0))
            evidence = novelty / (1 + novelty)
        elif defects:
            evidence = max(defect.confidence for defect in defects)
        else:
            evidence = max(
                [_BLOCK_SHARE * _highest(self._suspicion, blocks.nodes), *(each.confidence for each in candidates)]
            )
        return round((bool(defects) + evidence) / 2, 6)

    def prepare(self, blocks: PlacedBlocks) -> None:
        """Compile or load the kernel that only a sound piece needs."""
        _highest(self._suspicion, blocks.nodes)


@kernel
def _highest(suspicion: np.ndarray, nodes: np.ndarray) -> float:
    highest = np.float32(0)
    for node in nodes.flat:
        highest = max(highest, suspicion[node])
    return float(highest)
