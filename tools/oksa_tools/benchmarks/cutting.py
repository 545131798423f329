"""How long it takes to cut a board with four faces."""

from functools import partial
from statistics import median
from typing import Any

import msgspec
import numpy as np

from oksa_fastpath.geometry.mounting import AROUND, EDGES
from oksa_fastpath.grading import Grading, Rules, cut, grade
from oksa_fastpath.grading.explanation import explain
from oksa_fastpath.result import MISSING, Defect, Face
from oksa_tools.benchmarks.timing import side_by_side
from oksa_tools.tables import Row

_BOARDS = 20
_CLASSES = {"live_knot": 0.5, "dead_knot": 0.33, "resin": 0.1, "crack": 0.05, MISSING: 0.02}  # with their shares
_SAWS = {  # ten stock lengths in mm, and the most parts
    "trimming": (range(1800, 4800, 300), 1),
    "cross-cutting": (range(300, 3300, 300), 12),
}


def cutting_rows() -> list[Row]:
    """Time `cut` on boards of 4.8 m with 250 defects, and on ones of ten times that, in ms."""
    return [_row(saw, scale) for scale in (1, 10) for saw in _SAWS]


def _row(saw: str, scale: int) -> Row:
    grading = Grading(rules=_standard(*_SAWS[saw]))
    boards = [_board(seed, 4800 * scale, 250 * scale) for seed in range(_BOARDS)]
    results = [grade(grading, board, "") for board in boards]
    jobs = {str(n): partial(cut, grading, boards[n], results[n]) for n in range(_BOARDS)}
    times = side_by_side(jobs).values()
    explaining = side_by_side({str(n): partial(explain, grading.rules, boards[n]) for n in range(3)}, runs=3).values()
    return {
        "saw": saw,
        "defects": 250 * scale,
        "parts": float(np.mean([len(result.parts) for result in results])),
        "median board": median(times),
        "slowest board": max(times),
        "explaining": median(explaining),
    }


def _standard(lengths_mm: range, max_parts: int) -> Rules:
    """Make five priced grades of 12 limits each, with every kind of limit among them."""
    names, knots = "ABCDE", ["live_knot", "dead_knot"]

    def row(classes: list[str], measure: str, figures: list[Any], **keys: Any) -> dict[str, Any]:
        return {"classes": classes, "measure": measure, "max": dict(zip(names, figures, strict=True)), **keys}

    def shares(basis: str, *percents: int) -> list[str]:
        return [f"{percent}% of {basis}" for percent in percents]

    rows = [
        row(knots[:1], "largest_size", shares("width", 15, 18, 21, 25, 40), faces=["worst"]),
        row(knots[1:], "largest_size", shares("width", 10, 14, 18, 22, 40), faces=["best"]),
        row(knots, "largest_width", shares("thickness", 50, 60, 70, 80, 100), faces=["edges"]),
        row(knots, "count", [6, 10, 14, 18, 30], over_mm=10, window_mm=1000, faces=["best"]),
        row(knots, "count", [25, 35, 45, 55, 80], window_mm=1000),
        row(knots, "sum_width", shares("width", 40, 55, 70, 85, 150), window_mm="width", faces=["worst"]),
        row(knots, "cluster", [2, 3, 4, 5, 8], within_mm=20),
        row(knots, "count", [0, 1, 2, 4, 8], joined="arris"),
        row(["resin"], "sum_area", [f"{share}% of area" for share in (0.1, 0.2, 0.4, 0.8, 2)]),
        row(["crack"], "sum_length", shares("length", 0, 5, 10, 15, 30), per_face=True),
        row(["crack"], "largest_length", [0, 20, 50, 100, 300], zone="ends", zone_mm=100),
        row([MISSING], "largest_width", [0, 4, 8, 12, 20], zone="edges", zone_mm=5),
    ]
    grades = [{"name": name, "accept": True, "price_per_m": 5 - 0.8 * rank} for rank, name in enumerate(names)]
    tables = {
        "version": 2,
        "knot_classes": knots,
        "grade": [*grades, {"name": "reject", "accept": False}],
        "limit": rows,
        "cut": {"lengths_mm": list(lengths_mm), "kerf_mm": 5, "max_parts": max_parts},
    }
    return msgspec.convert(tables, Rules)


def _board(seed: int, length_mm: float, defects: int) -> list[Face]:
    """Make a board of 150 x 50 mm, with its defects spread evenly over its surface."""
    random = np.random.default_rng(seed)
    widths = [50.0 if side in EDGES else 150.0 for side in AROUND]

    def defect(face_width: float) -> Defect:
        name = str(random.choice(list(_CLASSES), p=list(_CLASSES.values())))
        width = length = min(float(random.lognormal(2.4, 0.45)), face_width)
        if not name.endswith("knot"):
            width, length = width / 2, length * (2 if name == "resin" else 8)
        x = 0 if name == MISSING else random.uniform(0, face_width - width)
        box = x, random.uniform(0, length_mm - length), width, length
        return Defect(class_name=name, bbox=(0, 0, 1, 1), bbox_mm=box, area_mm2=0.7 * width * length, node=0)

    counts = random.multinomial(defects, np.divide(widths, sum(widths)))
    return [
        Face(defects=[defect(width) for _ in range(count)], width_mm=width, length_mm=length_mm, side=side)
        for side, width, count in zip(AROUND, widths, counts, strict=True)
    ]
