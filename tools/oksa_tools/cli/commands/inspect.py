import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import (
    BitDepthOption,
    CameraOption,
    FacesOption,
    PixelSizeOption,
    RecipeArgument,
    StationOption,
    note,
    open_cameras,
)

if TYPE_CHECKING:
    from oksa_fastpath.result import Result
    from oksa_tools.evaluation.grouping import PieceFiles
    from oksa_tools.evaluation.piece_inspector import PieceInspector

app = typer.Typer()


@app.command()
def inspect(
    recipe: RecipeArgument,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...", help="Each image is a piece, or a face.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON line for each piece.")] = False,
    overlay: Annotated[Path | None, Option(metavar="DIR", help="Write each image there, with its defects.")] = None,
    mm_per_px: PixelSizeOption = None,
    station: StationOption = None,
    camera: CameraOption = 1,
    faces: FacesOption = "1",
    bit_depth: BitDepthOption = None,
) -> None:
    """Grade images as the line would."""
    from oksa_fastpath import Recipe
    from oksa_tools.datasets.pieces import list_pieces
    from oksa_tools.evaluation.grouping import group_faces
    from oksa_tools.parallel import forked_map

    inspector = open_cameras(Recipe.load(recipe), mm_per_px, station, camera, faces)
    bit_depth = bit_depth or inspector.recipe.bit_depth
    listed = list_pieces(images, bit_depth, overlay)
    for text in listed.notes:
        note(text)
    if listed.bit_depth and not bit_depth:
        note(f"by their levels, the 16-bit files are read as {listed.bit_depth} bits; if not, give --bit-depth")
    pieces = group_faces(listed.samples, inspector.sides)
    table = _ResultTable([piece.name for piece in pieces], inspector)
    unread = 0
    for piece, (result, readable) in zip(
        pieces, forked_map(partial(_inspect, inspector, overlay), pieces), strict=True
    ):
        if not readable:
            unread += 1
            typer.echo(f"error: {result.reason}", err=True)
        print(json.dumps(_source(piece) | result.readable()) if as_json else table.row(piece.name, result), flush=True)
    if not as_json:
        print(table.footer() + (f"; the pictures are in {overlay}" if overlay else ""))
    if unread:
        raise OksaError(f"{unread} of {len(pieces)} {table.noun}s could not be inspected")


def _source(piece: "PieceFiles") -> dict[str, object]:
    """Return the JSON keys that say which files a result is of."""
    sample, *others = piece.faces
    if others or sample is None:
        return {"piece": piece.name, "files": [each and str(each.address) for each in piece.faces]}
    return {"file": str(sample.path)} | ({"page": sample.page} if sample.page else {})


def _inspect(inspector: "PieceInspector", overlay: Path | None, piece: "PieceFiles") -> tuple["Result", bool]:
    from oksa_fastpath.result import Result

    try:
        faces = inspector.inspect_faces(piece)
    except OksaError as error:
        return Result.not_inspected(str(error), inspector.recipe.revision), False
    result = inspector.grade(faces)
    if overlay:
        from oksa_tools.pictures.piece import FaceView, draw_piece
        from oksa_tools.pictures.saving import save_picture

        views = [
            FaceView.of(image, inspection, camera.inspector.pixel_size, titled=len(faces) > 1)
            for (image, inspection), camera in zip(faces, inspector.cameras, strict=True)
        ]
        unit = "mm" if all(camera.knows_millimetres for camera in inspector.cameras) else "px"
        save_picture(draw_piece(views, result, inspector.recipe.boundaries, unit), overlay / f"{piece.name}.png")
    return result, True


class _ResultTable:
    """Formats results one row at a time, so that a large folder shows them as they come."""

    def __init__(self, names: list[str], inspector: "PieceInspector") -> None:
        from oksa_fastpath.result import NOT_INSPECTED

        rules, several_faces = inspector.recipe.grading.rules, len(inspector.sides) > 1
        self.noun = "piece" if several_faces else "image"
        self._grades = Counter(dict.fromkeys([*(grade.name for grade in rules.grades), NOT_INSPECTED], 0))
        self._value = 0.0
        self._widths = {
            "piece" if several_faces else "file": max(4 + several_faces, *map(len, names)),
            "grade": max(map(len, self._grades)),
            "route": 6,
            **({"value": 7} if any(grade.prices for grade in rules.grades) else {}),
            **({"parts": 16} if rules.cut else {}),
            "defects": 32,
            "reason": 0,
        }

    def row(self, name: str, result: "Result") -> str:
        header = "" if self._grades.total() else self._aligned({key: key for key in self._widths}) + "\n"
        self._grades[result.grade] += 1
        self._value += result.value
        counts = Counter(defect.class_name for defect in result.defects).most_common()
        cells = {
            "file": name,
            "piece": name,
            "grade": result.grade,
            "route": "accept" if result.accept else "reject",
            "value": f"{result.value:.2f}",
            "parts": ", ".join(f"{part.grade} {part.start_mm:g}-{part.end_mm:g}" for part in result.parts) or "-",
            "defects": ", ".join(f"{count} {class_name}" for class_name, count in counts) or "-",
            "reason": result.reason,
        }
        return header + typer.format_filename(self._aligned(cells))  # a name need not be valid text

    def footer(self) -> str:
        total = self._grades.total()
        grades = ", ".join(f"{count} {grade}" for grade, count in self._grades.items() if count)
        value = f"; value {self._value:.2f}" if "value" in self._widths else ""
        return f"{total} {self.noun}{'s' * (total != 1)}: {grades}{value}"

    def _aligned(self, cells: dict[str, str]) -> str:
        return "  ".join(cells[key].ljust(width) for key, width in self._widths.items())
