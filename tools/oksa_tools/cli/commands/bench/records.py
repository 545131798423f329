from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()

BATCH = 50


@app.command()
def records(
    pieces: Annotated[int, typer.Option(min=BATCH * 10, help="Also run with a tenth of them.")] = 1_000_000,
    as_json: JsonOption = False,
) -> None:
    """Writing records of pieces with 0 to 6 defects, and reporting on them all. The times are the processor's."""
    import tempfile
    import time
    from collections.abc import Callable
    from contextlib import closing
    from pathlib import Path

    from oksa_daemon.config.records import RecordsSettings
    from oksa_daemon.records.reader import Records
    from oksa_daemon.records.record import Record
    from oksa_daemon.records.schema import database_path
    from oksa_daemon.records.store import RecordStore
    from oksa_daemon.records.summary import Period
    from oksa_fastpath.grading import default_grading, grade
    from oksa_fastpath.result import Defect, Face
    from oksa_tools.reports.spreadsheet import write_csv

    def defect(n: int) -> Defect:
        box = 5, 90 * n, 13 * n + 5, 9
        return Defect(class_name=f"class {n % 3}", bbox=box, bbox_mm=box, area_mm2=40, node=n, descriptors=bytes(228))

    faces = [Face(defects=[defect(n) for n in range(count)], width_mm=150, length_mm=3000) for count in range(7)]
    kinds = [{"result": grade(default_grading(), [face], "0" * 16), "faces": [face]} for face in faces]
    usual = {"boot": 1, "plc_id": 0, "outcome": "graded", "latency_ms": 2.0, "pixel_sizes": [None]}

    def fill(folder: Path, count: int) -> None:
        with closing(RecordStore(folder, RecordsSettings())) as store:
            for start in range(0, count, BATCH):
                store.add([Record(time=1e9 + n, piece=n, **usual, **kinds[n % 7]) for n in range(start, start + BATCH)])  # type: ignore[arg-type]

    def seconds(job: Callable[[], object]) -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    def measure(count: int) -> Row:
        with tempfile.TemporaryDirectory() as name:
            folder, period = Path(name), Period()
            writing, source, summaries = seconds(lambda: fill(folder, count)), Records(folder), []
            return {
                "pieces": count,
                "bytes a piece": database_path(folder).stat().st_size // count,
                "writing, us a piece": 1e6 * writing / count,
                "report, s": seconds(lambda: summaries.append(source.summary(period))),
                "CSV, s": seconds(lambda: write_csv(source, period, summaries[0], folder / "pieces.csv")),
            }

    show("Records", [measure(pieces // 10), measure(pieces)], as_json)
