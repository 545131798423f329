"""Says in words what a limit asks for, and why a piece missed a grade."""

from oksa_fastpath.grading.rules import Limit, Written
from oksa_fastpath.result import Cause

_MOST_DECIMALS = 6


def describe_limit(limit: Limit) -> str:
    """Return what a limit measures, such as "summed area of resin in any 1000 mm"."""
    measure = limit.measure.replace("sum_", "summed ").replace("_", " ")
    words = [measure, "of", ", ".join(limit.classes) or "defects"]
    if limit.over_mm:
        words.append(f"over {_in_mm(limit.over_mm)}")
    if limit.within_mm:
        words.append(f"within {_in_mm(limit.within_mm)}")
    if limit.window_mm:
        words.append(f"in any {_in_mm(limit.window_mm)}")
    if limit.zone:
        nearness = "more than" if limit.zone.startswith("between") else "less than"
        words.append(f"{nearness} {_in_mm(limit.zone_mm)} from the {limit.zone.removeprefix('between_')}")
    if limit.faces:
        words.append(f"on face {', '.join(map(str, limit.faces))}")
    if limit.per_face:
        words.append("per face")
    return " ".join(words)


def describe_cause(cause: Cause) -> str:
    """Return a result's reason, such as "not A: small knots: 31.5 mm, limit 25 mm"."""
    if cause.needs_pixel_size:
        return f"not {cause.grade}: {cause.rule}: the pixel size is not known"
    decimals = 1  # and as many more as it takes to tell the value from the limit
    while decimals < _MOST_DECIMALS and round(cause.value, decimals) == round(cause.limit, decimals):
        decimals += 1
    value = f"{round(cause.value, decimals):.10g} {cause.unit}".rstrip()
    limit = f"{round(cause.limit, decimals):.10g} {cause.unit}".rstrip()
    return f"not {cause.grade}: {cause.rule}: {value}, limit {limit}"


def _in_mm(written: Written | None) -> str:
    return written if isinstance(written, str) else f"{written:g} mm"
