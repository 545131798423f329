"""Cuts a piece into the parts of the highest total value."""

import math
from functools import lru_cache

import numpy as np
from msgspec import structs

from oksa_fastpath.grading import layout
from oksa_fastpath.grading.amounts import ROUNDING
from oksa_fastpath.grading.evaluator import RuleEvaluator
from oksa_fastpath.grading.optimiser import CHOICE, PRODUCT, choose_parts
from oksa_fastpath.grading.prices import VALUE_DECIMALS, value_of
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.grading.stock import MAX_CUT_MM, Cut
from oksa_fastpath.result import Part


def best_parts(evaluator: RuleEvaluator, lifted: np.ndarray | None = None) -> list[Part]:
    """Return the parts from the leading end. `lifted` is a mask of the checks that are to be left out."""
    cut, length = evaluator.rules.cut, evaluator.tables.size.seen_length
    if cut is None or length is None:
        return []
    active = can_bind(evaluator) if lifted is None else can_bind(evaluator) & ~lifted
    return _search(evaluator, cut, active, math.ceil(cut.end_trim_mm), min(length - cut.end_trim_mm, MAX_CUT_MM))


def regrade_part(evaluator: RuleEvaluator, part: Part) -> Part:
    """Return the same stretch as it would be sold from this piece, whose rules have its length in `[cut]`.

    If no grade with a price holds, it gets the last grade and no value.
    """
    rules = evaluator.rules
    assert rules.cut
    length = min(rules.cut.lengths_mm, key=lambda each: abs(part.end_mm - part.start_mm - each))
    start, saw = round(part.start_mm), Cut(lengths_mm=(length,))
    sold = _search(evaluator, saw, can_bind(evaluator), start, start + length + ROUNDING)
    return sold[0] if sold else structs.replace(part, grade=rules.grades[-1].name, value=0.0)


def _search(evaluator: RuleEvaluator, cut: Cut, active: np.ndarray, origin: int, end_mm: float) -> list[Part]:
    """Return the best parts between `origin` and `end_mm`, under the active checks."""
    rules, tables, listed = evaluator.rules, evaluator.tables, evaluator.tables.checklist
    by_volume = any(grade.price_per_m3 for grade in rules.grades)
    products = _products(rules, cut.lengths_mm, tables.section_mm2 if by_volume else None)
    places, kerf_mm = max(math.floor(end_mm), 0) + 2, cut.kerf_mm or 0.0
    choices = np.zeros(cut.max_parts, CHOICE)
    count = choose_parts(
        *(listed.table, listed.on_class, listed.on_face, active),
        *(tables.defects, tables.faces, tables.piece, tables.picked),
        *(products, float(end_mm), kerf_mm, origin),
        np.zeros((places, 2)),
        np.zeros(places // 64 + 1, np.int64),
        np.zeros((3, places), np.uint8),
        np.full((len(cut.lengths_mm), places), layout.NONE, np.int16),
        np.zeros((cut.max_parts + 1 if cut.max_parts > 1 else 0, places)),
        choices,
    )
    chosen = products[choices["product"][:count]].tolist()
    pitches = [math.ceil(length + kerf_mm) for _, length, _, _ in chosen]
    starts = _clear_of_defects(choices[:count].tolist(), pitches, origin)
    return [
        Part(
            start_mm=float(start),
            end_mm=round(start + length, 3),
            grade=rules.grades[grade].name,
            value=round(value, VALUE_DECIMALS),
        )
        for start, (value, length, grade, _) in zip(starts, chosen, strict=True)
    ]


def total_value(parts: list[Part]) -> float:
    """Return the sum of the parts' values."""
    return round(math.fsum(part.value for part in parts), VALUE_DECIMALS)


def can_bind(evaluator: RuleEvaluator) -> np.ndarray:
    """Return a mask of the checks that some part of the piece might break."""
    return evaluator.is_broken | evaluator.tables.checklist.tightens


@lru_cache(maxsize=64)
def _products(rules: Rules, lengths_mm: tuple[float, ...], section_mm2: float | None) -> np.ndarray:
    """Return a PRODUCT for each grade and length with a price. The most valuable is first, then the best grade."""
    products = [
        (value, length, index, stock)
        for index, grade in enumerate(rules.grades)
        for stock, length in enumerate(lengths_mm)
        if (value := value_of(grade, length, section_mm2))
    ]
    return np.array(sorted(products, key=lambda product: -product[0]), PRODUCT)


def _clear_of_defects(choices: list[tuple[int, int, int, int]], pitches: list[int], origin: int) -> list[int]:
    """Return the parts' starts, with any slack shared out so that a saw that is slightly off costs no grade.

    Each part goes halfway between its earliest and its latest start. Those that nothing keeps from the leading end stay
    there, which saves a cut.
    """
    starts, room = [], math.inf
    for (_, start, _, latest), pitch in zip(choices[::-1], pitches[::-1], strict=True):
        room = min(latest, room - pitch)
        starts.append((start + int(room)) // 2)
    starts.reverse()
    for number, (_, start, earliest, _) in enumerate(choices):
        if earliest > origin:
            break
        starts[number] = start
    return starts
