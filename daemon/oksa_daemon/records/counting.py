"""Counts a scope's pieces. SQLite does it on the station, so that only the totals travel."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oksa_daemon.records.record import Scope
from oksa_daemon.records.summary import (
    MAX_LISTED,
    MAX_ORDERS,
    OrderTally,
    PartTally,
    PieceCounts,
    ProductTally,
    Summary,
    Tally,
)
from oksa_daemon.records.where import within

STEPS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400)  # seconds
MAX_BARS = 100
_SUMS = "total(length_mm) / 1e3, total(length_mm * width_mm) / 1e6, total(volume_m3), total(value)"
_COUNTS = "sum(grade_number > 0 AND accept), sum(grade_number > 0 AND NOT accept), sum(grade_number = 0)"

# From the first and the last position, to the boot, the piece and the operator's word for each piece that was overruled
Overruled = Callable[[tuple[int, int], tuple[int, int]], Sequence[tuple[int, int, str]]]


class _Group(NamedTuple):
    """The pieces of one step that agree in the first nine fields."""

    start: int
    recipe_number: int | None
    recipe_name: str | None
    revision: str
    grade_number: int
    grade: str
    accept: bool
    rule: str | None
    outcome: str
    pieces: int
    with_volume: int
    on_web: int
    first: float
    reason: str  # of one of them
    sums: tuple[float, ...]  # the arguments of `Tally.add_sums`


class _Boot(NamedTuple):
    boot: int
    first_piece: int
    last_piece: int
    timed: int  # pieces that have a latency
    total_ms: float
    max_ms: float


class _Queries:
    """Runs the queries of one scope."""

    def __init__(self, database: sqlite3.Connection, scope: Scope) -> None:
        self._database, self._where = database, within(scope)

    def select(self, what: str, rest: str = "", tables: str = "pieces", **values: Any) -> list[Any]:
        statement = f"SELECT {what} FROM {tables} WHERE {self._where.test} {rest}"
        return [tuple(row) for row in self._database.execute(statement, self._where.values | values)]

    def groups(self, step: int, utc_offset: int) -> list[_Group]:
        start = f"CAST((time + {utc_offset}) / {step} AS INTEGER) * {step} - {utc_offset}"
        alike = f"{start}, recipe_number, recipe_name, revision, grade_number, grade, accept, rule, outcome"
        counted = f"count(*), count(volume_m3), count(running_m), min(time), min(reason), {_SUMS}"
        rows = self.select(f"{alike}, {counted}", "GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9 ORDER BY min(time)")
        return [_Group._make((*row[:-4], row[-4:])) for row in rows]

    def boots(self) -> list[_Boot]:
        of_boot = "boot, min(piece), max(piece), count(latency_ms), total(latency_ms), max(latency_ms)"
        return [_Boot(*row) for row in self.select(of_boot, "GROUP BY +boot ORDER BY 1")]

    def unrecorded(self, boot: _Boot) -> int:
        statement = "SELECT count(*) FROM pieces WHERE boot = ? AND piece BETWEEN ? AND ?"
        recorded = self._database.execute(statement, boot[:3]).fetchone()[0]
        return max(0, boot.last_piece - boot.first_piece + 1 - recorded)

    def orders(self) -> list[OrderTally]:
        rows = self.select(
            f"order_name, recipe_number, recipe_name, min(time), max(time), {_COUNTS}, {_SUMS}",
            f"AND outcome != 'forced' GROUP BY +order_name, 2, 3 ORDER BY min(id) DESC LIMIT {MAX_ORDERS}",
        )
        return [
            OrderTally(order=order, recipe_number=number, recipe_name=name, first=first, last=last, total=Tally(*sums))
            for order, number, name, first, last, *sums in reversed(rows)
        ]

    def parts(self) -> list[tuple[int | None, str | None, PartTally]]:
        rows = self.select(
            "recipe_number, recipe_name, parts.grade, round(end_mm - start_mm, 3), count(*), total(parts.value)",
            "GROUP BY 1, 2, 3, 4",
            "pieces CROSS JOIN parts USING (id)",
        )
        return [(number, name, PartTally(*counted)) for number, name, *counted in rows]

    def overrules(self, overruled: Sequence[tuple[int, int, str]]) -> list[Any]:
        """Return the order, the recipe's number and name, the grade and the operator's word, with their count."""
        return self.select(
            "order_name, recipe_number, recipe_name, grade, json_extract(said.value, '$[2]'), count(*)",
            "AND outcome != 'forced' GROUP BY 1, 2, 3, 4, 5",
            """json_each(:overruled) AS said CROSS JOIN pieces INDEXED BY pieces_by_number
               ON boot = json_extract(said.value, '$[0]') AND piece = json_extract(said.value, '$[1]')""",
            overruled=json.dumps(overruled),
        )

    def alarms(self, since: float, until: float) -> list[tuple[float, str, bool, str]]:
        statement = (
            "SELECT time, name, raised, text FROM alarms WHERE time >= ? AND time < ? ORDER BY time DESC LIMIT ?"
        )
        rows = self._database.execute(statement, (since, until, MAX_LISTED))
        return [(time, name, bool(raised), text) for time, name, raised, text in rows]


def summarise(database: sqlite3.Connection, scope: Scope, utc_offset: int, overruled: Overruled) -> Summary:
    """Count a scope's pieces in the records' database.

    The timeline gets the shortest step that fits MAX_BARS. Its days start at midnight `utc_offset` seconds from UTC.
    """
    queries = _Queries(database, scope)
    [(first,)] = queries.select("min(time)")  # asked apart, each is one look-up in the index
    [(last,)] = queries.select("max(time)")
    seconds = (last or 0) - (first or 0)
    step = next((step for step in STEPS if seconds / step < MAX_BARS), STEPS[-1])
    groups, boots = queries.groups(step, utc_offset), queries.boots()
    timed = sum(boot.timed for boot in boots)
    if scope.order is None and scope.product is None:
        alarms_since, alarms_until = scope.since or 0, float("inf") if scope.until is None else scope.until
    else:
        alarms_since, alarms_until = first or 0, last or 0
    summary = Summary(
        first=first,
        last=last,
        total=Tally(),
        forced=sum(group.pieces for group in groups if group.outcome == "forced"),
        unrecorded=sum(map(queries.unrecorded, boots)),
        on_web=any(group.on_web for group in groups),
        mean_latency_ms=sum(boot.total_ms for boot in boots) / timed if timed else None,
        max_latency_ms=max((boot.max_ms for boot in boots if boot.timed), default=None),
        step=step,
        timeline={},
        products=[],
        orders=queries.orders(),
        grades=[],
        downgrades=[],
        overrules=[],
        uninspected=[],
        defects=queries.select(
            "key, sum(counts.value), count(*)",
            "AND outcome = 'graded' GROUP BY 1 ORDER BY 2 DESC",
            "pieces, json_each(pieces.defects) AS counts",
        ),
        revisions=[],
        alarms=queries.alarms(alarms_since, alarms_until),
    )
    real = [group for group in groups if group.outcome != "forced"]
    _add_groups(summary, real)
    _add_products(summary, real, queries.parts())
    if boots:
        _add_overrules(summary, queries.overrules(overruled(boots[0][:2], (boots[-1].boot, boots[-1].last_piece))))
    return summary


def tally_order(database: sqlite3.Connection, order: str, up_to: tuple[int, int]) -> Tally:
    """Add up an order's pieces as far as a position, without their overrules."""
    rest = "AND outcome != 'forced' AND (+boot, piece) <= (:boot, :piece)"
    [sums] = _Queries(database, Scope(order=order)).select(f"{_COUNTS}, {_SUMS}", rest, boot=up_to[0], piece=up_to[1])
    return Tally() if sums[0] is None else Tally(*sums)


