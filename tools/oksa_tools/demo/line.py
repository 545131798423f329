"""The demo's steps: boards, training, the real daemon, and what came of it."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from oksa_daemon.boards import PIXEL_SIZE
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.grading import load_rules
from oksa_fastpath.result import Result
from oksa_tools.datasets.generated import write_boards, write_stained_boards
from oksa_tools.demo.stock import SIDES, cameras_for, write_pieces
from oksa_tools.demo.table import PieceTable
from oksa_tools.evaluation import match_inspection, score
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.grouping import PieceFiles
from oksa_tools.evaluation.piece_inspector import PieceInspector
from oksa_tools.pictures.maps import draw_maps
from oksa_tools.pictures.piece import FaceView, draw_piece
from oksa_tools.pictures.saving import save_picture
from oksa_tools.progress import progress_bar
from oksa_tools.simulators.plc import PlcResult
from oksa_tools.simulators.station import RunningStation
from oksa_tools.training import TrainingOptions, train

TRAINING_BOARDS = 60
STAINED_BOARDS = 20  # for the tutorial's line
MOST_BOARDS = 12  # a longer run plays them again
FIRST_ID = 1001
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
        f"2/3 Starting a station with four cameras, and a PLC that triggers {pieces} new boards over Modbus TCP",
        style="bold",
    )
    boards = write_pieces(folder / "pieces", min(pieces, MOST_BOARDS))
    table, answers = PieceTable(console, recipe), []
    for answer in _sort(folder / "boards.oksa", pieces, boards[0]):
        table.add(answer)
        answers.append(answer)
    console.print("3/3 Checking against the ground truth", style="bold")
    results = _check(recipe, boards, folder, console)
    right = sum(
        answer.piece_id == FIRST_ID + number and _agrees(answer, results[number % len(boards)], recipe)
        for number, answer in enumerate(answers)
    )
    if right != pieces:
        raise OksaError(f"only {right} of {pieces} pieces were sorted as `oksa inspect` grades and cuts them")
    grades = Counter(answer.grade_number for answer in answers)
    shares = ", ".join(f"{grades[number]} {name}" for number, name in enumerate(recipe.grading.grade_names, 1))
    parts, value = (sum(answer.cuts[name] for answer in answers) for name in ("part_count", "cuts_value"))
    console.print(f"All {pieces} pieces were sorted, in order, as `oksa inspect` grades and cuts them: {shares}.")
    console.print(f"Their {parts} parts are worth {value / 1000:.2f}, at made-up prices.")
    console.print(f"\nPictures: {folder / 'map.png'} and {folder / 'board.png'}")
    console.print(f"Teach it more: oksa studio {folder / 'boards.oksa'}")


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
        write_stained_boards(folder / "stained", STAINED_BOARDS)
        recipe = train(write_boards(folder / "boards", TRAINING_BOARDS, defects=5), options, progress)
    recipe.save(folder / "boards.oksa")
    (folder / _MARK).write_text(recipe.revision)
    save_picture(draw_maps(recipe), folder / "map.png")
    return recipe


def _sort(recipe: Path, pieces: int, first: PieceFiles) -> Iterator[PlcResult]:
    with (
        tempfile.TemporaryDirectory(prefix="oksa-demo-") as state,
        RunningStation(Path(state), recipe, cameras_for(first)) as station,
        station.plc() as plc,
    ):
        yield from plc.sort_all(range(FIRST_ID, FIRST_ID + pieces))


def _agrees(answer: PlcResult, result: Result, recipe: Recipe) -> bool:
    """Whether the PLC has read this result's grade, value and parts."""
    names = recipe.grading.grade_names
    read = [(part["start_mm"], part["length_mm"], names[part["grade"] - 1]) for part in answer.cuts.parts]
    return (
        answer.grade_number == result.grade_number > 0
        and answer.cuts["cuts_value"] == round(1000 * result.value)
        and read == [(part.start_mm, part.end_mm - part.start_mm, part.grade) for part in result.parts]
    )


def _check(recipe: Recipe, boards: list[PieceFiles], folder: Path, console: Console) -> list[Result]:
    """Inspect the cameras' boards again, here, where their true defects are known."""
    inspector = PieceInspector([FileInspector(recipe)] * len(SIDES), [Mounting(side=side) for side in SIDES])
    results, matchings = [], []
    for board in boards:
        faces = inspector.inspect_faces(board)
        results.append(inspector.grade(faces))
        for sample, (_, inspection) in zip(board.samples, faces, strict=True):
            matchings.append(match_inspection(sample.labels or [], inspection))
    scores = score(matchings)
    console.print(
        f"Of {scores.defects} defects, {scores.escapes} escaped and {scores.misnamed} got the wrong class; "
        f"there were {scores.false_alarms} false alarms. Generated boards are easier than real ones."
    )
    shown = max(range(len(boards)), key=lambda number: (len(results[number].parts), len(results[number].defects)))
    views = [FaceView.of(*face, PIXEL_SIZE, titled=True) for face in inspector.inspect_faces(boards[shown])]
    save_picture(draw_piece(views, results[shown], recipe.boundaries), folder / "board.png")
    return results
