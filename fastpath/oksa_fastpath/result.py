"""What the inspector reports. Positions are (x, y, width, height): x across the belt, y along it."""

import math

from msgspec import Struct, field

NOT_INSPECTED = "not inspected"


class PixelSize(Struct, frozen=True, array_like=True):
    """Millimetres per pixel."""

    across: float
    along: float

    def __post_init__(self) -> None:
        if not (0 < self.across < math.inf and 0 < self.along < math.inf):
            raise ValueError("mm per pixel must be above 0")


class Defect(Struct, kw_only=True):
    class_name: str = field(name="class")
    bbox: tuple[int, int, int, int]  # px, in the image
    bbox_mm: tuple[float, float, float, float]  # from the piece's left edge and leading end
    area_mm2: float
    node: int  # on the recognition map
    face: int = 0


class Face(Struct, kw_only=True):
    """What one camera found on a piece."""

    defects: list[Defect]
    width_mm: float
    length_mm: float
    fault: str | None = None  # why the face was not wholly inspected


class Result(Struct, kw_only=True):
    grade: str  # NOT_INSPECTED when it was not
    grade_number: int  # 1 is the best grade; 0 is not inspected
    accept: bool
    reason: str
    defects: list[Defect]
    revision: str

    @property
    def inspected(self) -> bool:
        return self.grade_number > 0

    @classmethod
    def not_inspected(cls, reason: str, revision: str) -> "Result":
        return cls(grade=NOT_INSPECTED, grade_number=0, accept=False, reason=reason, defects=[], revision=revision)
