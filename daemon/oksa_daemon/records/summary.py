"""A period's totals. SQLite counts them on the station, so that only the totals travel."""

import sqlite3
from collections import Counter
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

STEPS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400)  # seconds
MAX_BARS = 100
MAX_LISTED = 50


class Period(Struct, frozen=True):
    """A span of Unix seconds that includes `since` and leaves out `until`. None leaves that end open."""

    since: float | None = None
    until: float | None = None
    utc_offset: Annotated[int, Meta(ge=-86400, le=86400)] = 0  # seconds: the timeline's days start at local midnight


class PieceCounts(Struct):
    """The number of pieces that were accepted, rejected and not inspected."""

    accepted: int = 0
    rejected: int = 0
    uninspected: int = 0

    @property
    def pieces(self) -> int:
        """The number of all three together."""
        return self.accepted + self.rejected + self.uninspected

    def add(self, grade_number: int, accept: bool, count: int) -> None:
        """Add `count` pieces with this result."""
        if grade_number == 0:
            self.uninspected += count
        elif accept:
            self.accepted += count
        else:
            self.rejected += count


class Summary(Struct, kw_only=True):
    """What a report shows of a period. Times are Unix seconds. Forced results count only in `forced`."""

    first: float | None
    last: float | None
    total: PieceCounts
    forced: int
    unrecorded: int  # gaps in the piece numbers
    mean_latency_ms: float | None
    max_latency_ms: float | None
    step: int  # seconds
    timeline: dict[int, PieceCounts]  # by the start of each step
    grades: list[tuple[str, bool, int]]  # name, accept, pieces; the best first
    downgrades: list[tuple[str, str, int]]  # rule, the grade given, pieces; the commonest first
    uninspected: list[tuple[str, str, int]]  # outcome, a reason given, pieces
    defects: list[tuple[str, int, int]]  # class, defects, pieces
    revisions: list[tuple[str, float, PieceCounts]]  # revision, its first piece's time; the latest
    alarms: list[tuple[float, str, bool, str]]  # time, name, raised or cleared, text; the latest


class _Group(NamedTuple):
    """The pieces of one step that agree in the first seven fields."""

    start: int
    revision: str
    grade_number: int
    grade: str
    accept: bool
    rule: str | None
    outcome: str
    pieces: int
    first: float
    reason: str  # of one of them


class _Boot(NamedTuple):
    unrecorded: int
    timed: int  # pieces that have a latency
    total_ms: float
    max_ms: float


def summarise(database: sqlite3.Connection, period: Period) -> Summary:
    """Count a period's pieces in the records' database. The timeline gets the shortest step that fits MAX_BARS."""
    since = -float("inf") if period.since is None else period.since
    until = float("inf") if period.until is None else period.until

    def select(what: str, rest: str = "", table: str = "pieces") -> list[Any]:
        statement = f"SELECT {what} FROM {table} WHERE time >= ? AND time < ? {rest}"
        return [tuple(row) for row in database.execute(statement, (since, until))]

    [(first,)] = select("min(time)")  # asked apart, each is one look-up in the index
    [(last,)] = select("max(time)")
    seconds = (last or 0) - (first or 0)
    step = next((step for step in STEPS if seconds / step < MAX_BARS), STEPS[-1])
    start = f"CAST((time + {period.utc_offset}) / {step} AS INTEGER) * {step} - {period.utc_offset}"
    of_group = f"{start}, revision, grade_number, grade, accept, rule, outcome, count(*), min(time), min(reason)"
    groups = [_Group(*row) for row in select(of_group, "GROUP BY 1, 2, 3, 4, 5, 6, 7")]
    of_boot = "max(piece) - min(piece) + 1 - count(*), count(latency_ms), total(latency_ms), max(latency_ms)"
    boots = [_Boot(*row) for row in select(of_boot, "GROUP BY +boot")]
    timed = sum(boot.timed for boot in boots)
    alarms = select("time, name, raised, text", f"ORDER BY time DESC LIMIT {MAX_LISTED}", "alarms")
    summary = Summary(
        first=first,
        last=last,
        total=PieceCounts(),
        forced=sum(group.pieces for group in groups if group.outcome == "forced"),
        unrecorded=sum(max(0, boot.unrecorded) for boot in boots),
        mean_latency_ms=sum(boot.total_ms for boot in boots) / timed if timed else None,
        max_latency_ms=max((boot.max_ms for boot in boots if boot.timed), default=None),
        step=step,
        timeline={},
        grades=[],
        downgrades=[],
        uninspected=[],
        defects=select(
            "key, sum(value), count(*)",
            "AND outcome = 'graded' GROUP BY 1 ORDER BY 2 DESC",
            "pieces, json_each(defects)",
        ),
        revisions=[],
        alarms=[(time, name, bool(raised), text) for time, name, raised, text in alarms],
    )
    _add_groups(summary, [group for group in groups if group.outcome != "forced"])
    return summary


def _add_groups(summary: Summary, groups: list[_Group]) -> None:
    grades, downgrades, outcomes = Counter[Any](), Counter[Any](), Counter[str]()
    reasons: dict[str, str] = {}
    revisions: dict[str, tuple[str, float, PieceCounts]] = {}
    for group in sorted(groups, key=lambda group: group.first):
        _, _, of_revision = revisions.setdefault(group.revision, (group.revision, group.first, PieceCounts()))
        for counts in summary.total, summary.timeline.setdefault(group.start, PieceCounts()), of_revision:
            counts.add(group.grade_number, group.accept, group.pieces)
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
