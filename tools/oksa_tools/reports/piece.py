"""All that can be told of one recorded piece, for `oksa show` and the studio."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec import structs, to_builtins

from oksa_daemon.records.feed import PublishedResult
from oksa_daemon.records.record import Query, Record
from oksa_daemon.store.feedback import Verdict
from oksa_daemon.store.repaint import Repaint
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.explanation import Explanation, explain
from oksa_tools.remote.png import decode_image
from oksa_tools.remote.source import RecordSource

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class RecalledPiece:
    """A piece's record, with what the rules that judged it say of it, and what operators said."""

    record: Record
    judge: Repaint | None  # None if the station no longer holds that revision
    why: Explanation | None  # None without a judge, and for a piece that was not graded
    verdicts: list[Verdict]
    images: "list[np.ndarray | None]"  # by face: uint8 [rows, width] or [rows, width, 3], if asked for and stored

    def readable(self) -> dict[str, Any]:
        """Return plain data: the result stream's fields, and `cause`, `learned`, `why`, `verdicts` and `images`."""
        result = self.record.result
        fields = to_builtins(PublishedResult.of(self.record))
        del fields["missed"]
        more = {"cause": result.cause, "learned": result.learned, "why": self.why, "images": self.record.images}
        verdicts = [structs.asdict(verdict) | {"overrules": verdict.overrules} for verdict in self.verdicts]
        return fields | to_builtins(more) | {"verdicts": verdicts}


def recall_piece(source: RecordSource, query: Query, with_images: bool = False) -> RecalledPiece:
    """Return the newest piece that the query picks. The explanation is worked out here, and not on the station.

    Raises OksaError if there is none.
    """
    if not (found := source.pieces(structs.replace(query, count=1))):
        named = {"the record number": query.id, "the PLC id": query.plc_id, "the order": query.order}
        wanted = " and ".join(f"{name} {value}" for name, value in named.items() if value is not None)
        raise OksaError(f"no piece{f' with {wanted}' if wanted else ''} is on record")
    record = found[0]
    judge, faces = source.judge(record.result.revision), [face for face in record.faces if face]
    why = explain(judge.grading.rules, faces) if judge and record.outcome == "graded" else None
    files = [
        source.image_file(record.id, face) if with_images and face in record.images else None
        for face in range(len(record.faces))
    ]
    images = [decode_image(png) if png else None for png in files]
    return RecalledPiece(record, judge, why, source.verdicts(record.position, record.position), images)
