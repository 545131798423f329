"""The latest pieces that the running recipe number inspected whole."""

from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.records.record import Query, Record
from oksa_fastpath.result import Face

RECENT_PIECES = 500


def whole_faces(record: Record) -> list[Face]:
    """Return a piece's faces if every one was inspected, and otherwise none. A forced grade does not matter."""
    faces = [face for face in record.faces if face and face.fault is None]
    return faces if len(faces) == len(record.faces) else []


def recipe_number(context: ControlContext, revision: str) -> int:
    """Return the recipe number that last ran a revision, or the running number if the history lacks it."""
    return (context.revisions.history.last(revision=revision) or context.revisions.active()).number


def recent_pieces(context: ControlContext, with_images: bool = False) -> list[Record]:
    """Return those of the last RECENT_PIECES that the running recipe number inspected whole, the newest first."""
    records = context.records.pieces(Query(count=RECENT_PIECES, with_images=with_images))
    number = context.revisions.active().number
    revisions = {record.result.revision for record in records}
    own = {revision for revision in revisions if recipe_number(context, revision) == number}
    return [record for record in records if record.result.revision in own and whole_faces(record)]
