"""What a length of a grade fetches. Values are in the currency of the prices."""

from oksa_fastpath.grading.rules import Grade, Rules

VALUE_DECIMALS = 6


def value_of(grade: Grade, length_mm: float, section_mm2: float | None) -> float:
    """Return the value of one length. It is 0 if the grade has no price for it, or needs a section that is None."""
    price = grade.prices.get(length_mm) if isinstance(grade.prices, dict) else grade.prices
    if grade.price_per_m3 is None:
        return (price or 0) * length_mm / 1e3
    return (price or 0) * length_mm * (section_mm2 or 0) / 1e9


def uncut_value(rules: Rules, grade: Grade, length_mm: float, section_mm2: float | None) -> float:
    """Return the value of a whole piece. Where only stock lengths are sold, it counts as the best that it covers."""
    lengths = rules.cut.lengths_mm if rules.cut else grade.prices if isinstance(grade.prices, dict) else [length_mm]
    values = [value_of(grade, each, section_mm2) for each in lengths if each <= length_mm]
    return round(max(values, default=0.0), VALUE_DECIMALS)
