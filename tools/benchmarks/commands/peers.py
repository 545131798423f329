from functools import partial
from statistics import median
from typing import Annotated

import typer

from benchmarks.shared_folder import SharedOption, load_peers, reference_recipe
from oksa_fastpath import Inspector
from oksa_tools.benchmarks.timing import one_core
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()


@app.command()
def peers(
    shared: SharedOption,
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Turns that Oksa and the peers take.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Time the whole inspector against the peers, on the reference board and one core."""
    theirs = load_peers(shared)
    board = theirs.reference_board()
    inspectors = {f"Oksa, {kind}": Inspector(reference_recipe(shared, kind)) for kind in ("classic", "context")}
    jobs = {name: partial(inspector.inspect, board) for name, inspector in inspectors.items()}
    with one_core():
        turns = [
            {name: theirs.median_ms(job) for name, job in jobs.items()} | theirs.board_peers(board)
            for _ in range(rounds)
        ]
    times = {name: median(turn[name] for turn in turns) for name in turns[0]}
    rows: list[Row] = [
        {
            "what": name,
            "ms": ms,
            "MB/s": board.nbytes / ms / 1000,
            "times as fast as loops": times["loops_ms"] / ms,
            "as library": times["library_ms"] / ms,
            "defects": len(jobs[name]().defects) if name in jobs else None,
        }
        for name, ms in times.items()
    ]
    show(f"The reference board, {board.shape[1]} x {board.shape[0]} px, in blocks of 32 px", rows, as_json)
