"""One piece as the station remembers it, and the questions that can be asked of many."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from oksa_fastpath.result import Face, PixelSize, Result

MAX_PAGE = 2000
Whole = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Position = tuple[Whole, Whole]  # a boot and a piece's number in it; unlike a record's id, it outlasts the database


class Row(Struct, kw_only=True):
    """A row of the table `pieces`. The fields that have a default are None in the records of Oksa 0.1."""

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
    order_name: str | None = None
    recipe_number: int | None = None
    recipe_name: str | None = None
    length_mm: float | None = None
    width_mm: float | None = None
    thickness_mm: float | None = None
    volume_m3: float | None = None
    value: float | None = None
    running_m: float | None = None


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
    order: str | None = None
    recipe_number: int | None = None
    recipe_name: str | None = None
    nominal_thickness_mm: float | None = None  # set if the rules list one thickness only
    stretch_m: tuple[float, float] | None = None  # on a web: the running metres at which this length starts and ends
    leading_rows: list[int] = []  # the row of each face's image at which the piece begins

    @property
    def has_images(self) -> bool:
        """Whether the image of every face is stored."""
        return len(self.images) == len(self.faces)

    @property
    def position(self) -> tuple[int, int]:
        """The boot and the piece's number, which together order all of a station's pieces."""
        return self.boot, self.piece

    @property
    def thickness_mm(self) -> float | None:
        """The measured thickness of a graded piece, or else the only one that its rules list."""
        return self.result.thickness_mm or self.nominal_thickness_mm if self.outcome == "graded" else None

    @property
    def volume_m3(self) -> float | None:
        """The uncut piece's volume. Its sizes are rounded as the PLC reads them, so that the PLC's sums agree."""
        length, width, thickness = self.result.length_mm, self.result.width_mm, self.thickness_mm
        if length is None or width is None or thickness is None:
            return None
        return round(length) * round(width) * round(100 * thickness) / 1e11

    @property
    def value(self) -> float:
        """The piece's value, to the thousandth that the PLC reads."""
        return round(1000 * self.result.value) / 1000


class Scope(Struct, frozen=True, kw_only=True):
    """The pieces that a question is about. A field that is None leaves none out."""

    since: float | None = None  # Unix seconds; included
    until: float | None = None  # not included
    order: str | None = None  # in any letter case
    product: str | None = None  # a recipe's number or name


class Query(Scope, frozen=True, kw_only=True):
    """Picks up to `count` records of a scope, the newest first unless `oldest_first`."""

    count: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 50
    oldest_first: bool = False
    beyond: Whole | None = None  # the id that the page before ended with
    id: Whole | None = None
    ids: Annotated[tuple[Whole, ...], Meta(max_length=MAX_PAGE)] | None = None
    boot: Whole | None = None
    piece: Whole | None = None
    plc_id: Whole | None = None
    with_images: bool = False  # only those with an image of every face

    @classmethod
    def of(cls, scope: Scope, count: int, **more: Any) -> "Query":
        """Return a query of this scope. `more` are its other fields."""
        picked = {name: getattr(scope, name) for name in Scope.__struct_fields__}
        return cls(count=count, **picked, **more)
