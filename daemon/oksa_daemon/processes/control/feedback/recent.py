"""The latest pieces that the running recipe number inspected whole."""

from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.records.record import Query, Record
from oksa_fastpath.result import Face

RECENT_PIECES = 500


def whole_faces(record: Record) -> list[Face]:
    """None at all unless every face was inspected. A grade forced by the PLC does not matter."""
    faces = [face for face in record.faces if face and face.fault is None]
    return faces if len(faces) == len(record.faces) else []


def recipe_number(context: ControlContext, revision: str) -> int:
    """Where two numbers have had the same revision, the one that ran it last."""
    return (context.revisions.history.last(revision=revision) or context.revisions.active()).number


def recent_pieces(context: ControlContext, with_images: bool = False) -> list[Record]:
    records = context.records.pieces(Query(count=RECENT_PIECES, with_images=with_images))
    number = context.revisions.active().number
    revisions = {record.result.revision for record in records}
    own = {revision for revision in revisions if recipe_number(context, revision) == number}
    return [record for record in records if record.result.revision in own and whole_faces(record)]
