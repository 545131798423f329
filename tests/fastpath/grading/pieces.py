"""Made-up pieces and rules."""

import math

import msgspec

from oksa_fastpath.grading import Grading, Rules, default_grading
from oksa_fastpath.result import Defect, Face


def defect(name="knot", x=40, y=500, width=10, length=10, area=None):
    area = width * length if area is None else area
    return Defect(class_name=name, bbox=(0, 0, 1, 1), bbox_mm=(x, y, width, length), area_mm2=area, node=0)


def face(*defects, width=100, length=4000, **fields):
    return Face(defects=list(defects), width_mm=width, length_mm=length, **fields)


def board(thickness=40, **defects):
    """Four faces in the order left, top, right, bottom, with the defects given by side."""
    widths = {"left": thickness, "top": 100, "right": thickness, "bottom": 100}
    return [face(*defects.get(side, ()), width=width, side=side) for side, width in widths.items()]


def rules_of(**tables):
    return msgspec.convert({"version": 2} | tables, Rules, str_keys=True)


def gap(a, b):
    """Between two boxes."""
    return math.hypot(*(max(a[n] - b[n] - b[n + 2], b[n] - a[n] - a[n + 2], 0) for n in (0, 1)))


def lenient_grading():
    """The default grades, with B and C accepted and their sizes and counts soft."""
    rules = msgspec.to_builtins(default_grading().rules)
    for grade in rules["grade"][1:3]:
        grade["accept"] = True
        for limit in grade["limit"][1:]:
            limit["hard"] = False
    return Grading(rules=msgspec.convert(rules, Rules))


def grading(*limits, allow=(), **tables):
    """Two grades: `good` with these limits, and `bad`."""
    good = {"name": "good", "accept": True, "limit": list(limits), "allow": allow}
    return Grading(rules=rules_of(grade=[good, {"name": "bad", "accept": False}], **tables))
