"""The pictures that a recipe keeps of its examples, as boards. So an example can be seen without its image."""

from functools import partial

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.teaching import Snapshot
from oksa_tools.studio.boards import Board
from oksa_tools.training.snapshots import snapshot_pixels

SNAPSHOT_PREFIX = "snapshot/"


def snapshot_key(snapshot: Snapshot) -> str:
    """Return the key by which the page asks for a part of the picture."""
    return f"{SNAPSHOT_PREFIX}{snapshot.image}/{snapshot.top}"


def snapshot_board(recipe: Recipe, key: str) -> Board:
    """Return the picture with this key, or raise OksaError."""
    for snapshot in recipe.examples.snapshots if recipe.examples else ():
        if snapshot_key(snapshot) == key:
            return Board(key, snapshot.name, partial(snapshot_pixels, snapshot))
    raise OksaError("the recipe no longer has that example")
