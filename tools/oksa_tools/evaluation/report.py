"""An evaluation as one HTML file that needs no network."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import write_durably
from oksa_tools.evaluation import galleries, plots, tables
from oksa_tools.evaluation.curves import Curves
from oksa_tools.evaluation.evaluation import Evaluation
from oksa_tools.evaluation.tables import Table

_WORST_PIECES = 10


def write_report(
    path: Path,
    title: str,
    recipe: Recipe,
    evaluation: Evaluation,
    curves: Curves,
    comparisons: list[Table],
    notes: list[str],
) -> None:
    """Write the report. `comparisons` are the tables of other settings, and `notes` are shown at the top."""
    scores = evaluation.scores
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    page = environment.get_template("report.html").render(
        title=title,
        recipe=recipe,
        notes=notes,
        images=len(evaluation.pieces),
        summary=[tables.defect_table(scores), tables.image_table(evaluation)],
        trade_off=plots.trade_off(curves, scores),
        class_plot=plots.escapes_by_class(scores),
        class_table=tables.class_table(scores),
        piece_plot=plots.mistakes_by_piece(evaluation.pieces),
        piece_table=_worst_pieces(evaluation),
        confusion=tables.confusion_table(scores),
        comparisons=comparisons,
        galleries={
            kind: list(zip(mistakes, galleries.close_ups(mistakes), strict=True))
            for kind, mistakes in evaluation.largest_mistakes.items()
        },
        colours=(galleries.LABEL_COLOUR, galleries.DEFECT_COLOUR),
        side=galleries.SIDE,
    )
    try:
        write_durably(path, page.encode(errors="replace"))
    except OSError as error:
        raise OksaError(f"{path}: cannot write the report: {error.strerror}") from error


def _worst_pieces(evaluation: Evaluation) -> Table:
    faulty = [piece for piece in evaluation.pieces if piece.escapes or piece.false_alarms]
    worst = sorted(faulty, key=lambda piece: (-piece.escapes, -piece.false_alarms))[:_WORST_PIECES]
    rows = [[piece.path.name, *map(str, piece[1:])] for piece in worst]
    return Table("The worst pieces", ["", "labels", "escapes", "false alarms", "grade"], rows)
