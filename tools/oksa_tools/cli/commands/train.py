from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_tools.cli.inspecting import BitDepthOption, ClusterOption, note, say_what_was_read

if TYPE_CHECKING:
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
            help="classic, context or learned. Default: learned with labels, else context.", rich_help_panel=FEATURES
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
    from oksa_fastpath.storage import write_durably
    from oksa_tools.cli.values import check_recipe_output, parse_map_size, parse_pixel_size
    from oksa_tools.datasets import load_dataset
    from oksa_tools.progress import progress_bar
    from oksa_tools.training import TrainingOptions, label_by_painting, run_training

    check_recipe_output(output)
    painted = Recipe.load(labels_from) if labels_from else None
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
        pixel_size=parse_pixel_size(mm_per_px) if mm_per_px else painted.pixel_size if painted else None,
        rules=load_rules(rules) if rules else painted.grading.rules if painted else None,
        inherited_classes=painted.boundaries.classes[1:] if painted else (),
        cluster=cluster,
    )
    dataset = load_dataset(data, labels, bit_depth or (painted.bit_depth if painted else None), "training")
    say_what_was_read(dataset)
    with progress_bar() as progress:
        if painted:
            dataset = label_by_painting(painted, dataset, progress)
        training = run_training(dataset, options, progress)
    if output.is_file():  # it may hold hours of painting
        write_durably(kept := output.with_name(f"{output.name}.bak"), output.read_bytes())
        note(f"the earlier {output.name} is kept as {kept.name}")
    training.recipe.save(output)
    for text in training.notes:
        note(text)
    typer.echo(_summary(training, output))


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
        basis = (
            f"on {training.held_aside} images held aside ({expected.defects} defects)"
            if training.held_aside
            else "on the training images, too few to hold any aside; new pieces will fare worse"
        )
        lines.append(
            f"Expect {expected.escape} % escapes, {expected.false_alarm} % false alarms "
            f"and {expected.wrong_class} % wrong classes, as measured {basis}."
        )
    else:
        lines.append(f"Check and paint the boundaries with: oksa studio {output}")
    return "\n".join(lines)
