"""Pieces whose defects are known, graded again under the rules that are being edited."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from msgspec import structs

from oksa_daemon.parts import find_renames
from oksa_daemon.parts.renames import painted_renames, renamed_grading
from oksa_daemon.records.record import Query, Record
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.result import Face, Result
from oksa_tools.remote import StationClient
from oksa_tools.remote.source import WHOLE_RECORDS
from oksa_tools.studio.library import Library
from oksa_tools.studio.station_link import piece_key, piece_number


@dataclass(frozen=True)
class KnownPiece:
    """A piece's faces, with today's class names, and the result that a new one is compared with."""

    key: str  # of its first face that has an image
    name: str
    faces: list[Face]
    before: Result

    def regraded(self, grading: Grading) -> Result:
        """Grade and cut it again."""
        return grade(grading, self.faces, "")


def held_pieces(library: Library, inspector: Inspector, saved: Recipe) -> Iterator[KnownPiece]:
    """Yield the held pieces as the painting finds them, each with its result under the saved rules."""
    grading = renamed_grading(saved.grading, find_renames(saved, inspector.recipe))
    for _, board in sorted(library.held.items()):
        if board is next(face for face in board.piece or [board] if not face.fault):
            faces = board.faces(inspector)
            yield KnownPiece(board.key, board.piece_name or board.name, faces, grade(grading, faces, ""))


def recent_records(client: StationClient, number: int | None) -> list[tuple[Record, Boundaries | None]]:
    """Fetch the latest graded pieces of a product, each with the classes of its revision if those are still held."""
    records = client.pieces(Query(count=WHOLE_RECORDS, product=str(number) if number else None))
    judge_of = cache(client.judge)
    return [
        (record, judge.boundaries if (judge := judge_of(record.result.revision)) else None)
        for record in records
        if record.outcome == "graded"
    ]


def recorded_piece(record: Record, then: Boundaries | None, now: Boundaries) -> KnownPiece:
    """Return a graded piece with the defects that the line found. Classes that were renamed since follow."""
    names = painted_renames(then, now) if then else {}

    def renamed(face: Face) -> Face:
        defects = [
            structs.replace(each, class_name=names.get(each.class_name, each.class_name)) for each in face.defects
        ]
        return structs.replace(face, defects=defects)

    faces = [renamed(face) if names else face for face in record.faces if face]
    return KnownPiece(piece_key(record), f"Piece {piece_number(record)}", faces, record.result)
