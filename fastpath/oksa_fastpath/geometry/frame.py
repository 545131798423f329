"""The defects of all faces in one frame, as a table."""

from collections.abc import Sequence

import numpy as np

from oksa_fastpath.result import Face

# Lengths are in mm. Every field is a float64, so that the table is made from one run of numbers.
PLACED_DEFECT = np.dtype(
    [
        ("x", "f8"),  # from the left border of the face, as it is seen from outside with the leading end up
        ("y", "f8"),  # from the leading end, which all faces share
        ("width", "f8"),
        ("length", "f8"),
        ("area", "f8"),
        ("face", "f8"),  # an index into the faces
    ]
)


def place_defects(faces: Sequence[Face]) -> np.ndarray:
    """Return a PLACED_DEFECT for each defect, face after face, which is the order of a result's defects."""
    numbers: list[float] = []
    for number, face in enumerate(faces):
        for defect in face.defects:
            numbers += defect.bbox_mm
            numbers += defect.area_mm2, number
    table = np.fromiter(numbers, np.float64, len(numbers)).view(PLACED_DEFECT)
    first = 0
    for face in faces:
        if face.mirrored:
            own = table[first : first + len(face.defects)]
            own["x"] = face.width_mm - own["x"] - own["width"]
        first += len(face.defects)
    return table
