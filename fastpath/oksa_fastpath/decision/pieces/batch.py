"""Turns pieces into arrays. The line and training share this code: on the line, a batch is one piece."""

from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES, LEVELS
from oksa_fastpath.result import Defect, Face

# Both are our own choices, which bound the time for a piece. Stored decisions rely on them, so they never change.
MAX_DEFECTS = 256  # Past it the decision sees the largest ones; the rules see them all. It is a power of two.
NEIGHBOURS = 5  # the nearest other defects that a defect's features tell of

# The object features: the descriptors, and then what the result says of a defect and its place.
OBJECT_NAMES = (
    *DESCRIPTOR_NAMES,
    *("size", "defect_area", "confidence", "face", "across", "along", "edge_distance", "end_distance"),
    *(f"neighbour_{rank + 1}" for rank in range(NEIGHBOURS)),  # the gaps to them
)
_DESCRIPTORS, _PEAK = len(DESCRIPTOR_NAMES), DESCRIPTOR_NAMES.index("peak")
# A defect without descriptors has all of its area in the last bin, so that no threshold removes it.
_UNDESCRIBED = np.eye(_DESCRIPTORS, dtype=np.float32)[-1].tobytes()

Piece = Sequence[Face]


def seen_defects(piece: Piece) -> list[tuple[int, Defect]]:
    """Return the defects that the decision sees, each with the number of its face."""
    defects = [(number, defect) for number, face in enumerate(piece) for defect in face.defects]
    return defects if len(defects) <= MAX_DEFECTS else nlargest(MAX_DEFECTS, defects, key=lambda each: each[1].area_mm2)


def signed_log(values: np.ndarray) -> np.ndarray:
    """Return sign(value) log(1 + |value|). Sizes span decades, and most classifiers need them on one scale."""
    return np.copysign(np.log1p(np.abs(values)), values)


class PieceBatch:
    """Pieces that all have the same number of defects, as arrays. Lengths are in mm, and areas in mm2."""

    pieces: int
    count: int  # the defects of each piece
    class_names: list[str]  # of all defects, piece after piece

    # float32 [pieces]
    width: np.ndarray  # of the first face
    far: np.ndarray  # that face's width plus its length, which stands for "no neighbour"
    piece_area: np.ndarray  # of all faces

    # float32 [pieces, defects]
    size: np.ndarray  # the longer side of the box
    area: np.ndarray
    peak: np.ndarray  # the greatest contrast, 0 to 255

    bins: np.ndarray  # float32 [pieces, defects, LEVELS]: the share of a defect's pixels at each contrast
    place: np.ndarray  # float32 [across and along, pieces, defects]: the box's centre as a share of the face
    gaps: np.ndarray  # float32 [pieces, defects, defects]: between the boxes
    neighbours: np.ndarray  # int32 [pieces, defects, NEIGHBOURS]: the nearest other defects, the nearest first
    objects: np.ndarray  # float32 [pieces, defects, OBJECT_NAMES]: the object features, after `signed_log`

    def __init__(self, pieces: Sequence[Piece]) -> None:
        seen = [seen_defects(piece) for piece in pieces]
        defects = [defect for of_piece in seen for _, defect in of_piece]
        self.pieces, self.count = len(pieces), len(seen[0])
        self.class_names = [defect.class_name for defect in defects]
        self.width, self.far, self.piece_area = np.array([_piece_sizes(piece) for piece in pieces], np.float32).T

        packed = b"".join([defect.descriptors or _UNDESCRIBED for defect in defects])
        descriptors = np.frombuffer(packed, np.float32).reshape(self.pieces, self.count, _DESCRIPTORS)
        self.bins = descriptors[..., -LEVELS:]
        self.peak = descriptors[..., _PEAK]

        fields = _defect_fields(pieces, seen)
        corner, box, face_size = fields[0:2], fields[2:4], fields[4:6]  # each [across and along, pieces, defects]
        self.area, confidence, face = fields[6:]
        self.size = box.max(axis=0)
        self.place = (corner + box / 2) / np.maximum(face_size, 1e-3)
        to_border = np.minimum(corner, face_size - corner - box)
        self.gaps = self._gaps(corner, box, face)
        self.neighbours, neighbour_gaps = self._nearest()

        geometry = np.concatenate([[self.size, self.area, confidence, face], self.place, to_border])
        objects = np.empty((self.pieces, self.count, len(OBJECT_NAMES)), np.float32)
        objects[..., :_DESCRIPTORS] = descriptors
        objects[..., _DESCRIPTORS:-NEIGHBOURS] = geometry.transpose(1, 2, 0)
        objects[..., -NEIGHBOURS:] = neighbour_gaps
        self.objects = signed_log(objects)

    def _gaps(self, corner: np.ndarray, box: np.ndarray, face: np.ndarray) -> np.ndarray:
        """Return the gaps between the boxes. A defect is `far` from itself, and from those on other faces."""
        corner = corner + face * 2 * self.far[:, None]  # This moves the faces apart.
        ahead = corner[..., None] - (corner + box)[:, :, None, :]
        apart = np.maximum(np.maximum(ahead, ahead.swapaxes(2, 3)), 0)
        gaps = np.minimum(np.sqrt(apart[0] * apart[0] + apart[1] * apart[1]), self.far[:, None, None])
        diagonal = slice(None, None, self.count + 1)
        gaps.reshape(self.pieces, -1)[:, diagonal] = self.far[:, None]
        return gaps

    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each defect's nearest others, and the gaps to them. With too few, the farthest is repeated."""
        # Floats of one sign sort as their bits do. With the index in the lowest byte, one quick sort gives both.
        keys = (self.gaps.view(np.int32) & -MAX_DEFECTS) | np.arange(self.count, dtype=np.int32)
        keys.sort()
        if self.count:
            keys = keys.take(np.arange(NEIGHBOURS), axis=2, mode="clip")
        else:
            keys = keys.reshape(self.pieces, 0, NEIGHBOURS)
        return keys & (MAX_DEFECTS - 1), keys.view(np.float32)


def _piece_sizes(piece: Piece) -> tuple[float, float, float]:
    """Return the `width`, `far` and `piece_area` of one piece."""
    first = piece[0]
    return first.width_mm, first.width_mm + first.length_mm, sum(face.width_mm * face.length_mm for face in piece)


def _defect_fields(pieces: Sequence[Piece], seen: list[list[tuple[int, Defect]]]) -> np.ndarray:
    """Return float32 [9, pieces, defects]: the box, the face's width and length, the area, the confidence, the face."""
    numbers: list[float] = []
    for piece, defects in zip(pieces, seen, strict=True):
        face_sizes = [(face.width_mm, face.length_mm) for face in piece]
        for face_number, defect in defects:
            numbers += defect.bbox_mm
            numbers += face_sizes[face_number]
            numbers += defect.area_mm2, defect.confidence, face_number
    table = np.fromiter(numbers, np.float32, len(numbers)).reshape(len(pieces), len(seen[0]), 9)
    return table.transpose(2, 0, 1).copy()
