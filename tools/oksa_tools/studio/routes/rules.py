"""Routes of the rules editor: the rules as a table, and what they make of the open or the recent pieces."""

from collections import Counter
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from oksa_fastpath.grading import Rules, format_rules
from oksa_fastpath.grading.faces import unseen_by
from oksa_fastpath.grading.limits import FaceName, LimitRow, Measure
from oksa_fastpath.grading.wording import describe_limit
from oksa_fastpath.result import NOT_INSPECTED, Result
from oksa_tools.studio.regrading import held_pieces, recent_records, recorded_piece
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.routes.boards import grading_of
from oksa_tools.studio.routes.line import describe_result
from oksa_tools.studio.rule_table import TableRow, document_of, limit_rows, priced_lengths
from oksa_tools.studio.workbench import Workbench

api = Api()


class OutcomesRequest(Struct):
    """Names the pieces: the held ones of the open folder, or the station's latest. `fresh` fetches those anew."""

    source: Literal["folder", "line"]
    fresh: bool = False


@api.get("rules")
def table(workbench: Workbench) -> JsonObject:
    """Return the rules as a table, and as the text of a rules file."""
    recipe = workbench.painting.recipe
    rules, classes = recipe.grading.rules, recipe.boundaries.defect_classes
    document, written_out = document_of(rules), rules.written_out()
    lengths: list[float | None] = [*priced_lengths(rules)] or [None]
    return {
        "text": format_rules(rules),
        "grades": [
            {
                "grade": grade.name,
                "accept": grade.accept,
                "unit": "m³" if grade.price_per_m3 is not None else grade.prices is not None and "m",
                "unlisted": rules.unlisted_classes(grade, grade.limits, classes),
            }
            for grade in written_out.grades
        ],
        "limits": [_describe_row(row, rules) for row in limit_rows(document)],
        "prices": [
            {
                "length": length,
                "cells": [
                    each.prices.get(length or 0) if isinstance(each.prices, dict) else each.prices
                    for each in rules.grades
                ],
            }
            for length in lengths
        ],
        "cut": document.get("cut", {}),
        "choices": {"classes": [*rules.groups, *classes], "measures": get_args(Measure), "faces": get_args(FaceName)},
    }


@api.get("rules/outcomes")
def outcomes(workbench: Workbench, request: OutcomesRequest) -> JsonObject:
    """Grade pieces by the edited rules, and compare that with the saved rules, or with what the line gave."""
    painting, inspector, version = workbench.snapshot()
    recipe = painting.recipe
    if request.source == "line":
        link = workbench.station
        if request.fresh or link.graded is None:
            link.graded = recent_records(link.client, link.number)
        pieces = [recorded_piece(*each, recipe.boundaries) for each in link.graded]
    else:
        pieces = list(held_pieces(workbench.images, inspector, workbench.saved or recipe))
    grading = grading_of(workbench, recipe, request.source == "line")
    pairs = [(piece.before, piece.regraded(grading)) for piece in pieces]
    before, after = (Counter(pair[side].grade for pair in pairs) for side in (0, 1))
    accepts = {result.grade: result.accept for pair in pairs for result in pair}
    accepts = {each.name: each.accept for each in grading.rules.grades} | {
        name: accepts[name] for name in sorted(accepts.keys() - grading.grade_names, key=NOT_INSPECTED.__eq__)
    }
    sides = {tuple(face.side for face in piece.faces) for piece in pieces}
    return {
        "version": version,
        "unseen": next(filter(None, (unseen_by(grading.rules, each) for each in sides)), None),
        "scaled": all(face.scaled for piece in pieces for face in piece.faces),
        "grades": [
            {"grade": name, "accept": accept, "before": before[name], "after": after[name]}
            for name, accept in accepts.items()
        ],
        "value": {"before": sum(pair[0].value for pair in pairs), "after": sum(pair[1].value for pair in pairs)},
        "pieces": [
            {"key": piece.key, "name": piece.name, "before": _outcome(was), "after": _outcome(now)}
            for piece, (was, now) in zip(pieces, pairs, strict=True)
        ],
    }


def _describe_row(row: TableRow, rules: Rules) -> JsonObject:
    limit = msgspec.convert(row.tables[0], LimitRow)
    return {
        "key": row.key,
        "bound": row.bound,
        "words": describe_limit(limit),
        "unit": limit.unit.replace("mm2", "mm²"),
        "definition": row.definition,
        "cells": [row.cell(grade.name) for grade in rules.grades[:-1]],
    }


def _outcome(result: Result) -> JsonObject:
    return describe_result(result) | {"value": result.value}
