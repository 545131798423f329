"""A revision's file with its fields left packed. `oksa push` needs no more, and so starts without importing NumPy."""

from msgspec import Raw

from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE
from oksa_fastpath.storage import FileFormat, Stored


class PackedRepaint(Stored, frozen=True):
    """A `Repaint` that has not been unpacked."""

    core: str
    boundaries: Raw
    grading: Raw


# Format 2 holds the fields of format 1 unchanged, like the recipe's.
PACKED_REPAINT_FILE = FileFormat("revision", PackedRepaint, PACKED_RECIPE_FILE.max_bytes, migrations=(None,))
