"""The size of a piece, from the sizes of its faces."""

from collections.abc import Sequence
from typing import NamedTuple

from oksa_fastpath.geometry.mounting import EDGES
from oksa_fastpath.result import Face

# The sides of one piece may differ in length by this much, for slanting ends and the errors of the cameras' scales.
# Both are our own choices.
_LENGTH_SLACK_MM, _LENGTH_SLACK_SHARE = 20, 0.01


class PieceSize(NamedTuple):
    """A piece's measured size in mm. What no camera measured is None, and so is everything without a pixel size."""

    length: float | None = None  # of the longest face
    seen_length: float | None = None  # of the shortest face: the stretch that every camera saw
    width: float | None = None  # of the widest wide face
    thickness: float | None = None  # the width of the wider edge


def measure_piece(faces: Sequence[Face]) -> PieceSize:
    """Return the size of the piece that has these faces, of which there is at least one."""
    if not all(face.scaled for face in faces):
        return PieceSize()
    lengths = [face.length_mm for face in faces]
    width = max((face.width_mm for face in faces if face.side not in EDGES), default=None)
    thickness = max((face.width_mm for face in faces if face.side in EDGES), default=None)
    return PieceSize(max(lengths), min(lengths), width, thickness)


def length_mismatch(faces: Sequence[Face]) -> str | None:
    """Say why the stated sides cannot be those of one whole piece, or return None."""
    sides = sorted((face.length_mm, face.side) for face in faces if face.side and face.scaled)
    if not sides:
        return None
    (shortest, short_side), (longest, long_side) = sides[0], sides[-1]
    if longest - shortest <= _LENGTH_SLACK_MM + _LENGTH_SLACK_SHARE * longest:
        return None
    return (
        f"the {short_side} side is {shortest:.0f} mm long and the {long_side} side {longest:.0f} mm; "
        "check each camera's offset and mm per pixel"
    )
