"""The limits of a rules file. The field names are its keys."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from oksa_fastpath.grading.amounts import Formula, Written, is_any, parse_amount
from oksa_fastpath.grading.rules_table import Millimetres, Name, Names, RulesTable

Zone = Literal["ends", "edges", "between_ends", "between_edges"]
FaceName = Literal["top", "bottom", "left", "right", "wide", "edges", "best", "worst"]
Measure = Literal[
    "count",
    "cluster",
    "largest_size",
    "largest_width",
    "largest_length",
    "largest_area",
    "sum_size",
    "sum_width",
    "sum_length",
    "sum_area",
    "piece_length",
    "piece_width",
    "piece_thickness",
]
Extent = Annotated[float, Meta(ge=0, le=1e9)]

_OF_DEFECTS = "classes", "over_mm", "zone", "faces", "per_face", "joined"  # keys that pick a limit's defects


class SizeRange(RulesTable, frozen=True, kw_only=True):
    """The nominal sizes that a limit is for. Each is given as from and to, both included."""

    width_mm: tuple[Extent, Extent] | None = None
    thickness_mm: tuple[Extent, Extent] | None = None

    def __post_init__(self) -> None:
        self._store_floats("width_mm", "thickness_mm")
        ranges = [each for each in (self.width_mm, self.thickness_mm) if each]
        if not ranges or any(low > high for low, high in ranges):
            raise ValueError("width_mm or thickness_mm is needed, from the smallest to the largest, like [100, 150]")

    def covers(self, width: float | None, thickness: float | None) -> bool | None:
        """Tell whether a piece of that size in mm is meant. Returns None if that depends on a size that is None."""
        answers = [
            None if size is None else bounds[0] <= size <= bounds[1]
            for bounds, size in ((self.width_mm, width), (self.thickness_mm, thickness))
            if bounds
        ]
        return False if False in answers else None if None in answers else True


class Limit(RulesTable, frozen=True, kw_only=True):
    """The greatest value of one measure that a grade allows, and the defects that it is measured on.

    It has the 15 fields that a stored struct may have, so another key must go into a table of its own.
    """

    name: Annotated[str, Meta(max_length=120)] = ""
    classes: Names = ()  # and groups; none means every class
    measure: Measure
    max: Written | None = None  # in the measure's unit
    over_mm: Written | None = None  # only defects of a larger size
    window_mm: Millimetres | Formula | None = None  # counts and sums are taken in the worst stretch of this length
    within_mm: Millimetres | None = None  # the greatest gap from a cluster's central defect to its others
    zone: Zone | None = None
    zone_mm: Written | None = None  # the depth of the ends or the edges
    faces: tuple[Annotated[int, Meta(ge=0, le=255)] | FaceName, ...] = ()  # see `Rules.version`; none means every face
    per_face: bool = False  # counts and sums are taken on each face alone
    hard: bool = True  # the learned decision cannot waive it
    min: Written | None = None  # of the piece's own size
    joined: Literal["arris", "through"] | None = None  # only knots that show on several sides in this way
    when: SizeRange | None = None

    def __post_init__(self) -> None:
        self._store_floats("max", "min", "over_mm", "window_mm", "within_mm", "zone_mm")
        _check_amount("max", self.max, self.unit, may_be_any=True)
        _check_amount("min", self.min, self.unit, may_be_any=True)
        for key in "over_mm", "zone_mm", "window_mm":
            _check_amount(key, getattr(self, key), "mm")
        if self.of_piece:
            if self.min is None and self.max is None:
                raise ValueError(f"min or max is needed for {self.measure}")
            if stray := next((key for key in _OF_DEFECTS if getattr(self, key)), None):
                raise ValueError(f"{stray} picks defects, so it does not go with {self.measure}")
        elif self.min is not None:
            raise ValueError("min goes with piece_length, piece_width and piece_thickness; defects have a max")
        elif self.max is None:
            raise ValueError("max is missing")
        if (self.measure == "cluster") != (self.within_mm is not None):
            raise ValueError("within_mm and measure = 'cluster' go together; give both or neither")
        if (self.zone is None) != (self.zone_mm is None):
            raise ValueError("zone and zone_mm go together; give both or neither")
        if self.window_mm and not self.adds_up:
            raise ValueError(f"window_mm goes with count and the sums, not with {self.measure}")
        if self.window_mm and parse_amount(self.window_mm).basis == "length":
            raise ValueError("window_mm can be a share of the width or the thickness, but not of the length")
        if {"best", "worst"} & set(self.faces) and len(self.faces) > 1:
            raise ValueError("faces takes 'best' or 'worst' alone")

    @property
    def of_piece(self) -> bool:
        """Whether the measure is the piece's own size."""
        return self.measure.startswith("piece")

    @property
    def adds_up(self) -> bool:
        """Whether the measure is a count or a sum, which a window can confine and several faces can share."""
        return self.measure == "count" or self.measure.startswith("sum")

    @property
    def unit(self) -> str:
        """The unit of the measure: "mm", "mm2", or "" for a number of defects."""
        if self.measure in ("count", "cluster"):
            return ""
        return "mm2" if self.measure.endswith("area") else "mm"

    @property
    def bases(self) -> set[str | None]:
        """What the limit's amounts are shares of."""
        return {parse_amount(each).basis for each in (self.max, self.min, self.over_mm, self.window_mm, self.zone_mm)}


class LimitRow(Limit, frozen=True, kw_only=True):
    """A limit for every grade, as a row of a standard's table. `max` and `min` may be given by the grades' names."""

    max: Written | dict[Name, Written] | None = None  # type: ignore[assignment]
    min: Written | dict[Name, Written] | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        self._store_floats("max", "min", "over_mm", "window_mm", "within_mm", "zone_mm")
        for grade in [name for table in self.by_grade.values() for name in table] or [""]:
            self.for_grade(grade)

    @property
    def by_grade(self) -> dict[str, dict[str, Written]]:
        """Those of `max` and `min` that are given by grade."""
        return {key: table for key, table in (("max", self.max), ("min", self.min)) if isinstance(table, dict)}

    def for_grade(self, name: str) -> Limit:
        """Return the row's limit in one grade."""
        keys = structs.asdict(self)
        keys.update({key: table.get(name) for key, table in self.by_grade.items()})
        return Limit(**keys)


def _check_amount(key: str, written: Written | None, unit: str, may_be_any: bool = False) -> None:
    try:
        basis = parse_amount(written).basis
    except ValueError as error:
        raise ValueError(f"{key} is {error}") from None
    if is_any(written) and not may_be_any:
        raise ValueError(f"{key} is '{written}'; write a size, or leave it out")
    if unit and basis and (basis == "area") != (unit == "mm2"):
        raise ValueError(f"{key} is in {unit} here, so it cannot be a share of the {basis}")
