import numpy as np

from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import FaceReport, Sorted
from oksa_daemon.records.record import Record
from oksa_fastpath.grading import grade
from oksa_fastpath.result import Defect, Face, PixelSize, Result
from tests.fastpath.grading.pieces import lenient_grading

START = 1_800_000_000


def face_with(*sizes_mm, name="knot"):
    defects = [
        Defect(class_name=name, bbox=(1, 2, 3, 4), bbox_mm=(5, 50 * n, size, size), area_mm2=size**2, node=n)
        for n, size in enumerate(sizes_mm)
    ]
    return Face(defects=defects, width_mm=150, length_mm=3000)


def record_of(piece, *sizes_mm, name="knot", cameras=1, **fields):
    """No defect is A, up to 25 mm is B, up to 60 mm is C, and more is rejected."""
    seen = [face_with(*sizes_mm, name=name)] * cameras
    usual = {
        "time": START + piece,
        "boot": 1,
        "plc_id": piece % 100,
        "outcome": "graded",
        "latency_ms": 2.0,
        "result": grade(lenient_grading(), seen, "0" * 16),
        "faces": seen,
        "pixel_sizes": [PixelSize(1, 1)] * cameras,
    }
    return Record(piece=piece, **usual | fields)


def late(piece):
    result = Result.not_inspected("too late", "0" * 16)
    return record_of(piece, outcome="late", result=result, faces=[None], latency_ms=None)


def sorted_piece(*sizes_mm, nodes=(0, 1, 2, 3), brightness=150.0, unknown=0.0, name="knot", reason=Reason.GRADED):
    record = record_of(1, *sizes_mm, name=name)
    report = FaceReport(record.faces[0], "w", (1, len(nodes)), np.int16(nodes).tobytes(), brightness, unknown)
    return Sorted(1, 1, 1, START, 0.002, reason, record.result, [report])
