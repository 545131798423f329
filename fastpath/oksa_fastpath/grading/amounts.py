"""Reads the amounts that limits are written in: `25`, `"10% of width"`, `"1/3 of width"`, `"0.1 x width + 10"`."""

import math
import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta

ROUNDING = 1e-6  # A value is over a limit only by more than this, so that 3 x 0.1 mm holds a limit of 0.3 mm.
ANY = "any"  # the amount that sets no limit
BASES = "width", "length", "area", "thickness"  # what an amount can be a share of

Formula = Annotated[str, Meta(max_length=64)]
Written = float | Formula  # an amount: a number, or a share such as "10% of width"

_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_UNIT = r"(?:mm2|mm²|mm)?"
_FIXED = re.compile(rf"({_NUMBER}){_UNIT}")
_SHARE = re.compile(
    rf"(?:(?P<factor>{_NUMBER})(?:(?P<percent>%)|/(?P<divisor>[1-9]\d*))?(?:of|x|\*|\u00d7)?)?"
    rf"(?P<basis>{'|'.join(BASES)})(?:(?P<offset>[+-](?:{_NUMBER})){_UNIT})?"
)


class Amount(NamedTuple):
    """The amount `factor * basis + offset`, in the unit of the limit that it belongs to. It is never below 0."""

    offset: float
    factor: float = 0
    basis: str | None = None  # one of BASES; None for a fixed amount


@lru_cache(maxsize=4096)
def parse_amount(written: float | str | None) -> Amount:
    """Read a number or a share of the face; None is 0. The ValueError for anything else completes "max is ..."."""
    if written is None:
        return Amount(0)
    if not isinstance(written, str):
        if not 0 <= written < math.inf:
            raise ValueError(f"{written}; use a number from 0 up")
        return Amount(written)
    if re.search(r"\d,\d{3}(?!\d)", written):
        raise ValueError(f"'{written}', whose comma could mark thousands or decimals; write like 1500 or 1.5")
    # A space between two digits stays, so that "1 5" is refused and not read as 15.
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", written.lower().replace(",", "."))
    if text == ANY:
        return Amount(math.inf)
    if fixed := _FIXED.fullmatch(text):
        return Amount(float(fixed[1]))
    if share := _SHARE.fullmatch(text):
        divisor = 100 if share["percent"] else int(share["divisor"] or 1)
        return Amount(float(share["offset"] or 0), float(share["factor"] or 1) / divisor, share["basis"])
    raise ValueError(f"'{written}'; write it like 25, '10% of width' or '0.1 x width + 10'")


def is_any(written: Written | None) -> bool:
    """Tell whether the amount is "any", however it is spelled."""
    return parse_amount(written).offset == math.inf
