"""Chooses the parts of the highest total value, by dynamic programming over every start in whole mm."""

import math

import numpy as np

from oksa_fastpath.grading.layout import NONE
from oksa_fastpath.grading.starts import keep_grade
from oksa_fastpath.kernels.compiled import kernel, step

# What may be sold: a grade at a stock length. `stock` is the index of that length.
PRODUCT = np.dtype([("value", "f8"), ("length", "f8"), ("grade", "i8"), ("stock", "i8")])
# A part's start, and the first and last start around it at which it would be the same product.
CHOICE = np.dtype([(name, "i8") for name in ("product", "start", "earliest", "latest")])
_SAME_VALUE = 1 - 1e-12  # Sums of the same values in another order differ by less than this.


@kernel
def choose_parts(
    checks: np.ndarray,
    on_class: np.ndarray,
    on_face: np.ndarray,
    active: np.ndarray,
    defects: np.ndarray,
    faces: np.ndarray,
    piece: np.ndarray,
    picked: np.ndarray,
    products: np.ndarray,
    usable_mm: float,
    kerf_mm: float,
    origin: int,
    changes: np.ndarray,
    marks: np.ndarray,
    starts: np.ndarray,
    offers: np.ndarray,
    best: np.ndarray,
    choices: np.ndarray,
) -> int:
    """Write up to `len(choices)` parts from the leading end, and return their number.

    The parts lie from `origin` to `usable_mm`. `products` are sorted from the highest value.

    The work arrays have a place for each mm and two more, and hold zeros:
    `changes` and `marks` are the events, `starts` is uint8 [3, places], and `best` float64 [parts + 1, places].
    `offers` is int16 [stock lengths, places] and holds NONE. It gets the best product of each length at each start.
    """
    tables = checks, on_class, on_face, active, defects, faces, piece, picked
    for number in range(len(products)):
        product = products[number]
        offered, open_starts, last = offers[product.stock], starts[0], math.floor(usable_mm - product.length)
        if last < origin:
            continue
        span, found = range(np.uint64(origin), np.uint64(last + 1)), 0
        for start in span:
            open_starts[start] = offered[start] == NONE
        keep_grade(product.grade, product.length, tables, (changes, marks), open_starts, starts[1:], origin, last)
        for start in span:
            offered[start] = number if open_starts[start] else offered[start]
            found += open_starts[start]
        if found and len(choices) == 1:  # All products that are left are worth less.
            _take_widest_run(offered, number, choices[0])
            return 1
    if len(choices) == 1:
        return 0
    return _cross_cut(products, offers, kerf_mm, best, choices)


@step
def _take_widest_run(offered: np.ndarray, product: int, choice: np.record) -> None:
    """Choose the starts that leave the most room for error."""
    choice.product, choice.earliest, choice.latest = product, 0, -1
    run = 0
    for start in range(len(offered)):
        run = run + 1 if offered[start] == product else 0
        if run > choice.latest + 1 - choice.earliest:
            choice.start = choice.earliest = start + 1 - run
            choice.latest = start


@step
def _cross_cut(products: np.ndarray, offers: np.ndarray, kerf: float, best: np.ndarray, choices: np.ndarray) -> int:
    """Choose the fewest parts that earn the most, each as early as it can lie.

    best[k, s] = max(best[k, s + 1], max over lengths of (value at s + best[k - 1, s + length + kerf]))
    """
    places = best.shape[1]
    for parts in range(len(choices)):
        fewer, more = best[parts], best[parts + 1]
        for stock in range(len(offers)):
            offered, start = offers[stock], 0
            while start < places:  # A run of one product at a time, so that the inner loop is one of plain vectors.
                first, number = start, offered[start]
                while start < places and offered[start] == number:
                    start += 1
                if number != NONE:
                    pitch, value = math.ceil(products[number].length + kerf), products[number].value
                    own, after = more[first:start], fewer[first + pitch : start + pitch]
                    for place in range(len(after)):
                        own[place] = max(own[place], value + after[place])
                    for place in range(len(after), len(own)):  # The kerf reaches past the piece's end.
                        own[place] = max(own[place], value)
        for start in range(places - 2, -1, -1):
            more[start] = max(more[start], more[start + 1])
    parts = len(choices)
    while parts and best[parts - 1, 0] >= best[-1, 0] * _SAME_VALUE:
        parts -= 1

    start = count = 0
    while count < parts and start < places:
        wanted, advance = best[parts - count, start] * _SAME_VALUE, 1
        for stock in range(len(offers)):
            offered = offers[stock]
            if offered[start] == NONE:
                continue
            product = products[offered[start]]
            pitch = math.ceil(product.length + kerf)
            if product.value + best[parts - count - 1, min(start + pitch, places - 1)] >= wanted:
                choice = choices[count]
                choice.product, choice.start, choice.earliest, choice.latest = offered[start], start, start, start
                while choice.earliest and offered[choice.earliest - 1] == choice.product:
                    choice.earliest -= 1
                while offered[choice.latest + 1] == choice.product:
                    choice.latest += 1
                count, advance = count + 1, pitch
                break
        start += advance
    return count
