"""A recipe file as its packed parts. `oksa push` needs no more, and so does without importing NumPy."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct

from oksa_fastpath.storage import FileFormat, content_hash


class Parts(Struct):
    """A `Repaint` that has not been unpacked."""

    core: str
    boundaries: Raw
    grading: Raw


RECIPE_PARTS = FileFormat("recipe", 1, dict[str, Raw], max_bytes=64 << 20)
REPAINT_PARTS = FileFormat("revision", 1, Parts, RECIPE_PARTS.max_bytes)


def hash_core(fields: Mapping[str, Any], detection: str, recognition: str) -> str:
    """Of all that training made: everything but the boundaries and the grading. Packed fields hash the same."""
    core = {name: field for name, field in fields.items() if name not in ("boundaries", "grading", "trained_on")}
    return content_hash(core | {"detection": detection, "recognition": recognition})


def split_recipe(fields: Mapping[str, Raw]) -> Parts:
    # What a file lacks becomes nil, which the station refuses by name.
    detection, recognition, boundaries, grading = (
        fields.get(name, Raw(b"\xc0")) for name in ("detection", "recognition", "boundaries", "grading")
    )
    return Parts(hash_core(fields, content_hash(detection), content_hash(recognition)), boundaries, grading)
