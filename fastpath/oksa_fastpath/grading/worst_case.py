"""What is left of a limit when the pixel size or the thickness is not known: it holds only if it would hold at any."""

from msgspec import structs

from oksa_fastpath.grading.amounts import Written, is_any, parse_amount
from oksa_fastpath.grading.limits import Limit


def at_any_scale(limit: Limit) -> Limit:
    """Return a limit on defects that holds only if this one holds whatever a pixel measures, across and along.

    Plain counts stay, and so do shares in one direction, such as a knot's width as a share of the face's.
    """
    changes: dict[str, object] = {}
    if limit.over_mm:
        changes["over_mm"] = None
    if limit.zone and not _is_share(limit.zone_mm, "length" if limit.zone.endswith("ends") else "width"):
        changes |= {"zone": None, "zone_mm": None}
    if limit.window_mm:
        changes["window_mm"] = None
    if limit.within_mm:
        changes |= {"measure": "count", "within_mm": None, "per_face": True}
    if limit.unit:
        quantity = limit.measure.partition("_")[2]
        comparable = _is_share(limit.max, quantity) and not (limit.window_mm and quantity != "width")
    else:
        comparable = parse_amount(limit.max).basis is None
    if not (comparable or limit.max == 0 or is_any(limit.max)):
        changes["max"] = 0.0
    return structs.replace(limit, **changes)


def at_any_thickness(limit: Limit) -> Limit:
    """Return a limit on defects that holds only if this one holds however thick the piece is."""
    if "thickness" not in limit.bases:
        return limit
    return structs.replace(limit, max=0.0, over_mm=None, window_mm=None, zone=None, zone_mm=None)


def _is_share(written: Written | None, basis: str) -> bool:
    amount = parse_amount(written)
    return amount.basis == basis and not amount.offset
