"""The processor time that writing records and reporting on them takes."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from oksa_daemon.archive import Archive
from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.records.record import Record, Scope
from oksa_daemon.records.schema import database_path
from oksa_daemon.records.store import RecordStore
from oksa_fastpath.grading import default_grading, grade
from oksa_fastpath.result import Defect, Face
from oksa_tools.reports.spreadsheet import write_csv
from oksa_tools.tables import Row

_BATCH = 50  # records in one transaction
_MOST_DEFECTS = 6
_ORDER_PIECES = 2000


def time_records(count: int) -> Row:
    """Write `count` records of pieces with 0 to 6 defects, then summarise them and export them as CSV."""
    with tempfile.TemporaryDirectory() as name:
        folder, scope = Path(name), Scope()
        started = time.process_time()
        _write(folder, count)
        written = time.process_time()
        size, source = database_path(folder).stat().st_size, Archive(folder)
        summary = source.summary(scope)
        summarised = time.process_time()
        write_csv(source, scope, summary, folder / "pieces.csv")
        exported = time.process_time()
    return {
        "pieces": count,
        "bytes a piece": size // count,
        "writing, us a piece": 1e6 * (written - started) / count,
        "report, s": summarised - written,
        "CSV, s": exported - summarised,
    }


def _write(folder: Path, count: int) -> None:
    faces = [_face(defects) for defects in range(_MOST_DEFECTS + 1)]
    results = [grade(default_grading(), [face], "0" * 16) for face in faces]

    def record(piece: int) -> Record:
        kind = piece % len(faces)
        return Record(
            time=1e9 + piece,
            boot=1,
            piece=piece,
            plc_id=0,
            outcome="graded",
            latency_ms=2.0,
            result=results[kind],
            faces=[faces[kind]],
            pixel_sizes=[None],
            order=f"order {piece // _ORDER_PIECES}",
            recipe_number=1,
            recipe_name="pine",
            nominal_thickness_mm=50,
        )

    with closing(RecordStore(folder, RecordsSettings())) as store:
        for start in range(0, count, _BATCH):
            store.add([record(piece) for piece in range(start, start + _BATCH)])


def _face(defects: int) -> Face:
    return Face(defects=[_defect(number) for number in range(defects)], width_mm=150, length_mm=3000)


def _defect(number: int) -> Defect:
    box = 5, 90 * number, 13 * number + 5, 9
    return Defect(
        class_name=f"class {number % 3}", bbox=box, bbox_mm=box, area_mm2=40, node=number, descriptors=bytes(228)
    )
