"""Lines with a belt that runs by the clock, so that it is known which rows truly belong to each piece."""

import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oksa_daemon.boards import PIXEL_SIZE, generate_board
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.plc.registers import MAX_DEFECTS
from oksa_fastpath import Inspector, Recipe
from oksa_tools.benchmarks.line.checker import ResultChecker
from oksa_tools.benchmarks.line.conveyor_plc import Barrier, ConveyorPlc
from oksa_tools.benchmarks.line.lines import PATIENCE, Line
from oksa_tools.benchmarks.line.stock import replay_camera
from oksa_tools.simulators.plc import PlcResult

_ROWS_PER_SECOND = 1600
_PITCH = 960  # rows from one piece to the next
_BOARD_START = 384  # the row within those
_LENGTHS = range(288, 416, 16)  # rows; no two boards have the same, so a result's length tells what was inspected
_END_ROWS = 7  # so many the inspector may take for the edges of a board's two ends
_OVERLAP = PieceSettings(by="length", rows=_PITCH).overlap


class Mode(NamedTuple):
    """A way to delimit pieces: the `[pieces]` table, further keys of the camera, and the row of the light barrier."""

    pieces: dict[str, Any]
    camera: dict[str, Any]
    barrier_row: int
    offset_rows: int = 0  # A second camera sees the same pieces, so much further along the belt.


