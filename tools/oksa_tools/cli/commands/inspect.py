import json
import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import CameraOption, PixelSizeOption, RecipeArgument, StationOption, open_inspector

if TYPE_CHECKING:
    from oksa_fastpath.result import Result
    from oksa_tools.evaluation.file_inspector import FileInspector

app = typer.Typer()


@app.command()
def inspect(
    recipe: RecipeArgument,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...", help="Each image is one piece.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON line for each image.")] = False,
    overlay: Annotated[Path | None, Option(metavar="DIR", help="Write each image there, with its defects.")] = None,
    mm_per_px: PixelSizeOption = None,
    station: StationOption = None,
    camera: CameraOption = 1,
) -> None:
    """Grade images as the line would."""
    from oksa_tools.parallel import parallel_map

    files = _files(images, overlay)
    inspector = open_inspector(recipe, mm_per_px, station, camera)
    root = Path(os.path.commonpath([os.path.abspath(file.parent) for file in files]))  # noqa: PTH100
    names = [Path(os.path.relpath(file, root)) for file in files]
    table = _ResultTable(names, inspector)
    unread = 0
    answers = parallel_map(partial(_inspect, inspector, overlay), zip(files, names, strict=True))
    for file, name, (result, readable) in zip(files, names, answers, strict=True):
        if not readable:
            unread += 1
            typer.echo(f"error: {result.reason}", err=True)
        print(json.dumps({"file": str(file)} | result.readable()) if as_json else table.row(name, result), flush=True)
    if not as_json:
        print(table.footer() + (f"; the pictures are in {overlay}" if overlay else ""))
    if unread:
        raise OksaError(f"{unread} of {len(files)} images could not be inspected")


def _files(given: list[Path], overlay: Path | None) -> list[Path]:
    """List the images to inspect, leaving out the overlays that an earlier run wrote among them."""
    from oksa_fastpath.images import list_images

    files: list[Path] = []
    pictures = overlay and overlay.resolve()
    for path in given:
        if not path.exists():
            raise OksaError(f"{path}: no such image or folder")
        found = list_images(path) if path.is_dir() else [path]
        if pictures and pictures.is_relative_to(path.resolve()):
            found = [file for file in found if not file.resolve().is_relative_to(pictures)]
        if not found:
            raise OksaError(f"--overlay {overlay} holds the images themselves; name another folder")
        files += found
    return files


def _inspect(inspector: "FileInspector", overlay: Path | None, job: tuple[Path, Path]) -> tuple["Result", bool]:
    from oksa_fastpath.result import Result
    from oksa_tools.datasets import Sample

    file, name = job
    try:
        image, result = inspector.inspect(Sample(file, None, bit_depth=inspector.recipe.bit_depth))
    except OksaError as error:
        return Result.not_inspected(str(error), inspector.recipe.revision), False
    if overlay:
        from oksa_tools.pictures.piece import draw_piece
        from oksa_tools.pictures.saving import save_picture

        unit = "mm" if inspector.knows_millimetres else "px"
        save_picture(draw_piece(image, result, inspector.recipe.boundaries, unit), overlay / f"{name}.png")
    return result, True


class _ResultTable:
    """Formats results one row at a time, so that a large folder shows them as they come."""

    def __init__(self, names: list[Path], inspector: "FileInspector") -> None:
        from oksa_fastpath.result import NOT_INSPECTED

        self._grades = Counter(dict.fromkeys([*inspector.recipe.grading.grade_names, NOT_INSPECTED], 0))
        self._widths = max(4, *(len(str(name)) for name in names)), max(map(len, self._grades)), 6, 32

    def row(self, name: Path, result: "Result") -> str:
        header = "" if self._grades.total() else self._aligned("file", "grade", "route", "defects", "reason") + "\n"
        self._grades[result.grade] += 1
        counts = Counter(defect.class_name for defect in result.defects).most_common()
        defects = ", ".join(f"{count} {class_name}" for class_name, count in counts) or "-"
        route = "accept" if result.accept else "reject"
        text = self._aligned(str(name), result.grade, route, defects, result.reason)
        return header + typer.format_filename(text)  # a name need not be valid text

    def footer(self) -> str:
        total = self._grades.total()
        grades = ", ".join(f"{count} {grade}" for grade, count in self._grades.items() if count)
        return f"{total} {'image' if total == 1 else 'images'}: {grades}"

    def _aligned(self, *cells: str) -> str:
        return "  ".join([*(cell.ljust(width) for cell, width in zip(cells, self._widths, strict=False)), cells[-1]])
