from pathlib import Path
from typing import Annotated

import typer

from benchmarks.lessons import LESSONS, Classroom, Taught
from benchmarks.shared_folder import SharedOption
from oksa_fastpath import OksaError, Recipe
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.evaluation import Evaluation, evaluate
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.scores import Scores, percent
from oksa_tools.tables import Row, show
from oksa_tools.training import TrainingOptions

app = typer.Typer()


@app.command()
def teaching(
    shared: SharedOption,
    lessons: Annotated[list[str] | None, typer.Argument(help=f"Default: all of {', '.join(LESSONS)}.")] = None,
    seed: int = 0,
    effort: float = 1.0,
    validate: Annotated[bool, typer.Option(help="Score on a part of the training images, to tune by.")] = False,
    keep: Annotated[Path, typer.Option(metavar="DIR", help="Recipes kept here are reused.")] = Path("build/taught"),
    as_json: JsonOption = False,
) -> None:
    """Teach recipes in different ways, from all labels down to none, and score them on images that they never saw."""
    for name in set(lessons or []) - set(LESSONS):
        raise OksaError(f"there is no lesson {name!r}; use {', '.join(LESSONS)}")
    for name in lessons or LESSONS:
        material, teach = LESSONS[name]
        taught = teach(Classroom.of(shared, material, validate, TrainingOptions(seed=seed, effort=effort), keep))
        rows = _added_class_rows(taught) if taught.added else [_row(_evaluated(taught.recipe, taught.scoring))]
        show(f"{name}, seed {seed}", [{"lesson": name, **row, "training s": taught.seconds} for row in rows], as_json)


def _evaluated(recipe: Recipe, samples: list[Sample]) -> Evaluation:
    return evaluate(FileInspector(recipe), samples)


def _row(evaluation: Evaluation) -> Row:
    scores, images = evaluation.scores, evaluation.image_figures()
    both_kinds = evaluation.auroc is not None
    return {
        "escape": scores.escape,
        "false alarm": scores.false_alarm,
        "wrong class": scores.wrong_class,
        "IoU 0.5": scores.found_iou50,
        "AUROC": evaluation.auroc,
        "good rejected": images["good_rejected"] if both_kinds else None,
        "balanced": 100 - (images["good_rejected"] + images["defective_accepted"]) / 2 if both_kinds else None,
    }


def _added_class_rows(taught: Taught) -> list[Row]:
    assert taught.before and taught.added
    return [
        {"when": when, **_class_row(_evaluated(recipe, taught.scoring).scores, taught.added)}
        for when, recipe in (("before", taught.before), ("after", taught.recipe))
    ]


def _class_row(scores: Scores, name: str) -> Row:
    count, escapes, misnamed = scores.per_class[name]
    others, other_escapes = scores.defects - count, scores.escapes - escapes
    return {
        "found": percent(count - escapes, count),
        "found and named": percent(count - escapes - misnamed, count),
        "others: escape": percent(other_escapes, others),
        "wrong class": percent(scores.misnamed - misnamed, others - other_escapes),
        "false alarm": scores.false_alarm,
    }
