"""`oksa rules`: checks grading rules, moves them in and out of a recipe, and tries them on labelled images."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import RecipeArgument, note
from oksa_tools.remote.options import JsonOption, plain, table

if TYPE_CHECKING:
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading.rules import Ignore, Limit, Rules

app = typer.Typer(name="rules", help="Check grading rules, and put them into a recipe.", no_args_is_help=True)

RulesArgument = Annotated[Path, Argument(metavar="RULES.toml")]


@app.command()
def check(
    rules_file: RulesArgument,
    recipe_file: Annotated[Path | None, Option("--recipe", help="Check the class names against this recipe.")] = None,
) -> None:
    """Read rules, and say back in words what they mean."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import load_rules

    rules = load_rules(rules_file).in_latest_version()
    classes = _with_rules(Recipe.load(recipe_file), rules_file).boundaries.defect_classes if recipe_file else None
    print(_in_words(rules, classes))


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
    grades = plain(", ".join(recipe.grading.grade_names))
    print(f"Wrote {output or recipe_file}, revision {recipe.revision}, with the grades {grades}")


@app.command()
def show(recipe_file: RecipeArgument) -> None:
    """Print a recipe's rules as TOML, to edit and set again."""
    import msgspec
    import tomli_w

    from oksa_fastpath import Recipe

    rules = Recipe.load(recipe_file).grading.rules.in_latest_version()
    print(tomli_w.dumps(msgspec.to_builtins(rules)), end="")


@app.command()
def compare(
    recipe_file: RecipeArgument,
    data: Annotated[Path, Argument(help="A folder of images with defect labels.")],
    rules_file: Annotated[Path | None, Option("--rules", help="Use these rules, and not the recipe's.")] = None,
    mm_per_px: Annotated[str | None, Option(metavar="ACROSSxALONG", help="Default: the recipe's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the grades from the defects found with those from the defects labelled."""
    from oksa_fastpath import Recipe
    from oksa_fastpath.result import NOT_INSPECTED
    from oksa_tools.cli.values import parse_pixel_size
    from oksa_tools.datasets import load_dataset
    from oksa_tools.decision.grade_agreement import compare_grades
    from oksa_tools.progress import progress_bar

    recipe = Recipe.load(recipe_file)
    recipe = recipe.replace(pixel_size=parse_pixel_size(mm_per_px)) if mm_per_px else recipe
    recipe = _with_rules(recipe, rules_file) if rules_file else recipe
    dataset = load_dataset(data)
    for text in dataset.notes:
        note(text)
    with progress_bar() as progress:
        found = compare_grades(recipe, dataset, lambda share: progress("Inspecting", share))
    names, counts = [NOT_INSPECTED, *recipe.grading.grade_names], found.counts.tolist()
    agreement, largest = round(100 * found.agreement, 1), round(100 * found.largest_share, 1)
    if as_json:
        figures = {"agreement": agreement, "largest_share": largest, "passed_bad": found.passed_bad}
        print(json.dumps(figures | {"grades": names, "counts": counts}))
        return
    rows = [[name, *row[1:], row[0]] for name, row in zip(names[1:], counts[1:], strict=True)]
    print(table([["labelled \\ found", *names[1:], names[0]], *rows]))
    print(f"\n{agreement} % of {found.counts.sum()} pieces get the same grade. The largest grade holds {largest} %.")
    print(f"Accepted although the labels reject them: {found.passed_bad}")


def _with_rules(recipe: "Recipe", rules_file: Path) -> "Recipe":
    from oksa_fastpath.grading import load_rules

    grading = recipe.grading.with_rules(load_rules(rules_file))
    try:
        recipe = recipe.replace(grading=grading)
    except OksaError as error:
        raise OksaError(f"{rules_file}: {error}") from error
    if recipe.pixel_size is None:
        note("the recipe has no pixel size, so away from a station no defect holds a limit in mm")
    return recipe


def _in_words(rules: "Rules", classes: list[str] | None) -> str:
    """Describe the rules. Without a recipe's classes, those that the rules name stand for them."""
    from oksa_fastpath.result import MISSING, UNKNOWN

    texts = [rules.title] if rules.title else []
    texts += map(_ignore_in_words, rules.ignore)
    classes = classes or list(dict.fromkeys([*(name for name, _ in rules.named_classes()), MISSING, UNKNOWN]))
    for ignore in rules.ignore:
        if not (ignore.below_mm or ignore.below_mm2):
            classes = [name for name in classes if name not in rules.members(ignore.classes)]
    for number, grade in enumerate(rules.grades, 1):
        texts.append(f"Grade {number}, {grade.name}: {'accepted' if grade.accept else 'rejected'}")
        for limit_number, limit in enumerate(grade.limits, rules.limits_before(grade) + 1):
            texts.append(f"  {limit_number:>3}  {_limit_in_words(limit)}")
        if grade.allow:
            texts.append(f"       allowed: {', '.join(grade.allow)}")
        if grade is rules.grades[-1]:
            texts.append("       all other pieces")
        elif unlisted := rules.unlisted_classes(grade, classes):
            texts.append(f"       not listed, so not allowed: {', '.join(unlisted)}")
    return "\n".join(map(plain, texts))


def _ignore_in_words(ignore: "Ignore") -> str:
    from oksa_fastpath.result import MISSING, UNKNOWN

    classes = ", ".join(ignore.classes) or f"all but {MISSING} and {UNKNOWN}"
    sizes = [f"{size:g} {unit}" for size, unit in ((ignore.below_mm, "mm"), (ignore.below_mm2, "mm2")) if size]
    below = f" below {' and '.join(sizes)}" if sizes else ""
    return f"Ignored: {classes}{below}"


def _limit_in_words(limit: "Limit") -> str:
    from oksa_fastpath.grading.wording import describe_limit

    most = limit.max if isinstance(limit.max, str) else f"{limit.max:g} {limit.unit}".rstrip()
    remarks = [remark for remark in (limit.name, "" if limit.hard else "soft") if remark]
    in_brackets = f" ({'; '.join(remarks)})" if remarks else ""
    return f"{describe_limit(limit)}: at most {most}{in_brackets}"
