"""Norms: what the training images showed of sound images, whole pieces, the surface and each class.

A piece passes only within them. Sizes are in px of the training images.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.networks.layers import check_array
from oksa_fastpath.regions.look_axes import LOOKS
from oksa_fastpath.storage import Stored

MOST_WEIGHT, RARE_BIT = 4, 8  # of an entry in `SurfaceNorms.table`

Amount = Annotated[float, Meta(ge=0, le=1e12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Logarithm = Annotated[float, Meta(ge=-20, le=20)]
Chroma = tuple[Logarithm, Logarithm]  # log(red / green) and log(blue / green)


class ImageNorms(Stored, frozen=True, kw_only=True):
    """The limits of a sound image. The figures are those of `regions.figures`, and a limit of 0 is not checked."""

    least_width: Amount
    least_rows: Amount
    most_repeats: Amount
    most_white: Share
    least_balance: Share
    least_evenness: Share
    least_detail_across: Amount
    least_detail_along: Amount


class ShapeNorms(Stored, frozen=True, kw_only=True):
    """The limits of a whole piece on the belt."""

    deepest_gap: Share  # of the piece's width; an edge may be so uneven
    widest_shade: Amount
    smallest_hole: Amount  # px²
    image_width: Amount  # of the narrowest training image
    usual_width: Amount
    least_width: Amount
    usual_length: Amount
    least_length: Amount  # 0 for long goods, and where the images do not show both ends


class PieceColour(Stored, frozen=True, kw_only=True):
    """A colour that whole pieces have under the light of training."""

    name: str  # SOUND, or the class that it was taught as
    low: Chroma
    high: Chroma
    darkest: tuple[Amount, Amount, Amount]  # red, green and blue
    belt: tuple[Chroma, Chroma] | None  # the belt's low and high; None where it is too dark to tell the light by


class SurfaceNorms(Stored, frozen=True, kw_only=True, eq=False):
    """The looks that the surface had in training, with or without labels."""

    # uint8 [LOOKS]: a look's weight, which grows with its distance from those seen, and RARE_BIT
    table: np.ndarray
    most_foreign: Amount  # the summed weights that a patch may have
    most_rare: Amount  # the spots of rare looks that a patch may have
    colours: Annotated[tuple[PieceColour, ...], Meta(max_length=256)]  # none in grey

    def __post_init__(self) -> None:
        check_array("table", self.table, np.uint8, LOOKS)
        if (self.table & ~np.uint8(RARE_BIT)).max() > MOST_WEIGHT or self.table[0]:
            raise ValueError(f"a look weighs at most {MOST_WEIGHT}, and the first weighs nothing")


class ClassNorms(Stored, frozen=True, kw_only=True):
    """The looks and the sizes that a class's defects had, with a margin."""

    name: str
    looks: Annotated[bytes, Meta(min_length=LOOKS // 8, max_length=LOOKS // 8)]  # a bit for each, as `np.packbits`
    width: Amount  # of the box; both are 0 for a class that runs on past the training images' ends
    length: Amount
    area: Amount  # px² within a stretch
    hole_area: Amount  # px² that had the belt's colour
    most_rare: Amount  # spots of rare looks within a stretch
    taught: bool  # It was shown as an example, so its looks name a patch in which the maps find nothing.


class Norms(Stored, frozen=True, kw_only=True, eq=False):
    """All that the checks compare a face with."""

    image: ImageNorms
    shape: ShapeNorms | None  # None without a belt
    surface: SurfaceNorms
    classes: Annotated[tuple[ClassNorms, ...], Meta(max_length=1024)]
    # Painting may give a node another class, and a class another name. So the node keeps its norms from training too.
    recognition_map: str  # the hash of the map that `node_classes` is for
    node_classes: bytes  # for each node, 1 more than an index into `classes`; or 0

    def __post_init__(self) -> None:
        if max(self.node_classes, default=0) > len(self.classes):
            raise ValueError("a node has norms that do not exist")


def describe_unchecked(norms: Norms | None) -> list[str]:
    """Return a sentence for each group of checks that a recipe with these norms cannot make."""
    if norms is None:
        return [
            "these checks need new training, as the recipe is from Oksa 0.1: blur and smear; a piece that is too "
            "narrow or short; a stain over a whole piece; colours and textures that training did not show; a defect "
            "that does not suit its class"
        ]
    if norms.image.least_detail_along:
        return []
    lost = "smear along the belt" if norms.image.least_detail_across else "blur and smear"
    return [f"{lost} cannot be checked, as the training images have too little fine detail to lose"]
