import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from oksa_daemon.api.feedback_calls import FEEDBACK, LEARN, REVIEW, Feedback, ReviewRequest
from oksa_daemon.api.protocol import Nothing
from oksa_daemon.boards import PIXEL_SIZE
from oksa_daemon.records.record import Query
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from oksa_tools.tables import Row, show
from oksa_tools.training import TrainingOptions, train

app = typer.Typer()

_VERDICTS = 10


@app.command()
def review(pieces: Annotated[int, typer.Option(min=_VERDICTS, max=5000)] = 500, as_json: JsonOption = False) -> None:
    """Time a station's answer to the studio's request for the review queue."""
    with TemporaryDirectory() as scratch:
        write_boards(boards := Path(scratch, "boards"), 24, length=480, defects=4)
        options = TrainingOptions(features="context", pixel_size=PIXEL_SIZE)
        train(load_dataset(boards), options).save(recipe := Path(scratch, "pine.oksa"))
        camera = {"source": "generated", "length": 480}
        with RunningStation(Path(scratch, "station"), recipe, camera) as station, StationClient(station.file) as client:
            with station.plc() as plc:
                list(plc.sort_all(range(1, pieces + 1)))
            while not client.pieces(Query(plc_id=pieces)):
                time.sleep(0.1)
            rows = _rows(client)
    show(f"The review queue of {pieces} pieces", rows, as_json)


def _rows(client: StationClient) -> list[Row]:
    def fetch() -> float:
        began = time.perf_counter()
        client.call(REVIEW, ReviewRequest(count=40))
        return 1000 * (time.perf_counter() - began)

    times: dict[str, list[float]] = {"the first time": [fetch()], "after a step of learning": [], "again": []}
    for number in range(1, _VERDICTS + 1):
        client.call(FEEDBACK, Feedback(plc_id=number, accept=number % 2 == 0))
        client.call(LEARN, Nothing())
        times["after a step of learning"].append(fetch())
        times["again"].append(fetch())
    return [{"fetched": when, "median ms": float(np.median(own))} for when, own in times.items()]
