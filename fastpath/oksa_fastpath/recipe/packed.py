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

# These large fields enter the other hashes by their own, so that a repainted recipe has its revision at once.
HASHED_APART = "detection", "recognition", "memory", "examples"
_NOT_TRAINED = "boundaries", "grading", "trained_on"


def hash_revision(fields: Mapping[str, Any]) -> str:
    """Return the hash of the whole recipe. Those of the fields that are HASHED_APART are given as their hashes."""
    return content_hash({**fields, "trained_on": ""})


def hash_core(fields: Mapping[str, Any]) -> str:
    """The same for the trained fields, without boundaries and grading."""
    return content_hash({name: field for name, field in fields.items() if name not in _NOT_TRAINED})


def split_recipe(fields: Mapping[str, Raw]) -> tuple[str, Raw, Raw]:
    """A packed recipe's core hash, boundaries and grading. A missing field becomes nil, which a station refuses."""
    hashed = {name: content_hash(field) if name in HASHED_APART else field for name, field in fields.items()}
    return hash_core(hashed), fields.get("boundaries", Raw(b"\xc0")), fields.get("grading", Raw(b"\xc0"))
