"""Forward/backward feature selection with a nearest-neighbour classifier (thesis 4.3.4.1)."""

from collections.abc import Callable

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_tools.training.blocks import SOUND, Blocks
from oksa_tools.training.distance import standardiser

_PER_CLASS = 700  # sound blocks, and as many of defects
_NEIGHBOURS = 7


def select_features(blocks: Blocks, count: int, seed: int, progress: Callable[[float], None]) -> list[int]:
    """Return the indices of the best `count` features.

    Each round adds the feature that helps most, then drops any whose loss beats the best smaller set seen so far.
    """
    total = blocks.features.shape[1]
    if count > total:
        raise OksaError(f"cannot select {count} features: there are {total}")
    error = _nearest_neighbour_error(blocks, seed)
    chosen: frozenset[int] = frozenset()
    best: dict[int, tuple[float, list[int]]] = {}

    def improves(trials: list[frozenset[int]]) -> frozenset[int] | None:
        result = min((error(trial), sorted(trial)) for trial in trials)
        if result[0] >= best.get(len(result[1]), (np.inf,))[0]:
            return None
        best[len(result[1])] = result
        return frozenset(result[1])

    # Going past the count lets a feature that was the best alone make way for better ones.
    most = min(count + 2, total)
    while len(chosen) < most:
        improves([chosen | {feature} for feature in range(total) if feature not in chosen])
        chosen = frozenset(best[len(chosen) + 1][1])
        while len(chosen) > 2 and (fewer := improves([chosen - {feature} for feature in chosen])):
            chosen = fewer
        progress(len(best) / most)
    return best[count][1]


def _nearest_neighbour_error(blocks: Blocks, seed: int) -> Callable[[frozenset[int]], float]:
    """Half of a balanced sample votes on the other half, which comes from later images."""
    rng = np.random.default_rng(seed)
    sides = np.flatnonzero(blocks.truth == SOUND), np.flatnonzero(blocks.truth > SOUND)
    size = max(min(_PER_CLASS, *map(len, sides)), 2)
    drawn = [np.sort(rng.choice(side, size, replace=len(side) < size)) for side in sides]
    known, asked = (
        np.concatenate([side[half] for side in drawn]) for half in (slice(size // 2), slice(size // 2, None))
    )
    scale = DenseNetwork([standardiser(blocks.features[np.append(known, asked)])])
    references, queries, defect = scale(blocks.features[known]), scale(blocks.features[asked]), blocks.truth > SOUND
    voters = min(_NEIGHBOURS, len(known))

    def error(features: frozenset[int]) -> float:
        used = sorted(features)
        distances = np.square(references[:, used]).sum(axis=1) - 2 * queries[:, used] @ references[:, used].T
        votes = defect[known][np.argpartition(distances, voters - 1, axis=1)[:, :voters]].mean(axis=1)
        return float(np.square(votes - defect[asked]).mean())

    return error
