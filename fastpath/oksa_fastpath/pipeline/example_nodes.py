"""The nodes that examples add to the recognition map. They take effect at once, before any training."""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.recipe.teaching import LOOK_SIZE, SAME_LOOK, Examples
from oksa_fastpath.result import SOUND

# A candidate that the recipe is so much surer of than of a sound example is no look-alike of it.
_SURER = 0.15


class ExampleNodes:
    """Renames the candidates that are like an example."""

    def __init__(self, examples: Examples) -> None:
        nodes = [each for each in examples.shown if each.radius]
        self._names = [each.label.class_name for each in nodes]
        self._scale = np.frombuffer(examples.look_scale, np.float32)
        looks = np.frombuffer(b"".join(each.look for each in nodes), np.float32).reshape(-1, LOOK_SIZE)
        self._looks = looks * self._scale
        self._surest = np.array(
            [(each.confidence or 0) + _SURER if each.label.class_name == SOUND else 1.0 for each in nodes]
        )
        self._itself = np.array([min(each.radius, SAME_LOOK) ** 2 for each in nodes], np.float32)
        radii = np.array([each.radius**2 for each in nodes], np.float32)
        self._radii = {
            was: np.where([each.was == was for each in nodes], radii, self._itself)
            for was in {each.was for each in nodes}
        }

    def class_of(self, look: np.ndarray, confidence: float, by_map: str) -> str:
        """Return the class of the node with the least distance over its radius, if that is under 1; else `by_map`."""
        radii = self._radii.get(by_map, self._itself)
        nearest = _nearest(look * self._scale, confidence, self._looks, radii, self._surest)
        return self._names[nearest] if nearest >= 0 else by_map


@kernel
def _nearest(look: np.ndarray, confidence: float, nodes: np.ndarray, radii: np.ndarray, surest: np.ndarray) -> int:
    """`radii` are squared."""
    least, nearest = np.float32(1), -1
    for node in range(len(nodes)):
        squares = np.float32(0)
        for k in range(len(look)):
            squares += (look[k] - nodes[node, k]) ** 2
        if squares < least * radii[node] and confidence <= surest[node]:
            least, nearest = squares / radii[node], node
    return nearest
