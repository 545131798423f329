"""One piece as the station remembers it, and the questions that can be asked of many."""

from typing import Annotated

from msgspec import Meta, Struct, field

from oksa_fastpath.result import Face, PixelSize, Result

MAX_PAGE = 2000
Whole = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Row(Struct, kw_only=True):
    """A row of the table `pieces`."""

    id: int = 0  # rises in the order of the pieces, over all boots
    time: float  # Unix seconds
    boot: int
    piece: int
    plc_id: int
    revision: str
    grade: str
    grade_number: int
    accept: bool
    outcome: str  # graded, forced, or why the piece was not inspected
    rule: str | None  # the limit that kept it out of a better grade
    reason: str
    defects: dict[str, int]  # the count of each class
    latency_ms: float | None


class Record(Struct, kw_only=True):
    """All that is stored of a piece: enough to grade it again and, if its images were kept, to inspect it again."""

    id: int = 0
    time: float
    boot: int
    piece: int
    plc_id: int
    outcome: str
    latency_ms: float | None
    result: Result
    faces: list[Face | None]  # one for each camera; None for a face that no worker reported
    pixel_sizes: list[PixelSize | None]  # of each camera
    inspection: str = field(default="", name="finder")  # the revision's `inspection_hash`
    images: list[int] = []  # the faces whose calibrated pixels are stored

    @property
    def has_images(self) -> bool:
        """Whether the image of every face is stored."""
        return len(self.images) == len(self.faces)


class Query(Struct, frozen=True, kw_only=True):
    """Picks up to `count` records, the newest first unless `oldest_first`. Times are Unix seconds.

    A field that is None picks all.
    """

    count: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 50
    oldest_first: bool = False
    beyond: Whole | None = None  # the id that the page before ended with
    since: float | None = None
    until: float | None = None
    id: Whole | None = None
    boot: Whole | None = None
    piece: Whole | None = None
    plc_id: Whole | None = None
    with_images: bool = False  # only those with an image of every face
