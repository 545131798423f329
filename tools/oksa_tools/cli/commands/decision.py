"""`oksa decision`: trains and tests the learned decision on a recipe file, and manages it on a station."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from oksa_daemon.api import feedback_calls as calls
from oksa_daemon.api.protocol import Call, Nothing
from oksa_fastpath import Recipe
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.ensemble import DEFAULT_FUSION, DEFAULT_LEARNER
from oksa_fastpath.decision.fusion import FUSIONS
from oksa_fastpath.decision.incremental import LEARNERS
from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import RecipeArgument, note
from oksa_tools.cli.values import check_recipe_output, parse_pixel_size
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, describe_activation, local_time, plain, table

if TYPE_CHECKING:
    from oksa_tools.decision.piece_labels import JudgedPiece

app = typer.Typer(name="decision", help="The learned accept/reject decision.", no_args_is_help=True)

FILES, STATION = "On a recipe file", "On a station"
DataArgument = Annotated[Path, Argument(help="Images in good and bad folders, with defect labels, or with --labels.")]
LabelsOption = Annotated[Path | None, Option(metavar="SHEET.csv", help="Columns: file, verdict, operator, confidence.")]
ByRulesOption = Annotated[
    bool, Option("--by-rules", help="Take the verdicts from the recipe's rules on the labelled defects.")
]
ScaleOption = Annotated[
    str | None, Option(metavar="ACROSSxALONG", help="The images' pixel size. Default: the recipe's, which it replaces.")
]
OutputOption = Annotated[Path | None, Option("--output", "-o", help="Write here, and leave RECIPE as it is.")]
LearnerOption = Annotated[str, Option(help=f"Each operator's classifier: {', '.join(LEARNERS)}.")]
FusionOption = Annotated[str, Option(help=f"How they are fused: {', '.join(FUSIONS)}.")]


@app.command(rich_help_panel=FILES)
def train(
    recipe_file: RecipeArgument,
    data: DataArgument,
    output: OutputOption = None,
    labels: LabelsOption = None,
    by_rules: ByRulesOption = False,
    mm_per_px: ScaleOption = None,
    classifier: Annotated[list[str] | None, Option(help="Choose among these only. Default: all ten.")] = None,
    criterion: Annotated[str, Option(help="For the features' thresholds: linear, distance or tree.")] = "linear",
    learner: LearnerOption = DEFAULT_LEARNER,
    fusion: FusionOption = DEFAULT_FUSION,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Learn to accept and reject from judged images. The decision starts in shadow mode."""
    from oksa_tools.decision.families import FAMILIES
    from oksa_tools.decision.training import DecisionOptions, train_decision
    from oksa_tools.progress import progress_bar

    families = [name.lower() for name in classifier or FAMILIES]
    options = DecisionOptions(families, criterion.lower(), learner.lower(), fusion.lower(), seed)
    recipe, output = _load_to_scale(recipe_file, mm_per_px), output or recipe_file
    check_recipe_output(output)
    pieces = _judged_pieces(recipe, data, labels, by_rules)
    with progress_bar() as progress:
        classes = recipe.boundaries.defect_classes
        decision, trials = train_decision(pieces, classes, options, lambda share: progress("Cross-validating", share))
    rows: list[list[object]] = [["Classifier", "Balanced accuracy", "Best setting"]]
    for trial in trials:
        setting = ", ".join(f"{name} {value}" for name, value in trial.setting.items())
        rows.append([trial.family, _percent(1 - trial.error), setting])
    print(table(rows))
    recipe = recipe.replace(grading=recipe.grading.with_decision(decision))
    recipe.save(output)
    print(f"\nWrote {output}, revision {recipe.revision}, with {trials[0].family} in shadow mode.")
    print("Images that the recipe itself was trained on flatter it. Try others with `oksa decision test`.")


