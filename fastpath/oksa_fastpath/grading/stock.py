"""The sizes that a mill sells, as the tables `[nominal]` and `[cut]` of a rules file give them."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.grading.rules_table import Millimetres, RulesTable

MAX_PARTS = 32
MAX_STOCK_LENGTHS = 64
MAX_CUT_MM = 65_535  # the furthest place of a cut, which is what one PLC register holds

StockLength = Annotated[float, Meta(ge=1, le=MAX_CUT_MM)]
Allowance = Annotated[float, Meta(ge=0, le=MAX_CUT_MM)]
Sizes = Annotated[tuple[Millimetres, ...], Meta(max_length=256)]
Price = Annotated[float, Meta(ge=0, le=1e9)]
Prices = Price | Annotated[dict[StockLength, Price], Meta(min_length=1, max_length=MAX_STOCK_LENGTHS)]  # by length


class Nominal(RulesTable, frozen=True, kw_only=True):
    """The widths and thicknesses that the mill saws. A piece is graded and priced as the nearest."""

    widths_mm: Sizes = ()
    thicknesses_mm: Sizes = ()
    tolerance_mm: Allowance = 5.0  # A piece that is further from every nominal size gets the last grade.

    def __post_init__(self) -> None:
        self._store_floats("widths_mm", "thicknesses_mm", "tolerance_mm")

    def width(self, measured: float | None) -> float | None:
        """Return the nominal width. If none is listed, that is the measured one."""
        return _nearest(self.widths_mm, measured)

    def thickness(self, measured: float | None) -> float | None:
        """Return the nominal thickness. If only one is listed, no camera need measure it."""
        if measured is None and len(self.thicknesses_mm) == 1:
            return self.thicknesses_mm[0]
        return _nearest(self.thicknesses_mm, measured)


class Cut(RulesTable, frozen=True, kw_only=True):
    """What the saw can do."""

    lengths_mm: Annotated[tuple[StockLength, ...], Meta(min_length=1, max_length=MAX_STOCK_LENGTHS)]
    kerf_mm: Allowance | None = None  # between two parts
    max_parts: Annotated[int, Meta(ge=1, le=MAX_PARTS)] = 1
    end_trim_mm: Allowance = 0.0  # the least that is taken off each end of the piece

    def __post_init__(self) -> None:
        self._store_floats("lengths_mm", "kerf_mm", "end_trim_mm")
        if self.kerf_mm is None and self.max_parts > 1:
            raise ValueError("kerf_mm is missing, and cross-cut parts would come out short without it")


def _nearest(sizes: tuple[float, ...], measured: float | None) -> float | None:
    if measured is None:
        return None
    return min(sizes, key=lambda size: (abs(size - measured), size), default=measured)
