import json
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import (
    BitDepthOption,
    CameraOption,
    ClusterOption,
    FacesOption,
    PixelSizeOption,
    RecipeArgument,
    StationOption,
    grading_notes,
    note,
    open_cameras,
    say_what_was_read,
)

if TYPE_CHECKING:
    from oksa_fastpath import Recipe
    from oksa_tools.datasets import Dataset
    from oksa_tools.evaluation.evaluation import Evaluation
    from oksa_tools.training.comparison import Variant

app = typer.Typer()

Compared = partial(Option, rich_help_panel="Compare other settings, each trained anew")


@app.command()
def evaluate(
    recipe: RecipeArgument,
    data: Annotated[Path, Argument(help="A folder of images with labels; see `oksa data`.")],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write curves and galleries of errors.")] = None,
    mm_per_px: PixelSizeOption = None,
    station: StationOption = None,
    camera: CameraOption = 1,
    faces: FacesOption = "1",
    cluster: ClusterOption = None,
    bit_depth: BitDepthOption = None,
    train: Annotated[Path | None, Compared(metavar="DATA", help="The images to train on.")] = None,
    projections: Annotated[str, Compared(metavar="som,pca,...", help="Projections, or all.", show_default=False)] = "",
    maps: Annotated[str, Compared(metavar="12x9,22x18,...", help="Detection map sizes.", show_default=False)] = "",
    blocks: Annotated[str, Compared(metavar="8,16,...", help="Block sizes in px.", show_default=False)] = "",
    features: Annotated[str | None, Compared(help="The kind of features. Default: the recipe's.")] = None,
) -> None:
    """Score a recipe against labelled images: escapes, false alarms and wrong classes."""
    from oksa_fastpath import Recipe
    from oksa_tools.datasets import load_dataset
    from oksa_tools.evaluation import evaluation as evaluating
    from oksa_tools.evaluation import tables
    from oksa_tools.evaluation.grouping import whole_pieces
    from oksa_tools.progress import progress_bar

    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise OksaError(f"cannot write the report as {report}; name an .html file in a folder that exists")
    if bool(train) != bool(projections or maps or blocks) or (features and not train):
        raise OksaError("a comparison needs --train DATA and one of --projections, --maps and --blocks")
    cameras = open_cameras(Recipe.load(recipe), mm_per_px, station, camera, faces)
    inspector = cameras.cameras[0]
    if (report or train) and station and len(cameras.sides) > 1:
        raise OksaError("a report or a comparison is of one camera's images; leave out --station or --faces")
    variants = _variants(inspector.recipe, projections, maps, blocks, features, cluster) if train else []
    bit_depth = bit_depth or inspector.recipe.bit_depth
    dataset = load_dataset(data, bit_depth=bit_depth, purpose="scoring")
    say_what_was_read(dataset)
    training = load_dataset(train, bit_depth=bit_depth or dataset.bit_depth, purpose="training") if train else None
    if training:
        say_what_was_read(training)
    pieces, left_out = whole_pieces(evaluating.labelled_samples(dataset, data), cameras.sides)
    samples = [sample for piece in pieces for sample in piece.samples if sample.fully_labelled]
    trials, compared = [], []
    with progress_bar() as progress:
        evaluation = evaluating.evaluate_pieces(cameras, pieces, partial(progress, "Inspecting"), cluster)
        notes = left_out + _caveats(inspector.recipe, dataset, training, evaluation)
        if training:
            from oksa_tools.training.comparison import compare, comparison_tables

            trials = list(compare(variants, training, samples, inspector, progress))
            compared = comparison_tables(trials)
        if report:
            from oksa_tools.evaluation.curves import trace_curves
            from oksa_tools.evaluation.report import write_report

            curves = trace_curves(inspector, samples, partial(progress, "Moving the boundaries"), cluster)
            title = f"{recipe.name} on {data}"
            every_note = grading_notes(cameras) + dataset.notes + notes
            write_report(report, title, inspector.recipe, evaluation, curves, compared, every_note)
    for text in notes:
        note(text)
    if as_json:
        comparison = {"comparison": [trial.readable() for trial in trials]} if trials else {}
        print(json.dumps(evaluation.readable() | {"revision": inspector.recipe.revision} | comparison))
        return
    scores = evaluation.scores
    shown = [tables.defect_table(scores), tables.image_table(evaluation)]
    if scores.defects:
        shown += [tables.class_table(scores), tables.confusion_table(scores, numbered=True)]
    print("\n\n".join(table.text() for table in shown + compared))
    if report:
        print(f"\nWrote {report}")


def _variants(
    recipe: "Recipe", projections: str, maps: str, blocks: str, features: str | None, cluster: str | None
) -> list["Variant"]:
    from oksa_tools.cli.values import parse_map_size
    from oksa_tools.projections import PROJECTIONS
    from oksa_tools.training.comparison import options_of, plan

    def listed(text: str) -> list[str]:
        return list(dict.fromkeys(item.strip() for item in re.split("[,;]", text.lower()) if item.strip()))

    if not all(block.isdecimal() for block in listed(blocks)):
        raise OksaError(f"--blocks is {blocks!r}; list whole numbers of pixels, like 8,16,32")
    return plan(
        options_of(recipe, features and features.lower(), cluster),
        list(PROJECTIONS) if listed(projections) == ["all"] else listed(projections),
        [parse_map_size(size) for size in listed(maps)],
        [int(block) for block in listed(blocks)],
    )


def _caveats(recipe: "Recipe", dataset: "Dataset", training: "Dataset | None", evaluation: "Evaluation") -> list[str]:
    """Return a note for each thing that would make the figures mislead."""
    notes = []
    folders = {folder.resolve() for folder in {sample.path.parent for sample in dataset.samples}}
    if recipe.trained_on and any(folder.is_relative_to(recipe.trained_on) for folder in folders):
        notes.append(f"the recipe was trained on {recipe.trained_on}; images that it has seen flatter it")
    if training and {sample.path for sample in dataset.samples} & {sample.path for sample in training.samples}:
        notes.append("--train holds images that are scored, which flatters the comparison")
    if unplaced := sum(sample.defective and not sample.fully_labelled for sample in dataset.samples):
        notes.append(
            f"{unplaced} defective images have no place for each defect, so no escapes or false alarms count there"
        )
    if untaught := [name for name in evaluation.scores.per_class if name not in recipe.boundaries.class_names]:
        notes.append(f"the recipe has no class {', '.join(untaught)}, so every such defect found has the wrong class")
    if spoiled := evaluation.not_inspected:
        path, reason = spoiled[0]
        notes.append(f"{len(spoiled)} images were not inspected, so their labels count as escapes; {path}: {reason}")
    return notes
