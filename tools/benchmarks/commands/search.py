import typer

from benchmarks.real_features import real_features
from benchmarks.searches import BEAMS, SIZES, SearchCase, against_blas, approximate_row, exact_rows
from benchmarks.shared_folder import SharedOption
from oksa_tools.benchmarks.timing import one_core
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def search(shared: SharedOption, as_json: JsonOption = False) -> None:
    """Time the node searches on real features: against BLAS, and as in the thesis's Tables 16 and 17."""
    frames, board = real_features(shared)
    by_size = [SearchCase(frames, board, size, board.shape[1]) for size in SIZES]
    cases = [SearchCase(frames, board, (18, 12), features) for features in (10, 27, 44)] + by_size
    trees = [SearchCase(frames, board, size, board.shape[1], "ts-som") for size in SIZES]
    with one_core():
        show(f"The default search, for {len(board):,} blocks", list(map(against_blas, cases)), as_json)
        show("Exact searches", [row for case in cases for row in exact_rows(case)], as_json)
        rows = [
            approximate_row(tree if name.startswith("ts-som") else som, name)
            for som, tree in zip(by_size, trees, strict=True)
            for name in BEAMS
        ]
        show("Approximate searches", rows, as_json)
