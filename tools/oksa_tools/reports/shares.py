"""Percentages and colours as reports show them."""

ROUTE_COLOURS = {"accepted": "#009e73", "rejected": "#d55e00", "uninspected": "#6b7280"}


def share(count: float, whole: float) -> str:
    """Write `count` as a percentage of `whole`. Rounding never shows none or all unless that is so."""
    if not whole:
        return "-"
    percent = 100 * count / whole
    if 0 < percent < 0.05:
        return "<0.1 %"
    if 99.95 <= percent < 100:
        return ">99.9 %"
    return f"{percent:.1f} %"
