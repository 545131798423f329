def share(part: int, whole: int) -> str:
    """Rounding never shows none or all where there are some."""
    if not whole:
        return "-"
    percent = 100 * part / whole
    return "<0.1 %" if 0 < percent < 0.05 else ">99.9 %" if 99.95 <= percent < 100 else f"{percent:.1f} %"
