"""The demo's steps: boards, training, the real daemon, and what came of it."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from oksa_daemon.boards import PIXEL_SIZE, generate_board
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import load_rules
from oksa_fastpath.result import Result
from oksa_tools.datasets.generated import write_boards
from oksa_tools.demo.table import PieceTable
from oksa_tools.evaluation import match, score
from oksa_tools.parallel import parallel_map
from oksa_tools.pictures.maps import draw_maps
from oksa_tools.pictures.piece import FaceView, draw_piece
from oksa_tools.pictures.saving import save_picture
from oksa_tools.progress import progress_bar
from oksa_tools.simulators.plc import PlcResult
from oksa_tools.simulators.station import RunningStation
from oksa_tools.training import TrainingOptions, train

TRAINING_BOARDS = 60
MOST_BOARDS = 100  # a longer run plays them again
FIRST_ID = 1001
_ROWS_PER_SECOND = 8000  # 2.4 m/s, at which the table can be read
_MARK = ".oksa-demo"


def run_demo(folder: Path, pieces: int) -> None:
    """Train in `folder`, sort generated boards on a real station, and check the results against the inspector's."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    _claim(folder)
    console.print(
        f"1/3 Training on {TRAINING_BOARDS} generated boards. The first run also compiles kernels.", style="bold"
    )
    recipe = _train(folder)
    console.print(
        f"2/3 Starting the station, and a PLC that triggers {pieces} new boards over Modbus TCP", style="bold"
    )
    boards = min(pieces, MOST_BOARDS)
    table, read = PieceTable(console, recipe), []
    for answer in _sort(folder / "boards.oksa", pieces, boards):
        table.add(answer)
        read.append((answer.piece_id, answer.grade_number))
    console.print("3/3 Checking against the ground truth", style="bold")
    results = _check(recipe, boards, folder, console)
    expected = [(FIRST_ID + number, results[number % boards].grade_number) for number in range(pieces)]
    if read != expected or not all(result.inspected for result in results):
        right = sum(answer == wanted and answer[1] > 0 for answer, wanted in zip(read, expected, strict=False))
        raise OksaError(f"only {right} of {pieces} pieces were sorted as `oksa inspect` grades them")
    grades = Counter(number for _, number in read)
    shares = ", ".join(f"{grades[number]} {name}" for number, name in enumerate(recipe.grading.grade_names, 1))
    console.print(f"All {pieces} pieces were sorted, in order, as `oksa inspect` grades them: {shares}.")
    console.print(f"\nPictures: {folder / 'map.png'} and {folder / 'board.png'}")
    console.print(f"Paint the map: oksa studio {folder / 'boards.oksa'}")


def _claim(folder: Path) -> None:
    """Take the folder for the demo, unless it holds the user's files. A recipe that they have painted is set aside."""
    mark, recipe = folder / _MARK, folder / "boards.oksa"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not mark.exists() and any(folder.iterdir()):
            raise OksaError(f"{folder} holds other files; name an empty or new folder with --output")
        mark.touch()
        if recipe.exists() and (revision := Recipe.load(recipe).revision) != mark.read_text():
            recipe.replace(recipe.with_stem(f"boards-{revision}"))
    except OSError as error:
        raise OksaError(f"{folder}: cannot write there: {error.strerror}; name another folder with --output") from error


def _train(folder: Path) -> Recipe:
    rules = load_rules(Path(__file__).with_name("rules.toml"))
    options = TrainingOptions(
        features="context", detection_size=(18, 12), recognition_size=(12, 12), pixel_size=PIXEL_SIZE, rules=rules
    )
    with progress_bar() as progress:
        progress("Drawing boards", 0)
        recipe = train(write_boards(folder / "boards", TRAINING_BOARDS, defects=5), options, progress)
    recipe.save(folder / "boards.oksa")
    (folder / _MARK).write_text(recipe.revision)
    save_picture(draw_maps(recipe), folder / "map.png")
    return recipe


def _sort(recipe: Path, pieces: int, boards: int) -> Iterator[PlcResult]:
    camera = {"source": "generated", "boards": boards, "rows_per_second": _ROWS_PER_SECOND}
    with (
        tempfile.TemporaryDirectory(prefix="oksa-demo-") as state,
        RunningStation(Path(state), recipe, camera) as station,
        station.plc() as plc,
    ):
        yield from plc.sort_all(range(FIRST_ID, FIRST_ID + pieces))


def _check(recipe: Recipe, boards: int, folder: Path, console: Console) -> list[Result]:
    """Inspect the camera's boards again, here, where their true defects are known."""
    inspector, results, matchings = Inspector(recipe), [], []
    for board in parallel_map(generate_board, range(boards)):
        results.append(inspector.inspect(board.pixels))
        matchings.append(match(board.defects, results[-1].defects, board.pixels.shape[1::-1]))
    scores = score(matchings)
    console.print(
        f"Of {scores.defects} defects, {scores.escapes} escaped and {scores.misnamed} got the wrong class; "
        f"there were {scores.false_alarms} false alarms. Generated boards are easier than real ones."
    )
    richest = max(range(boards), key=lambda seed: len({defect.class_name for defect in results[seed].defects}))
    view = FaceView(generate_board(richest).pixels, mm_per_row=PIXEL_SIZE.along)
    save_picture(draw_piece([view], results[richest], recipe.boundaries), folder / "board.png")
    return results