@app.command(rich_help_panel=FILES)
def test(
    recipe_file: RecipeArgument,
    data: DataArgument,
    labels: LabelsOption = None,
    by_rules: ByRulesOption = False,
    mm_per_px: ScaleOption = None,
    sort: Annotated[
        bool, Option("--sort", help="If it agrees well enough, write the recipe so that it sorts.")
    ] = False,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the decision in shadow mode on judged images that it has not seen, and show its agreement."""
    from oksa_tools.decision.training import shadow_run, unseen_pieces

    recipe = _load_to_scale(recipe_file, mm_per_px)
    if recipe.grading.decision is None:
        raise OksaError(f"{recipe_file} has no learned decision; make one with `oksa decision train`")
    if output and not sort:
        raise OksaError("--output goes with --sort; without it nothing is written")
    judged = _judged_pieces(recipe, data, labels, by_rules)
    pieces = unseen_pieces(recipe.grading.decision, judged)
    if not pieces:
        raise OksaError(f"{data}: no judged image is new to the decision; test it on others than it was trained on")
    if left_out := len(judged) - len(pieces):
        note(f"left out {left_out} images that are copies, or that the decision was trained on")
    decision = shadow_run(recipe.grading.decision, recipe.grading.rules, pieces)
    agreement = decision.agreement
    figures = {"learned": agreement.learned, "rules": agreement.rules, "objection": agreement.objection}
    print(_json(figures | msgspec.structs.asdict(agreement)) if as_json else _describe(agreement, sorts=sort))
    if sort:
        recipe = recipe.replace(grading=recipe.grading.with_decision(decision.in_mode(sort=True)))
        recipe.save(output or recipe_file)
        typer.echo(f"Wrote {output or recipe_file}, revision {recipe.revision}: the decision sorts.", err=as_json)


@app.command(rich_help_panel=STATION)
def status(station: StationOption = None, as_json: JsonOption = False) -> None:
    """Show the decision's mode, and how well it agrees with the operators."""
    with StationClient(station) as client:
        standing = client.call(calls.DECISION_STATUS, Nothing())
    if as_json:
        print(_json(standing))
        return
    modes = {
        "none": "no learned decision yet",
        "shadow": "shadow: the rules sort",
        "sort": "the learned decision sorts",
    }
    rows: list[list[object]] = [["Mode", modes[standing.mode]], ["Revision", standing.revision]]
    if standing.mode != "none":
        rows.append(["Starts from", standing.model or "the rules"])
        rows.append(["Operators", ", ".join(standing.operators) or "none"])
        rows.append(["Learns by", f"{standing.learner}, fused by {standing.fusion}"])
    print(table([*rows, ["Verdicts to learn", standing.waiting]]))
    if standing.mode != "none":
        print(f"\n{_describe(standing.agreement, standing.mode == 'sort')}")


@app.command(rich_help_panel=STATION)
def review(
    station: StationOption = None,
    count: Annotated[int, Option("--count", "-n", min=1, max=200)] = 20,
    operator: Annotated[str | None, Option(help="Also list pieces that only others have judged.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List recent pieces that nobody has judged, the least certain first."""
    with StationClient(station) as client:
        doubts = client.call(calls.REVIEW, calls.ReviewRequest(count=count, operator=operator and plain(operator)))
    rows: list[list[object]] = [["Record", "PLC id", "Time", "Certainty", "Leans to", "Grade", "Reason"]]
    for doubt in doubts:
        record, result = doubt.record, doubt.record.result
        if as_json:
            known = {"record": record.id, "plc_id": record.plc_id, "time": record.time, "certainty": doubt.certainty}
            print(_json(known | {"accept": doubt.accept, "result": result.readable()}))
        leaning = f"{doubt.certainty:.2f}", "accept" if doubt.accept else "reject"
        rows.append([record.id, record.plc_id, local_time(record.time), *leaning, result.grade, result.reason])
    if not as_json:
        print(table(rows) if doubts else "No recent piece waits for a verdict.")


@app.command(rich_help_panel=STATION)
def disagreement(station: StationOption = None, as_json: JsonOption = False) -> None:
    """Show where operators differ from the line and from each other."""
    with StationClient(station) as client:
        found = client.call(calls.DISAGREEMENT, Nothing())
    if as_json or not found.operators:
        print(_json(found) if as_json else "No operator has given a verdict yet.")
        return
    operators: list[list[object]] = [["Operator", "Verdicts", "Rejected", "Overruled the line"]]
    operators += [[each.name, each.verdicts, each.rejected, each.overruled] for each in found.operators]
    pairs: list[list[object]] = [["Operators", "Both judged", "Differed", "Their classifiers differ on"]]
    for pair in found.pairs:
        predicted = "" if pair.predicted is None else _percent(pair.predicted)
        pairs.append([f"{pair.first}, {pair.second}", pair.both_judged, pair.differed, predicted])
    disputes: list[list[object]] = [["Record", "PLC id", "Grade", "Accepted by", "Rejected by"]]
    for verdicts in found.disputes:
        sides = (", ".join(each.operator for each in verdicts if each.accept == side) for side in (True, False))
        disputes.append([verdicts[0].record, verdicts[0].plc_id, verdicts[0].line_grade, *sides])
    print("\n\n".join(table(rows) for rows in (operators, pairs, disputes) if rows[1:]))


@app.command(rich_help_panel=STATION)
def learn(station: StationOption = None) -> None:
    """Make a revision of the waiting verdicts now, and not within a minute."""
    _change(station, calls.LEARN, Nothing())


@app.command("sort", rich_help_panel=STATION)
def start_sorting(station: StationOption = None) -> None:
    """Let the decision sort, if it has agreed well enough in shadow mode."""
    _change(station, calls.MODE, calls.ModeRequest(sort=True))


@app.command(rich_help_panel=STATION)
def shadow(station: StationOption = None) -> None:
    """Let the rules alone sort. The decision goes on learning."""
    _change(station, calls.MODE, calls.ModeRequest(sort=False))


@app.command(rich_help_panel=STATION)
def reset(
    station: StationOption = None,
    learner: LearnerOption = DEFAULT_LEARNER,
    fusion: FusionOption = DEFAULT_FUSION,
    keep_model: Annotated[bool, Option(help="Keep what was trained in batch.")] = True,
) -> None:
    """Forget what the operators taught, and start again in shadow mode. `oksa rollback` undoes it."""
    _change(
        station, calls.RESET, calls.ResetRequest(learner=learner.lower(), fusion=fusion.lower(), keep_model=keep_model)
    )


def _change(station: str | None, call: Call, request: Any) -> None:
    with StationClient(station) as client:
        print(describe_activation(client.address.name, client.call(call, request)))


def _load_to_scale(recipe_file: Path, mm_per_px: str | None) -> Recipe:
    """Load a recipe that has a pixel size. Features learned at a made-up scale would mislead on a station."""
    recipe = Recipe.load(recipe_file)
    if mm_per_px:
        return recipe.replace(pixel_size=parse_pixel_size(mm_per_px))
    if recipe.pixel_size is None:
        raise OksaError(
            f"{recipe_file} has no pixel size, and the decision learns sizes in mm; give --mm-per-px as on the "
            "station, or --mm-per-px 1 for images that no station will see"
        )
    return recipe


def _judged_pieces(recipe: Recipe, data: Path, labels: Path | None, by_rules: bool) -> list["JudgedPiece"]:
    from oksa_tools.decision.piece_labels import load_judged_pieces
    from oksa_tools.progress import progress_bar

    with progress_bar() as progress:
        judged = load_judged_pieces(recipe, data, labels, by_rules, lambda share: progress("Inspecting", share))
    good = sum(piece.lean > 0 for piece in judged.pieces)
    for text in [*judged.notes, f"{good} good and {len(judged.pieces) - good} bad pieces, by {judged.source}"]:
        note(plain(text))
    return judged.pieces


def _describe(agreement: Agreement, sorts: bool) -> str:
    rows: list[list[object]] = [["Verdict", "Pieces", "Learned agrees", "Rules agree"]]
    for name, shares in ("accept", agreement.accepted), ("reject", agreement.rejected), ("balanced", agreement):
        rows.append([name, shares.pieces, _percent(shares.learned), _percent(shares.rules)])
    if sorts:
        return table(rows)
    conclusion = f"It may not sort: {agreement.objection}." if agreement.objection else "It may sort."
    return f"{table(rows)}\n\n{conclusion}"


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
