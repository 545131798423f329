"""Limits that depend on the piece: `25`, `"10% of width"`, `"1/3 of width"`, `"0.1 x width + 10"`."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_UNIT = r"(?:mm2|mm²|mm)?"
_FIXED = re.compile(rf"({_NUMBER}){_UNIT}")
_SHARE = re.compile(
    rf"(?:(?P<factor>{_NUMBER})(?:(?P<percent>%)|/(?P<divisor>[1-9]\d*))?(?:of|x|\*|\u00d7)?)?"
    rf"(?P<basis>width|length|area)(?:(?P<offset>[+-](?:{_NUMBER})){_UNIT})?"
)


class Amount(NamedTuple):
    offset: float
    factor: float = 0
    basis: str | None = None

    def of(self, width: float, length: float, area: float) -> float:
        if self.basis is None:
            return self.offset
        size = width if self.basis == "width" else length if self.basis == "length" else area
        return max(0.0, self.factor * size + self.offset)


@lru_cache(maxsize=4096)
def parse_amount(written: float | str) -> Amount:
    if not isinstance(written, str):
        if not 0 <= written < math.inf:
            raise ValueError(f"{written}; use a number from 0 up")
        return Amount(written)
    if re.search(r"\d,\d{3}(?!\d)", written):
        raise ValueError(f"'{written}', whose comma could mark thousands or decimals; write like 1500 or 1.5")
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", written.lower().replace(",", "."))
    if fixed := _FIXED.fullmatch(text):
        return Amount(float(fixed[1]))
    if share := _SHARE.fullmatch(text):
        divisor = 100 if share["percent"] else int(share["divisor"] or 1)
        return Amount(float(share["offset"] or 0), float(share["factor"] or 1) / divisor, share["basis"])
    raise ValueError(f"'{written}'; write it like 25, '10% of width' or '0.1 x width + 10'")
