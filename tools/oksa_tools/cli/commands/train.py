import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_tools.cli.inspecting import BitDepthOption, ClusterOption, note, say_what_was_read

if TYPE_CHECKING:
    from oksa_fastpath import Recipe
    from oksa_tools.training import Training

app = typer.Typer()

LABELS, FEATURES, MAPS = "Labels", "Features", "Maps"


@app.command()
def train(
    data: Annotated[Path, Argument(help="A folder of images, with labels or with none; see `oksa data`.")],
    output: Annotated[Path, Option("--output", "-o", metavar="RECIPE", help="The recipe to write.")],
    mm_per_px: Annotated[str | None, Option(metavar="ACROSSxALONG", help="The images' pixel size.")] = None,
    rules: Annotated[Path | None, Option(metavar="RULES.toml", help="Grading rules to carry.")] = None,
    belt: Annotated[bool, Option(help="Look for a belt beside the pieces.")] = True,
    seed: Annotated[int, Option(help="The same seed and images give the same recipe.")] = 0,
    cluster: ClusterOption = None,
    bit_depth: BitDepthOption = None,
    start: Annotated[
        Path | None, Option("--from", metavar="RECIPE", help="Learn on from a recipe. DATA need hold only what is new.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Keep nothing of a recipe that -o replaces.")] = False,
    labels: Annotated[bool, Option(help="Use the labels that the folder has.", rich_help_panel=LABELS)] = True,
    good: Annotated[
        bool, Option("--good", help="Train on good pieces alone; all else is unknown.", rich_help_panel=LABELS)
    ] = False,
    labels_from: Annotated[
        Path | None, Option(metavar="RECIPE", help="Let a painted recipe label the images.", rich_help_panel=LABELS)
    ] = None,
    max_escape: Annotated[
        float | None, Option(metavar="PERCENT", help="The share of defects that may escape.", rich_help_panel=LABELS)
    ] = None,
    features: Annotated[
        str | None,
        Option(
            help="classic, context or learned. Default: learned, if PyTorch is installed.", rich_help_panel=FEATURES
        ),
    ] = None,
    block: Annotated[
        int | None,
        Option(help="8 to 64 px. Default: by the size of the images, or of the defects.", rich_help_panel=FEATURES),
    ] = None,
    feature_set: Annotated[
        str, Option(help="Classic: default, thesis-1, thesis-2 or differences.", rich_help_panel=FEATURES)
    ] = "default",
    select: Annotated[
        int | None, Option(metavar="N", help="Keep the N best classic or context features.", rich_help_panel=FEATURES)
    ] = None,
    effort: Annotated[float, Option(help="Scales how long learned features train.", rich_help_panel=FEATURES)] = 1.0,
    teacher: Annotated[
        str,
        Option(
            metavar="MODEL",
            help="A DINOv2 for good pieces alone and for answers: its name on the hub, its folder, or none.",
            rich_help_panel=FEATURES,
        ),
    ] = "facebook/dinov2-small",
    detection_map: Annotated[
        str, Option("--map", metavar="COLUMNSxROWS", help="The detection map.", rich_help_panel=MAPS)
    ] = "22x18",
    recognition_map: Annotated[
        str, Option(metavar="COLUMNSxROWS", help="The recognition map.", rich_help_panel=MAPS)
    ] = "21x14",
    projection: Annotated[
        str, Option(help="som, ts-som, gtm, pca, mds, sammon, mds-local, isomap or lle.", rich_help_panel=MAPS)
    ] = "som",
    search: Annotated[
        str, Option(help="The node search on the detection map; the default is exact.", rich_help_panel=MAPS)
    ] = "fastest",
) -> None:
    """Build a recipe from a folder of images."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import load_rules
    from oksa_tools.cli.values import check_recipe_output, parse_map_size, parse_pixel_size
    from oksa_tools.datasets import load_dataset
    from oksa_tools.progress import progress_bar
    from oksa_tools.training import TrainingOptions, run_training

    check_recipe_output(output)
    earlier, painted = (Recipe.load(path) if path else None for path in (start, labels_from))
    replaced = None if fresh or earlier or painted else _replaced(output)
    options = TrainingOptions(
        features=features and features.lower(),
        feature_set=feature_set.lower(),
        select=select,
        block=block,
        detection_size=parse_map_size(detection_map),
        recognition_size=parse_map_size(recognition_map),
        projection=projection.lower(),
        search=search.lower(),
        seed=seed,
        effort=effort,
        max_escape=max_escape,
        good_only=good,
        find_belt=belt,
        pixel_size=parse_pixel_size(mm_per_px) if mm_per_px else None,
        rules=load_rules(rules) if rules else None,
        start=earlier,
        labels_from=painted,
        replaces=replaced,
        teacher=None if teacher.lower() == "none" else teacher,
        cluster=cluster,
    )
    dataset = load_dataset(
        data, labels, bit_depth or (options.proposer.bit_depth if options.proposer else None), "training"
    )
    say_what_was_read(dataset)
    if replaced:
        note(f"the rules, scale, classes and examples of {output.name} are kept; --fresh would start without them")
    with progress_bar() as progress:
        training = run_training(dataset, options, progress)
    if output.is_file():  # it may hold hours of painting
        note(f"the earlier {output.name} is kept as {_set_aside(output).name}")
    training.recipe.save(output)
    for text in training.notes:
        note(text)
    typer.echo(_summary(training, output))


def _replaced(output: Path) -> "Recipe | None":
    """Return the recipe that training is about to write over."""
    from oksa_fastpath import OksaError, Recipe

    try:
        return Recipe.load(output) if output.is_file() and output.stat().st_size else None
    except OksaError as error:
        raise OksaError(f"{error}. To train over it and keep nothing of its rules and classes, add --fresh") from error


def _set_aside(output: Path) -> Path:
    """Copy a file to NAME.bak, or else to the first of NAME.bak2, NAME.bak3 and so on that is free, and return that."""
    from oksa_fastpath.storage import write_durably

    names = (output.with_name(f"{output.name}.bak{number if number > 1 else ''}") for number in itertools.count(1))
    kept = next(path for path in names if not path.exists())
    write_durably(kept, output.read_bytes())
    return kept


def _interval(count: int, total: int) -> str:
    """Return a rate in percent with its 95 % interval, by Wilson's method."""
    from scipy.stats import binomtest

    if not total:
        return "cannot tell, with none to count"
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{100 * low:.1f} to {100 * high:.1f} % ({count} of {total})"


def _summary(training: "Training", output: Path) -> str:
    recipe, expected = training.recipe, training.expected
    lines = [
        f"Wrote {output}, revision {recipe.revision}",
        f"  features  {recipe.features.kind}, in blocks of {recipe.features.block} px",
        f"  maps      {' and '.join(f'{each.columns}x{each.rows}' for each in (recipe.detection, recipe.recognition))}",
        f"  classes   {', '.join(recipe.boundaries.defect_classes)}",
        f"  belt      {'found beside the pieces' if recipe.belt else 'none: the piece fills the image'}",
    ]
    if expected:
        found, wrong = expected.defects - expected.escapes, sum(each[2] for each in expected.per_class.values())
        lines += [
            f"Expect, by {training.held_aside} images held aside, and with 95 % confidence:",
            f"  escapes        {_interval(expected.escapes, expected.defects)}",
            f"  false alarms   {_interval(expected.false_alarms, expected.detections)}",
            f"  wrong classes  {_interval(wrong, found)}",
        ]
    else:
        lines.append("No labelled defects were held aside, so training cannot tell what error rates to expect.")
        lines.append(f"Check it and show it examples with: oksa studio {output}")
    return "\n".join(lines)
