"""Pieces as arrays. A batch holds pieces with the same number of defects, so the line and training share all code."""

from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES, LEVELS
from oksa_fastpath.result import Defect, Face

MAX_DEFECTS = 256  # past it the decision sees the largest ones; the rules see them all
NEIGHBOURS = 5
OBJECT_NAMES = (
    *DESCRIPTOR_NAMES,
    *("size", "defect_area", "confidence", "face", "across", "along", "edge_distance", "end_distance"),
    *(f"neighbour_{rank + 1}" for rank in range(NEIGHBOURS)),  # the gaps to them
)
_DESCRIPTORS, _PEAK = len(DESCRIPTOR_NAMES), DESCRIPTOR_NAMES.index("peak")
_UNDESCRIBED = np.eye(_DESCRIPTORS, dtype=np.float32)[-1].tobytes()

Piece = Sequence[Face]


def seen_defects(piece: Piece) -> list[tuple[int, Defect]]:
    """With the number of the face of each."""
    defects = [(number, defect) for number, face in enumerate(piece) for defect in face.defects]
    return defects if len(defects) <= MAX_DEFECTS else nlargest(MAX_DEFECTS, defects, key=lambda each: each[1].area_mm2)


def signed_log(values: np.ndarray) -> np.ndarray:
    """Sizes span decades, and most learners need them on one scale."""
    return np.copysign(np.log1p(np.abs(values)), values)


class Batch:
    """Arrays are float32 and start with [pieces, defects]. Lengths are in mm."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        seen = [seen_defects(piece) for piece in pieces]
        defects = [defect for own in seen for _, defect in own]
        shape = self.pieces, self.count = len(pieces), len(seen[0])
        face_sizes = [[(face.width_mm, face.length_mm) for face in piece] for piece in pieces]
        self.class_names = [defect.class_name for defect in defects]
        packed = b"".join([defect.descriptors or _UNDESCRIBED for defect in defects])
        descriptors = np.frombuffer(packed, np.float32).reshape(*shape, _DESCRIPTORS)
        self.bins, self.peak = descriptors[..., -LEVELS:], descriptors[..., _PEAK]

        numbers: list[float] = []
        for own_defects, sizes in zip(seen, face_sizes, strict=True):
            for number, defect in own_defects:
                numbers += defect.bbox_mm
                numbers += sizes[number]
                numbers += defect.area_mm2, defect.confidence, number
        columns = np.fromiter(numbers, np.float32, len(numbers)).reshape(*shape, 9).transpose(2, 0, 1).copy()
        corner, box, face_size, (self.area, self.confidence, face) = *columns[:6].reshape(3, 2, *shape), columns[6:]
        centre = corner + box / 2
        self.size = box.max(axis=0)
        self.place = centre / np.maximum(face_size, 1e-3)  # [across and along, pieces, defects], 0 to 1
        border = np.minimum(corner, face_size - corner - box)

        outlines = [(sizes[0], sum(w * h for w, h in sizes)) for sizes in face_sizes]
        self.width, self.far, self.piece_area = np.array([(w, w + h, a) for (w, h), a in outlines], np.float32).T
        self.distance = self._gaps(corner, box, face)

        objects = np.empty((*shape, len(OBJECT_NAMES)), np.float32)
        objects[..., :_DESCRIPTORS] = descriptors
        own = np.concatenate([[self.size, self.area, self.confidence, face], self.place, border])
        objects[..., _DESCRIPTORS:-NEIGHBOURS] = own.transpose(1, 2, 0)
        self.neighbours, objects[..., -NEIGHBOURS:] = self._nearest()
        self.objects = signed_log(objects)

    def _gaps(self, corner: np.ndarray, box: np.ndarray, face: np.ndarray) -> np.ndarray:
        """Between boxes. A defect is `far` from itself and from those on other faces."""
        corner = corner + face * 2 * self.far[:, None]
        ahead = corner[..., None] - (corner + box)[:, :, None, :]
        apart = np.maximum(np.maximum(ahead, ahead.swapaxes(2, 3)), 0)
        gaps = np.minimum(np.sqrt(apart[0] * apart[0] + apart[1] * apart[1]), self.far[:, None, None])
        gaps.reshape(self.pieces, -1)[:, :: self.count + 1] = self.far[:, None]
        return gaps

    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Each defect's nearest others, and the gaps to them. With too few, the farthest is repeated."""
        # Floats of one sign sort as their bits do. With the index in the lowest byte, one quick sort gives both.
        keys = self.distance.view(np.int32) & -MAX_DEFECTS | np.arange(self.count, dtype=np.int32)
        keys.sort()
        keys = (
            keys.take(np.arange(NEIGHBOURS), axis=2, mode="clip")
            if self.count
            else keys.reshape(self.pieces, 0, NEIGHBOURS)
        )
        return keys & (MAX_DEFECTS - 1), keys.view(np.float32)