# A running camera has its barrier 80 ms ahead, less than `plc.trigger_ms`. A triggered one needs that and the PLC's
# own delay. Where the cameras delimit, the PLC writes each id half a pitch before the piece starts.
MODES = {
    "trigger": Mode({"by": "trigger"}, {"frame_rows": 760}, _BOARD_START - 320),
    "rows": Mode({"by": "trigger", "rows": 632}, {}, _BOARD_START - 128),
    "gate": Mode({"by": "gate"}, {}, _BOARD_START - 128),
    "image": Mode({"by": "image"}, {}, -_PITCH // 2),
    "arrival": Mode({"by": "arrival"}, {}, _BOARD_START - _PITCH // 2),
    "length": Mode({"by": "length", "rows": _PITCH}, {}, -_PITCH // 2),
}
MODES |= {f"{name}-offset": MODES[name]._replace(offset_rows=_PITCH + 250) for name in ("rows", "gate", "arrival")}


class ConveyorLine(Line):
    """A graded result must show the whole of the piece that the PLC gave that id, and nothing of another."""

    plc: ConveyorPlc

    def __init__(self, checker: ResultChecker, folder: Path, mode: str, recipe: Recipe) -> None:
        super().__init__(checker)
        self._mode = MODES[mode]
        self.by, self.by_plc = self._mode.pieces["by"], PieceSettings(**self._mode.pieces).by_plc
        self._images = _web() if self.by == "length" else _boards_on_a_belt()
        self._expected = cache(self._inspect)
        if self.by == "length":  # Compiling later would stop the PLC for so long that the queue of results overran.
            (inspector := Inspector(recipe)).prepare()
            for image in range(len(self._images)):
                self._inspect(inspector, image, _OVERLAP)
        camera = {"source": "conveyor", "rows_per_second": _ROWS_PER_SECOND, "strip_rows": 32} | self._mode.camera
        self.cameras = [replay_camera(folder, self._images, **camera)]
        if offset_mm := self._mode.offset_rows * PIXEL_SIZE.along:
            mounting = {"offset_mm": offset_mm, "mm_per_pixel": [PIXEL_SIZE.across, PIXEL_SIZE.along]}
            self.cameras.append(self.cameras[0] | mounting)
        self.tables = {
            "camera": self.cameras,
            "pieces": self._mode.pieces,
            "plc": {"deadline_ms": 2500, "trigger_ms": PlcSettings().trigger_ms},
            "ring": {"slots": 64, "slot_kilobytes": 64},
            "processes": {"workers": 1, "hang_ms": 2000},
        }

    def connect(self, port: int) -> ConveyorPlc:
        """Make a PLC that sees the pieces pass."""
        comes = self._mode.barrier_row
        leaves = [_BOARD_START + length if self.by == "gate" else comes + 1 for length in _LENGTHS]
        seconds = [rows / _ROWS_PER_SECOND for rows in (_PITCH, comes, *leaves)]
        self.plc = ConveyorPlc(port, Barrier(seconds[0], seconds[1], seconds[2:]), self.by, PATIENCE)
        return self.plc

    def advance(self) -> None:
        """Scan for a few milliseconds."""
        until = time.monotonic() + 0.01
        self.plc.wait(lambda: time.monotonic() > until, "the belt")
        self.collect()

    def finish(self) -> None:
        """Wait for the results of the pieces that were triggered."""
        self.plc.is_fed = False
        self.plc.wait(lambda: not self.plc.awaited, "the last results")
        self.collect()

    def collect(self) -> None:
        """Check the results that the PLC has read."""
        plc = self.plc
        for results in plc.earlier_results, plc.results:
            while results:
                result = results.popleft()
                is_believed = (results is plc.results or not plc.is_careful) and result.piece_id in plc.pieces
                if self.checker.check(result) and is_believed:
                    self._check_rows(result, plc.pieces[result.piece_id] % len(self._images))

    def _check_rows(self, result: PlcResult, image: int) -> None:
        inspector = self.checker.inspector_of(result)
        if self.by != "length":
            along = inspector.pixel_size.along
            length_mm = _LENGTHS[image] * along
            is_whole = -0.5 - _END_ROWS * along <= result["length_mm"] - length_mm <= 0.5 + along
            self.checker.require(is_whole, f"is {result['length_mm']} mm long, and its piece {length_mm:.0f} mm")
            if len(self.cameras) > 1 and result["defect_count"] <= MAX_DEFECTS:
                seen = [sorted(each["start_mm"] for each in result.defects if each["face"] == face) for face in (1, 2)]
                agree = _mostly_among(*seen) and _mostly_among(*seen[::-1])
                self.checker.require(agree, f"has defects at {seen[0]} mm on one face, and {seen[1]} on the other")
        else:  # the first length after a camera's start has no rows before it
            fits = any(_shows(result, self._expected(inspector, image, lead)) for lead in (_OVERLAP, 0))
            self.checker.require(fits, "does not list the defects of its length of the web, each in full")

    def _inspect(self, inspector: Inspector, image: int, lead: int) -> list[tuple[float, float]]:
        """Return the start and the length in mm of each defect that touches a length of the web."""
        before, own, after = (self._images[(image + step) % len(self._images)] for step in (-1, 0, 1))
        defects = inspector.inspect_face(np.concatenate([before[_PITCH - lead :], own, after[:_OVERLAP]])).face.defects
        spans = [(defect.bbox[1] - lead, defect.bbox[3]) for defect in defects]
        along = inspector.pixel_size.along
        return [(top * along, rows * along) for top, rows in spans if top < _PITCH and top + rows > 0]


def _mostly_among(places: list[int], others: list[int]) -> bool:
    """Whether most of these places in mm are among the others.

    Two cameras' faces start at different rows, and a faint defect may be found with one grid of blocks and not another.
    """
    return not places or 2 * sum(any(abs(place - other) <= 2 for other in others) for place in places) > len(places)


def _shows(result: PlcResult, spans: list[tuple[float, float]]) -> bool:
    """Whether a result lists these defects. One may be longer, as the station follows it through further lengths."""
    return result["defect_count"] == len(spans) and all(
        any(
            abs(listed["start_mm"] - max(start, 0)) <= 1 and listed["length_mm"] >= length - 1
            for start, length in spans
        )
        for listed in result.defects
    )


@cache
def _boards_on_a_belt() -> list[np.ndarray]:
    images = []
    for seed, length in enumerate(_LENGTHS):
        board = generate_board(seed, length=length, defects=4 * (seed % 2)).pixels
        belt = board[:, :16].reshape(-1, 3)
        image = belt[np.random.default_rng(seed).integers(len(belt), size=(_PITCH, board.shape[1]))]
        image[_BOARD_START : _BOARD_START + length] = board
        images.append(image)
    return images


def _web() -> list[np.ndarray]:
    return np.split(generate_board(0, length=_PITCH * len(_LENGTHS), defects=50).pixels, len(_LENGTHS))
