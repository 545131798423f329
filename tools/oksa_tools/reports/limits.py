"""Ranks the grading limits by the value that lifting each would recover."""

import time
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from oksa_daemon.records.record import Query, Record, Scope
from oksa_fastpath.grading.explanation import limit_gains
from oksa_tools.remote.source import RecordSource

SECONDS_PER_PIECE = 0.01  # for each piece of the sample that was asked for; it ends early when that is used up
_PAGE = 50


class RankedLimit(Struct):
    """What lifting one limit, and no other, would have brought."""

    recipe_number: int | None
    recipe_name: str | None
    grade: str
    rule: str
    gain: float = 0.0  # in value; 0 without prices
    pieces: float = 0.0  # that would have earned more, or got a better grade


class LimitRanking(Struct, kw_only=True):
    """The limits of a scope, the dearest first. The figures are scaled up from `examined` pieces to all `graded`."""

    graded: int
    examined: int
    limits: list[RankedLimit]
    several: float  # pieces below the best grade that no one limit holds back


def rank_limits(source: RecordSource, scope: Scope, graded: int, sample: int) -> LimitRanking | None:
    """Grade up to `sample` of a scope's `graded` pieces again without each limit in turn, on this machine.

    Each piece is graded by the revision that judged it. Returns None if the station holds none of those.
    """
    judge, limits = cache(source.judge), dict[tuple, RankedLimit]()
    examined = several = 0
    deadline = None
    for record in _sampled(source, scope, sample):
        if (revision := judge(record.result.revision)) is None:
            continue
        examined += 1
        result = record.result
        if result.cause is None and result.grade_number > 1:  # the learned decision rejected it, whatever the limits
            continue
        gains = limit_gains(revision.grading.rules, [face for face in record.faces if face])
        several += result.grade_number > 1 and not gains
        for gain in gains:
            key = record.recipe_number, record.recipe_name, gain.grade, gain.rule
            limit = limits.setdefault(key, RankedLimit(*key))
            limit.gain, limit.pieces = limit.gain + gain.gain, limit.pieces + 1
        deadline = deadline or time.monotonic() + max(1, sample * SECONDS_PER_PIECE)  # once the kernels are loaded
        if time.monotonic() > deadline:
            break
    if not examined:
        return None
    graded = max(graded, examined)  # the line may have sorted more since they were counted
    scale = graded / examined
    for limit in limits.values():
        limit.gain, limit.pieces = round(limit.gain * scale, 6), limit.pieces * scale
    ranked = sorted(limits.values(), key=lambda limit: (-limit.gain, -limit.pieces, limit.grade, limit.rule))
    return LimitRanking(graded=graded, examined=examined, limits=ranked, several=several * scale)


def _sampled(source: RecordSource, scope: Scope, count: int) -> Iterator[Record]:
    ids = source.sample(scope, count)
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        records = {record.id: record for record in source.pieces(Query(count=_PAGE, ids=tuple(page)))}
        yield from (records[number] for number in page if number in records)
