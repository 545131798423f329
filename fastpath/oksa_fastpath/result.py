"""What the inspector reports. Positions are (x, y, width, height): x across the belt, y along it."""

import math
from typing import Any, Literal

from msgspec import Struct, field, to_builtins

NOT_INSPECTED = "not inspected"  # the grade of a piece that was not wholly seen
SOUND = "sound"  # the class of surface with no defect
UNKNOWN = "unknown"  # the class of a defect that is unlike everything in training
MISSING = "missing_material"  # the class of what a piece lacks: a part of an edge, a corner, or a hole through it
NO_NODE = -1  # the node of a defect that no map placed

Side = Literal["top", "bottom", "left", "right"]


class PixelSize(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """Millimetres per pixel."""

    across: float
    along: float

    def __post_init__(self) -> None:
        if not (0 < self.across < math.inf and 0 < self.along < math.inf):
            raise ValueError("mm per pixel must be above 0")


class Defect(Struct, kw_only=True):
    """One defect on one face."""

    class_name: str = field(name="class")
    bbox: tuple[int, int, int, int]  # px, in the image
    bbox_mm: tuple[float, float, float, float]  # from the piece's left edge and leading end
    area_mm2: float
    node: int  # on the recognition map, or NO_NODE
    face: int = 0
    confidence: float = 1.0  # 0 to 1: how sure the inspector is that it is a defect
    descriptors: bytes = b""  # float32: its shape and histogram features, for the learned decision


class Face(Struct, kw_only=True):
    """What one camera found on a piece."""

    defects: list[Defect]
    width_mm: float
    length_mm: float
    fault: str | None = None  # why the face was not wholly inspected
    scaled: bool = True  # False when the pixel size is not known, so that all of its "mm" are px
    side: Side | None = None  # These two are its camera's, and `Mounting.place` sets them.
    mirrored: bool = False
    score: float = 0.0  # as in `Result`


class Cause(Struct, kw_only=True):
    """The limit that kept a piece out of a better grade."""

    grade: str  # the grade it missed
    rule: str
    rule_number: int = 0  # the limits count from 1 through all grades; 0 is an unlisted class or nominal size
    measure: str
    value: float
    limit: float
    unit: str
    defects: list[int]  # indices into the result's defects
    face: int | None = None  # an index, like a defect's; None when the faces were counted together
    start_mm: float | None = None  # the stretch that those defects cover; None for a limit on the piece's own size
    end_mm: float | None = None
    unknown: str | None = None  # "pixel size", "width" or "thickness": the limit could not be measured without it


class JoinedKnot(Struct, kw_only=True):
    """A knot that shows on more than one side of the piece."""

    defects: list[int]  # indices into the result's defects
    arris: bool = False  # It runs over the corner where a wide face meets an edge.
    through: bool = False  # It shows on both wide faces.


class Part(Struct, kw_only=True):
    """A length that is cut from a piece. Its place is from the leading end."""

    start_mm: float  # a whole number
    end_mm: float
    grade: str
    value: float


class Opinion(Struct, kw_only=True):
    """What the learned decision thought of a piece."""

    accept: bool
    certainty: float  # 0 for a toss-up, 1 for sure
    sorted: bool  # False in shadow mode, and when a hard rule overrode it


class Result(Struct, kw_only=True):
    """A piece's defects, its grade and the reason for the grade."""

    grade: str  # NOT_INSPECTED when it was not
    grade_number: int  # 1 is the best grade; 0 is not inspected
    accept: bool
    reason: str
    defects: list[Defect]
    revision: str
    cause: Cause | None = None  # None for the best grade, and when the learned decision rejected the piece
    learned: Opinion | None = None
    face_sizes_mm: list[tuple[float, float]] = field(default_factory=list)  # width and length
    length_mm: float | None = None  # Each size is None if no camera measured it, or the pixel size is not known.
    width_mm: float | None = None
    thickness_mm: float | None = None
    knots: list[JoinedKnot] = field(default_factory=list)
    value: float = 0.0  # of the parts if the rules have [cut], and otherwise of the whole piece in its grade
    parts: list[Part] = field(default_factory=list)  # from the leading end
    # 0 to 1, higher for a piece more likely to be flawed. It is 0.5 or more with a defect, and 1 if not inspected.
    score: float = 1.0

    @property
    def inspected(self) -> bool:
        """Whether all of the piece was seen."""
        return self.grade_number > 0

    def readable(self) -> dict[str, Any]:
        """Return plain data for people and their scripts, without the descriptors."""
        plain = to_builtins(self, builtin_types=[bytes])
        for defect in plain["defects"]:
            del defect["descriptors"]
        return plain

    @classmethod
    def not_inspected(cls, reason: str, revision: str) -> "Result":
        """Return the result of a piece that was not wholly seen, and so never passes."""
        return cls(grade=NOT_INSPECTED, grade_number=0, accept=False, reason=reason, defects=[], revision=revision)
