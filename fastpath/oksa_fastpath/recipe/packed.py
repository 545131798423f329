"""The recipe's file format and its hashes, for code that needs them without unpacking the arrays.

`oksa push` works on packed fields alone, and so starts without importing NumPy. A packed field has the same content
hash as the value that it unpacks to.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from oksa_fastpath.storage import FileFormat, content_hash

# Format 2 holds the fields of format 1 unchanged. Its number keeps it from Oksa 0.1, which skips unknown fields.
PACKED_RECIPE_FILE = FileFormat("recipe", dict[str, Raw], max_bytes=64 << 20, migrations=(None,))

_MAPS = "detection", "recognition"
_NOT_TRAINED = "boundaries", "grading", "trained_on"


def hash_revision(fields: Mapping[str, Any], map_hashes: tuple[str, str]) -> str:
    """The hash of everything that decides a result.

    The maps enter by their own hashes, so that a repainted recipe has its revision at once.
    """
    return content_hash({**fields, **dict(zip(_MAPS, map_hashes, strict=True)), "trained_on": ""})


def hash_core(fields: Mapping[str, Any], map_hashes: tuple[str, str]) -> str:
    """The hash of the trained fields, without boundaries and grading."""
    trained = {name: field for name, field in fields.items() if name not in _NOT_TRAINED}
    return content_hash(trained | dict(zip(_MAPS, map_hashes, strict=True)))


def split_recipe(fields: Mapping[str, Raw]) -> tuple[str, Raw, Raw]:
    """A packed recipe's core hash, boundaries and grading. A missing field becomes nil, which a station refuses."""
    detection, recognition, boundaries, grading = (
        fields.get(name, Raw(b"\xc0")) for name in (*_MAPS, "boundaries", "grading")
    )
    return hash_core(fields, (content_hash(detection), content_hash(recognition))), boundaries, grading
