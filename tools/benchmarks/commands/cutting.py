from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer
from msgspec import structs

from benchmarks.shared_folder import SOFTWOOD_RULES, SharedOption
from oksa_fastpath import Inspector, OksaError, PixelSize, Recipe
from oksa_fastpath.grading import Grading, Rules, grade, load_rules
from oksa_fastpath.grading.stock import Cut
from oksa_fastpath.result import Face
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import Sample, load_dataset
from oksa_tools.decision.true_defects import labelled_face
from oksa_tools.decision.value_agreement import ValueAgreement
from oksa_tools.parallel import parallel_map
from oksa_tools.tables import Row, show

app = typer.Typer()

_PIXEL_SIZE = PixelSize(0.28, 0.69)
_FRAMES_PER_BOARD = 31  # of 155 mm each, so 4.8 m
_SHORT_LENGTHS_MM = 600, 900, 1200, 1500  # that a cross-cut saw sells too


@app.command()
def cutting(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="Trained on data/lumber/train.")],
    shared: SharedOption,
    rules_file: Annotated[Path, typer.Option("--rules", help="Rules with [cut].")] = SOFTWOOD_RULES,
    split: Annotated[str, typer.Option(help="The folder in data/lumber. Try ideas on train.")] = "test",
    boards: Annotated[int, typer.Option(min=1)] = 1000,
    as_json: JsonOption = False,
) -> None:
    """Cut boards by the defects found, and price the parts by the labels.

    Each frame is inspected alone, and a board is frames drawn at random and laid end to end.
    """
    rules, inspector = load_rules(rules_file), Inspector(Recipe.load(recipe), _PIXEL_SIZE)
    if rules.cut is None:
        raise OksaError(f"{rules_file} has no [cut]")
    samples = load_dataset(shared / "data/lumber" / split).samples
    frames = [pair for pair in parallel_map(partial(_found_and_labelled, inspector), samples) if not pair[0].fault]
    random = np.random.default_rng(0)
    drawn = [random.choice(len(frames), _FRAMES_PER_BOARD, replace=False) for _ in range(boards)]
    pieces = [[_end_to_end([frames[n][kind] for n in numbers]) for kind in (0, 1)] for numbers in drawn]
    with_short = tuple(sorted({*_SHORT_LENGTHS_MM, *rules.cut.lengths_mm}))
    saws = {
        "trimming": structs.replace(rules.cut, max_parts=1),
        "cross-cutting": Cut(lengths_mm=with_short, kerf_mm=rules.cut.kerf_mm or 5, max_parts=12),
    }
    rows = [_row(name, structs.replace(rules, cut=saw), pieces) for name, saw in saws.items()]
    show(f"{boards} boards from the {len(frames)} of {len(samples)} frames that were inspected, %", rows, as_json)


def _found_and_labelled(inspector: Inspector, sample: Sample) -> tuple[Face, Face]:
    inspection = inspector.inspect_face(sample.read())
    return inspection.face, labelled_face(inspection, inspector, sample.labels or [])


def _end_to_end(frames: Sequence[Face]) -> Face:
    defects, length = [], 0.0
    for frame in frames:
        for defect in frame.defects:
            x, y, *size = defect.bbox_mm
            defects.append(structs.replace(defect, bbox_mm=(x, length + y, *size)))
        length += frame.length_mm
    return Face(defects=defects, width_mm=median(frame.width_mm for frame in frames), length_mm=length)


def _row(saw: str, rules: Rules, pieces: list[list[Face]]) -> Row:
    total = ValueAgreement()
    for found, labelled in pieces:
        total += ValueAgreement.of(rules, grade(Grading(rules=rules), [found], "").parts, [labelled])
    figures = {name.replace("_", " "): figure for name, figure in total.figures().items()}
    return {"saw": saw, "parts a board": total.parts / len(pieces), **figures}
