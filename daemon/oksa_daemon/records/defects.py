"""A record's defects as flat rows: for the table `defects`, the CSV export and the result stream."""

from msgspec import Struct, field

from oksa_daemon.records.record import Record
from oksa_fastpath.result import Defect


class DefectRow(Struct, kw_only=True):
    """One defect and its place. Lengths are from the piece's leading end, and its left edge in that face's image."""

    face: int  # from 0
    side: str | None
    class_name: str = field(name="class")
    start_mm: float  # on a web, below 0 for one that began in the length before
    length_mm: float
    left_mm: float
    width_mm: float
    area_mm2: float
    confidence: float
    deciding: bool  # it broke the limit that kept the piece out of the next better grade
    running_m: float | None  # where it starts on a web


def defect_rows(record: Record) -> list[DefectRow]:
    """Return the defects of a piece's result, in its order."""
    deciding = set(record.result.cause.defects if record.result.cause else ())
    rows = []
    for index, defect in enumerate(record.result.defects):
        left, start, width, length = defect.bbox_mm
        face = record.faces[defect.face]
        rows.append(
            DefectRow(
                face=defect.face,
                side=face.side if face else None,
                class_name=defect.class_name,
                start_mm=start,
                length_mm=length,
                left_mm=left,
                width_mm=width,
                area_mm2=defect.area_mm2,
                confidence=defect.confidence,
                deciding=index in deciding,
                running_m=_running_metre(record, defect),
            )
        )
    return rows


def _running_metre(record: Record, defect: Defect) -> float | None:
    """Count by the image's rows: a defect's mm count from where the material begins, which at a coil's head differs."""
    if record.stretch_m is None or (pixel_size := record.pixel_sizes[defect.face]) is None:
        return None
    start_mm = defect.bbox_mm[1] if defect.bbox_mm[1] < 0 else defect.bbox[1] * pixel_size.along
    return round(record.stretch_m[0] + start_mm / 1000, 4)
