"""Ways to find a vector's best matching node (thesis 6.3). Importing this package does not load numba."""

from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from oksa_fastpath.errors import OksaError

if TYPE_CHECKING:
    from oksa_fastpath.search.search import Search

# All of these give the same node and the same distance, to the last bit.
EXACT = {
    "fastest": "screened.Screened",
    "exhaustive": "exhaustive.Exhaustive",
    "partial-distance": "exhaustive.PartialDistance",
    "annulus": "sorted_keys.Annulus",
    "sum-of-components": "sorted_keys.SumOfComponents",
    "dhss": "sorted_keys.Hyperplanes",
    "triangle": "triangle.Triangle",
}
# These rely on the map's order, and may end at a node that is only nearly the best. Each has its default beam
# width, which is our own choice: a wider beam misses the best node less often, and takes longer. A recipe that names
# such a search without a beam relies on the default, so it never changes.
APPROXIMATE = {
    "ts-som": ("layered.TreeStructured", 1),
    "mean-tree": ("layered.MeanTree", 3),
    "focused-sparse": ("layered.FocusedSparse", 4),
}
MAX_BEAM = 16


def parse_search(name: str) -> tuple[str, int | None]:
    """Return the class's path and the beam width for a name such as `fastest` or `mean-tree:2`. Raises `OksaError`."""
    if name in EXACT:
        return EXACT[name], None
    kind, colon, beam = name.partition(":")
    if kind not in APPROXIMATE:
        raise OksaError(f"there is no search {name!r}; use one of {', '.join([*EXACT, *APPROXIMATE])}")
    if colon and beam not in map(str, range(1, MAX_BEAM + 1)):
        raise OksaError(f"the beam width of the search {name!r} must be 1 to {MAX_BEAM}, as in {kind}:2")
    return APPROXIMATE[kind][0], int(beam or APPROXIMATE[kind][1])


def make_search(name: str, codebook: np.ndarray, columns: int, rows: int, cells: np.ndarray) -> "Search":
    """Prepare the named search for a map of `columns` by `rows` cells.

    `codebook` is float32 [nodes, dimensions], and `cells` holds each node's row * columns + column.
    """
    path, beam = parse_search(name)
    module, _, member = path.partition(".")
    search = getattr(import_module(f"{__name__}.{module}"), member)
    return search(codebook) if beam is None else search(codebook, (rows, columns), cells, beam)
