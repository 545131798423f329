"""Says in words what the rules ask for, and why a piece missed a grade."""

from collections.abc import Iterator

from oksa_fastpath.grading.amounts import Written, is_any
from oksa_fastpath.grading.limits import Limit
from oksa_fastpath.grading.rules import Grade, Ignore, Rules
from oksa_fastpath.result import MISSING, UNKNOWN, Cause

_MOST_DECIMALS = 6
_FACE_WORDS = {"wide": "the wide faces", "edges": "the edges", "best": "the best face", "worst": "the worst face"}


def describe_limit(limit: Limit) -> str:
    """Return what a limit measures, such as "summed area of resin in any 1000 mm"."""
    words = [limit.measure.replace("sum_", "summed ").replace("_", " ")]
    if not limit.of_piece:
        words += "of", ", ".join(limit.classes) or "defects"
    if limit.joined:
        words.append("on an arris" if limit.joined == "arris" else "that go through")
    if limit.over_mm:
        words.append(f"over {_amount(limit.over_mm)}")
    if limit.within_mm:
        words.append(f"within {_amount(limit.within_mm)}")
    if limit.window_mm:
        words.append(f"in any {_amount(limit.window_mm)}")
    if limit.zone:
        nearness = "more than" if limit.zone.startswith("between") else "less than"
        words.append(f"{nearness} {_amount(limit.zone_mm)} from the {limit.zone.removeprefix('between_')}")
    if numbers := [str(face) for face in limit.faces if isinstance(face, int)]:
        words.append(f"on face {', '.join(numbers)}")
    if names := [_FACE_WORDS.get(face, f"the {face} side") for face in limit.faces if isinstance(face, str)]:
        words.append(f"{'and' if numbers else 'on'} {' and '.join(names)}")
    if limit.per_face:
        words.append("per face")
    if limit.when:
        sizes = (limit.when.width_mm, "wide"), (limit.when.thickness_mm, "thick")
        words.append(
            "if " + " and ".join(f"{bounds[0]:g} to {bounds[1]:g} mm {how}" for bounds, how in sizes if bounds)
        )
    return " ".join(words)


def describe_cause(cause: Cause) -> str:
    """Return a result's reason, such as "not A: small knots: 31.5 mm, limit 25 mm"."""
    if cause.unknown:
        return f"not {cause.grade}: {cause.rule}: the {cause.unknown} is not known"
    decimals = 1  # and as many more as it takes to tell the value from the limit
    while decimals < _MOST_DECIMALS and round(cause.value, decimals) == round(cause.limit, decimals):
        decimals += 1
    value = f"{round(cause.value, decimals):.10g} {cause.unit}".rstrip()
    limit = f"{round(cause.limit, decimals):.10g} {cause.unit}".rstrip()
    return f"not {cause.grade}: {cause.rule}: {value}, limit {limit}"


def describe_rules(rules: Rules, classes: list[str] | None = None) -> Iterator[str]:
    """Yield the lines that say what the rules mean. Without a recipe's classes, those that they name stand for them."""
    if rules.title:
        yield rules.title
    yield from _settings(rules)
    classes = list(dict.fromkeys([*(classes or (name for name, _ in rules.named_classes())), MISSING, UNKNOWN]))
    for ignore in rules.ignore:
        yield _ignored(ignore)
        if not (ignore.below_mm or ignore.below_mm2):
            classes = [name for name in classes if name not in rules.members(ignore.classes)]
    for index, grade in enumerate(rules.written_out().grades):
        yield f"Grade {index + 1}, {grade.name}: {'accepted' if grade.accept else 'rejected'}{_price(grade)}"
        for number, limit in rules.numbered_limits(index):
            yield f"  {number:>3}  {_limit(limit)}"
        if grade.allow:
            yield f"       allowed: {', '.join(grade.allow)}"
        if index == len(rules.grades) - 1:
            yield "       all other pieces"
        elif unlisted := rules.unlisted_classes(grade, grade.limits, classes):
            yield f"       not listed, so not allowed: {', '.join(unlisted)}"


def _settings(rules: Rules) -> Iterator[str]:
    if rules.knot_classes:
        yield f"Knots, sized by their mean diameter and joined across the sides: {', '.join(rules.knot_classes)}"
    for name, sizes in ("widths", rules.nominal.widths_mm), ("thicknesses", rules.nominal.thicknesses_mm):
        if sizes:
            yield f"Nominal {name}: {_sizes(sizes)}, each within {_amount(rules.nominal.tolerance_mm)}"
    if cut := rules.cut:
        parts = f"Cut into up to {cut.max_parts} parts of" if cut.max_parts > 1 else "Trimmed to"
        kerf = f", with a kerf of {_amount(cut.kerf_mm)}" if cut.max_parts > 1 else ""
        ends = f", at least {_amount(cut.end_trim_mm)} from each end" if cut.end_trim_mm else ""
        yield f"{parts} {_sizes(cut.lengths_mm)}{kerf}{ends}"


def _ignored(ignore: Ignore) -> str:
    classes = ", ".join(ignore.classes) or f"all but {MISSING} and {UNKNOWN}"
    sizes = [f"{size:g} {unit}" for size, unit in ((ignore.below_mm, "mm"), (ignore.below_mm2, "mm2")) if size]
    below = f" below {' and '.join(sizes)}" if sizes else ""
    return f"Ignored: {classes}{below}"


def _price(grade: Grade) -> str:
    unit = "m" if grade.price_per_m3 is None else "m3"
    if isinstance(grade.prices, dict):
        return f", per {unit} " + ", ".join(f"{price:g} at {length:g} mm" for length, price in grade.prices.items())
    return "" if grade.prices is None else f", {grade.prices:g} per {unit}"


def _limit(limit: Limit) -> str:
    bounds = [
        f"{words} {_amount(bound, limit.unit)}"
        for words, bound in (("at least", limit.min), ("at most", limit.max))
        if bound is not None and not is_any(bound)
    ]
    remarks = [remark for remark in (limit.name, "" if limit.hard else "soft") if remark]
    in_brackets = f" ({'; '.join(remarks)})" if remarks else ""
    return f"{describe_limit(limit)}: {' and '.join(bounds) or 'any'}{in_brackets}"


def _sizes(sizes: tuple[float, ...]) -> str:
    return f"{', '.join(f'{size:g}' for size in sizes)} mm"


def _amount(written: Written | None, unit: str = "mm") -> str:
    return written if isinstance(written, str) else f"{written:g} {unit}".rstrip()
