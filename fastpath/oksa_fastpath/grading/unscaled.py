"""What is left of the rules when the pixel size is not known: only what holds at every pixel size may hold."""

from msgspec import structs

from oksa_fastpath.grading.amounts import parse_amount
from oksa_fastpath.grading.rules import Limit, Rules, Written


def ignoring_no_size(rules: Rules) -> Rules:
    """Return the rules without those `ignore` tables that go by size."""
    return structs.replace(rules, ignore=tuple(each for each in rules.ignore if not (each.below_mm or each.below_mm2)))


def at_any_scale(limit: Limit) -> Limit:
    """Return a limit that holds only if this one holds whatever a pixel measures, across and along.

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
    if not comparable and limit.max != 0:
        changes["max"] = 0.0
    return structs.replace(limit, **changes) if changes else limit


def _is_share(written: Written | None, basis: str) -> bool:
    amount = parse_amount(written or 0)
    return amount.basis == basis and not amount.offset
