"""Where a camera stands, and which side of the piece it sees."""

from collections.abc import Sequence

from msgspec import Struct, structs

from oksa_fastpath.result import Face, PixelSize, Side

# Each side is seen from outside with the leading end up, so the right border of one image meets the left of the next.
AROUND: tuple[Side, ...] = ("left", "top", "right", "bottom")
EDGES: tuple[Side, ...] = ("left", "right")  # The other two are the wide faces, as is a face whose side is not stated.


class Mounting(Struct, frozen=True, kw_only=True):
    """A camera's place on the line. Left and right are as seen from above, facing the way that the piece travels."""

    side: Side | None = None
    offset_mm: float = 0.0  # from any fixed point to the camera's line of view, in the direction of travel
    mirrored: bool = False  # Its image has left and right swapped, against the side as it is seen from outside.

    def place(self, face: Face) -> Face:
        """Return a face that this camera found, marked so that grading can put it into the piece's frame."""
        return structs.replace(face, side=self.side, mirrored=self.mirrored)


def rows_to_wait(mountings: Sequence[Mounting], pixel_sizes: Sequence[PixelSize]) -> list[int]:
    """Return for each camera how many of its rows pass before it sees what the first camera on the belt sees now."""
    first = min(mounting.offset_mm for mounting in mountings)
    return [round((each.offset_mm - first) / size.along) for each, size in zip(mountings, pixel_sizes, strict=True)]


def repeated_side(sides: Sequence[Side | None]) -> Side | None:
    """Return a side that is stated more than once, or None."""
    return next((side for side in AROUND if sides.count(side) > 1), None)
