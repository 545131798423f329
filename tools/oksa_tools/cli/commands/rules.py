"""`oksa rules`: checks grading rules, moves them in and out of a recipe, and tries them on labelled images."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import FacesOption, RecipeArgument, note, open_cameras
from oksa_tools.remote.options import JsonOption, plain, table

if TYPE_CHECKING:
    from oksa_fastpath import Recipe

app = typer.Typer(name="rules", help="Check grading rules, and put them into a recipe.", no_args_is_help=True)

RulesArgument = Annotated[Path, Argument(metavar="RULES.toml")]

_VALUE_WORDS = {
    "value_recovered": "Value of the chosen parts by the labels, against the best cuts",
    "parts_oversold": "Parts sold above their true grade",
    "gain_over_uncut": "Gain over not cutting",
}


@app.command()
def check(
    rules_file: RulesArgument,
    recipe_file: Annotated[Path | None, Option("--recipe", help="Check the class names against this recipe.")] = None,
) -> None:
    """Read rules, and say back in words what they mean."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import load_rules
    from oksa_fastpath.grading.wording import describe_rules

    rules = load_rules(rules_file)
    classes = _with_rules(Recipe.load(recipe_file), rules_file).boundaries.defect_classes if recipe_file else None
    print("\n".join(map(plain, describe_rules(rules, classes))))


@app.command("set")
def set_rules(
    recipe_file: RecipeArgument,
    rules_file: RulesArgument,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here, and leave RECIPE as it is.")] = None,
) -> None:
    """Put rules into a recipe file. For a running station, `oksa push RULES.toml` is enough."""
    from oksa_fastpath import Recipe

    recipe = _with_rules(Recipe.load(recipe_file), rules_file)
    recipe.save(output or recipe_file)
    if recipe.pixel_size is None:
        note("the recipe has no pixel size, so away from a station no defect holds a limit in mm")
    grades = plain(", ".join(recipe.grading.grade_names))
    print(f"Wrote {output or recipe_file}, revision {recipe.revision}, with the grades {grades}")


@app.command()
def show(recipe_file: RecipeArgument) -> None:
    """Print a recipe's rules as TOML, to edit and set again."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import format_rules

    print(format_rules(Recipe.load(recipe_file).grading.rules), end="")


@app.command()
def compare(
    recipe_file: RecipeArgument,
    data: Annotated[Path, Argument(help="A folder of images with defect labels.")],
    rules_file: Annotated[Path | None, Option("--rules", help="Use these rules, and not the recipe's.")] = None,
    mm_per_px: Annotated[str | None, Option(metavar="ACROSSxALONG", help="Default: the recipe's.")] = None,
    faces: FacesOption = "1",
    as_json: JsonOption = False,
) -> None:
    """Compare the grades and cuts from the defects found with those from the defects labelled."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.result import NOT_INSPECTED
    from oksa_tools.cli.values import parse_pixel_size
    from oksa_tools.datasets import load_dataset
    from oksa_tools.decision.grade_agreement import compare_grades
    from oksa_tools.evaluation.grouping import whole_pieces
    from oksa_tools.progress import progress_bar

    recipe = Recipe.load(recipe_file)
    recipe = recipe.replace(pixel_size=parse_pixel_size(mm_per_px)) if mm_per_px else recipe
    recipe = _with_rules(recipe, rules_file) if rules_file else recipe
    inspector = open_cameras(recipe, None, faces=faces)
    dataset = load_dataset(data, bit_depth=recipe.bit_depth, purpose="scoring")
    samples = [sample for sample in dataset.samples if sample.fully_labelled]
    if not any(sample.labels for sample in samples):
        raise OksaError("the images have no defect labels to compare with; give label files or masks")
    pieces, left_out = whole_pieces(samples, inspector.sides)
    for text in dataset.notes + left_out:
        note(text)
    with progress_bar() as progress:
        found = compare_grades(inspector, pieces, lambda share: progress("Inspecting", share))
    names, counts = [NOT_INSPECTED, *recipe.grading.grade_names], found.counts.tolist()
    agreement, largest = round(100 * found.agreement, 1), round(100 * found.largest_share, 1)
    values = found.values.figures() if found.values else {}
    if as_json:
        figures = {"agreement": agreement, "largest_share": largest, "passed_bad": found.passed_bad}
        print(json.dumps(figures | values | {"grades": names, "counts": counts}))
        return
    rows = [[name, *row[1:], row[0]] for name, row in zip(names[1:], counts[1:], strict=True)]
    print(table([["labelled \\ found", *names[1:], names[0]], *rows]))
    print(f"\n{agreement} % of {found.counts.sum()} pieces get the same grade. The largest grade holds {largest} %.")
    print(f"Accepted although the labels reject them: {found.passed_bad}")
    for key, words in _VALUE_WORDS.items():
        if values.get(key) is not None:
            print(f"{words}: {values[key]} %")


def _with_rules(recipe: "Recipe", rules_file: Path) -> "Recipe":
    from oksa_fastpath.grading import load_rules

    grading = recipe.grading.with_rules(load_rules(rules_file))
    try:
        recipe = recipe.replace(grading=grading)
    except OksaError as error:
        raise OksaError(f"{rules_file}: {error}") from error
    return recipe
