"""The boards that the demo sorts: an image of each of their four sides, and a camera that plays each side's."""

from pathlib import Path
from typing import Any

from oksa_fastpath.result import Side
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation.grouping import PieceFiles

# The width of each side's image in px, and its mean number of defects
SIDES: dict[Side, tuple[int, float]] = {"top": (640, 2), "bottom": (640, 1.5), "left": (192, 0.4), "right": (192, 0.4)}
_ROWS = 3200  # 960 mm
_ROWS_PER_SECOND = 10_000  # 3 m/s, at which the table can be read


def write_pieces(folder: Path, count: int) -> list[PieceFiles]:
    """Write labelled boards that training has not seen, into a folder for each side."""
    sides = [
        write_boards(folder / side, count, seed, width, _ROWS, defects).samples
        for seed, (side, (width, defects)) in enumerate(SIDES.items(), 1)
    ]
    return [PieceFiles(faces[0].path.stem, faces) for faces in zip(*sides, strict=True)]


def cameras_for(piece: PieceFiles) -> list[dict[str, Any]]:
    """Return the `[[camera]]` tables that play the folders of this piece's images."""
    return [
        {"source": "replay", "folder": face.path.parent, "side": side, "rows_per_second": _ROWS_PER_SECOND}
        for side, face in zip(SIDES, piece.samples, strict=True)
    ]