def _add_groups(summary: Summary, groups: list[_Group]) -> None:
    grades, downgrades, outcomes = Counter[Any](), Counter[Any](), Counter[str]()
    reasons: dict[str, str] = {}
    revisions: dict[str, tuple[str, float, PieceCounts]] = {}
    for group in groups:
        _, _, of_revision = revisions.setdefault(group.revision, (group.revision, group.first, PieceCounts()))
        for counts in summary.timeline.setdefault(group.start, PieceCounts()), of_revision:
            counts.add(group.grade_number, group.accept, group.pieces)
        _add_to(summary.total, group)
        if group.grade_number == 0:
            outcomes[group.outcome] += group.pieces
            reasons[group.outcome] = group.reason
            continue
        grades[group.grade_number, group.grade, bool(group.accept)] += group.pieces
        if group.rule:
            downgrades[group.rule, group.grade] += group.pieces
    summary.grades = [(grade, accept, count) for (_, grade, accept), count in sorted(grades.items())]
    summary.downgrades = [(rule, grade, count) for (rule, grade), count in downgrades.most_common()]
    summary.uninspected = [(outcome, reasons[outcome], count) for outcome, count in outcomes.most_common()]
    summary.revisions = list(revisions.values())[-MAX_LISTED:]


def _add_products(summary: Summary, groups: list[_Group], parts: list[tuple[Any, Any, PartTally]]) -> None:
    for product in dict.fromkeys((group.recipe_number, group.recipe_name) for group in groups):
        total, grades = Tally(), dict[tuple[str, bool], Tally]()
        own = [group for group in groups if (group.recipe_number, group.recipe_name) == product]
        for group in sorted(own, key=lambda group: group.grade_number):
            _add_to(total, group)
            if group.grade_number:
                _add_to(grades.setdefault((group.grade, bool(group.accept)), Tally()), group)
        cut = [tally for number, name, tally in parts if (number, name) == product]
        best_price = {each.grade: 0.0 for each in cut}
        for each in cut:
            best_price[each.grade] = max(best_price[each.grade], each.value / each.parts / each.length_mm)
        summary.products.append(
            ProductTally(
                recipe_number=product[0],
                recipe_name=product[1],
                total=total,
                grades=[(grade, accept, tally) for (grade, accept), tally in grades.items()],
                parts=sorted(cut, key=lambda each: (-best_price[each.grade], each.grade, each.length_mm)),
                without_volume=sum(group.pieces - group.with_volume for group in own if group.grade_number),
            )
        )


def _add_overrules(summary: Summary, rows: list[Any]) -> None:
    orders = {
        (each.order and each.order.lower(), each.recipe_number, each.recipe_name): each for each in summary.orders
    }
    products = {(each.recipe_number, each.recipe_name): each for each in summary.products}
    moves = Counter[tuple[str, str]]()
    for order, number, name, grade, said, count in rows:
        moves[grade, said] += count
        product, of_order = products[number, name], orders.get((order and order.lower(), number, name))
        of_grade = [tally for known, _, tally in product.grades if known == grade][:1]
        for tally in summary.total, product.total, *of_grade, *([of_order.total] if of_order else []):
            tally.overruled += count
    summary.overrules = [(grade, said, count) for (grade, said), count in sorted(moves.items())]
    summary.overrules.sort(key=lambda move: -move[2])


def _add_to(tally: Tally, group: _Group) -> None:
    tally.add(group.grade_number, group.accept, group.pieces)
    tally.add_sums(*group.sums)
