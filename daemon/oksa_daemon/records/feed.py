"""Results in the form that other programs get. The manual fixes it: fields may be added, and none changes."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from oksa_daemon.records.defects import DefectRow, defect_rows
from oksa_daemon.records.record import Position, Record
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Part

FEED_VERSION = 1
MAX_RESULTS = 100  # in one reply
_ENOUGH_DEFECTS = 2000  # a reply ends with the piece that brings it to so many


class FeedError(OksaError):
    """A request that will never be served, as against records that cannot be read just now."""


class FeedRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """Asks for the results that follow a position, or with None for the position of the latest."""

    version: int
    after: Position | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_RESULTS)] = MAX_RESULTS


class PublishedResult(Struct, kw_only=True):
    """One piece's result."""

    position: tuple[int, int]
    missed: int  # the pieces of this boot that came just before it and have no record
    record: int
    time: float  # Unix seconds
    plc_id: int
    order: str | None
    recipe_number: int | None
    recipe_name: str | None
    revision: str
    outcome: str
    grade: str
    grade_number: int
    accept: bool
    reason: str
    length_mm: float | None
    width_mm: float | None
    thickness_mm: float | None
    volume_m3: float | None
    value: float
    running_m: float | None
    parts: list[Part]
    defects: list[DefectRow]

    @classmethod
    def of(cls, record: Record, missed: int = 0) -> "PublishedResult":
        """Take it from a record."""
        result = record.result
        return cls(
            position=record.position,
            missed=missed,
            record=record.id,
            time=record.time,
            plc_id=record.plc_id,
            order=record.order,
            recipe_number=record.recipe_number,
            recipe_name=record.recipe_name,
            revision=result.revision,
            outcome=record.outcome,
            grade=result.grade,
            grade_number=result.grade_number,
            accept=result.accept,
            reason=result.reason,
            length_mm=result.length_mm,
            width_mm=result.width_mm,
            thickness_mm=record.thickness_mm,
            volume_m3=record.volume_m3,
            value=record.value,
            running_m=record.stretch_m[0] if record.stretch_m else None,
            parts=result.parts,
            defects=defect_rows(record),
        )


class FeedReply(Struct, kw_only=True):
    """The next results, the oldest first. The next request goes on from `position`."""

    version: int = FEED_VERSION
    position: tuple[int, int]
    results: list[PublishedResult]


class FeedRefusal(Struct, kw_only=True):
    """The reply to a request that is not served."""

    version: int = FEED_VERSION
    error: str


def reply_with(records: Iterable[Record], after: tuple[int, int]) -> FeedReply:
    """Return the reply for the records that follow `after`. It takes no more of them than make a small one."""
    reply, defects = FeedReply(position=after, results=[]), 0
    for record in records:
        boot, piece = reply.position
        missed = record.piece - 1 - (piece if boot == record.boot else 0)
        reply.results.append(PublishedResult.of(record, missed))
        reply.position = record.position
        defects += len(record.result.defects)
        if defects >= _ENOUGH_DEFECTS:
            break
    return reply
