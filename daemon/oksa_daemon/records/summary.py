"""The totals of a scope, as a report shows them."""

from msgspec import Struct

MAX_LISTED = 50
MAX_ORDERS = 1000


class PieceCounts(Struct):
    """The number of pieces that were accepted, rejected and not inspected."""

    accepted: int = 0
    rejected: int = 0
    uninspected: int = 0

    @property
    def pieces(self) -> int:
        """The number of all three together."""
        return self.accepted + self.rejected + self.uninspected

    def add(self, grade_number: int, accept: bool, count: int) -> None:
        """Add `count` pieces with this result."""
        if grade_number == 0:
            self.uninspected += count
        elif accept:
            self.accepted += count
        else:
            self.rejected += count


class Tally(PieceCounts):
    """What some pieces add up to. Sizes are those of the graded pieces before cutting."""

    length_m: float = 0.0
    area_m2: float = 0.0
    volume_m3: float = 0.0
    value: float = 0.0
    overruled: int = 0

    @property
    def mean_width_mm(self) -> float | None:
        """The area over the length, or None if nothing was measured."""
        return 1000 * self.area_m2 / self.length_m if self.area_m2 else None

    def add_sums(self, length_m: float, area_m2: float, volume_m3: float, value: float) -> None:
        """Add the sizes and the value of some pieces."""
        self.length_m += length_m
        self.area_m2 += area_m2
        self.volume_m3 += volume_m3
        self.value += value


class PartTally(Struct):
    """The parts of one grade and stock length."""

    grade: str
    length_mm: float
    parts: int
    value: float


class ProductTally(Struct, kw_only=True):
    """The pieces that one recipe number judged. The records of Oksa 0.1 have neither a number nor a name."""

    recipe_number: int | None
    recipe_name: str | None
    total: Tally
    grades: list[tuple[str, bool, Tally]]  # name, accept; the best first
    parts: list[PartTally]
    without_volume: int  # graded pieces of which a size is not known


class OrderTally(Struct, kw_only=True):
    """The pieces of one order, or of none, that one recipe number judged. Times are Unix seconds."""

    order: str | None
    recipe_number: int | None
    recipe_name: str | None
    first: float
    last: float
    total: Tally


class Summary(Struct, kw_only=True):
    """What a report shows of a scope. Times are Unix seconds. Forced results count only in `forced`."""

    first: float | None
    last: float | None
    total: Tally
    forced: int
    unrecorded: int  # gaps in the piece numbers
    on_web: bool  # some pieces have a running metre
    mean_latency_ms: float | None
    max_latency_ms: float | None
    step: int  # seconds
    timeline: dict[int, PieceCounts]  # by the start of each step
    products: list[ProductTally]
    orders: list[OrderTally]  # the latest MAX_ORDERS
    grades: list[tuple[str, bool, int]]  # name, accept, pieces; the best first
    downgrades: list[tuple[str, str, int]]  # the first limit broken, the grade given, pieces; the commonest first
    overrules: list[tuple[str, str, int]]  # the grade given, the operator's word, pieces; the commonest first
    uninspected: list[tuple[str, str, int]]  # outcome, a reason given, pieces
    defects: list[tuple[str, int, int]]  # class, defects, pieces
    revisions: list[tuple[str, float, PieceCounts]]  # revision, its first piece's time; the latest
    alarms: list[tuple[float, str, bool, str]]  # time, name, raised or cleared, text; the latest
