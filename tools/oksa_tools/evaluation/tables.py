"""An evaluation's tables, as the terminal and the report both show them."""

from collections import Counter
from typing import NamedTuple

from oksa_tools.evaluation.evaluation import Evaluation
from oksa_tools.evaluation.scores import Scores, percent


class Table(NamedTuple):
    """A table of text cells. The first cell of each row is its name."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        """Return the table in aligned columns, never squeezed to the terminal's width, which would cut figures."""
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligned = ([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for name, *cells in rows)
        return "\n".join([self.title, *("  " + "  ".join(cells).rstrip() for cells in aligned)])


def rate(count: int, total: int) -> str:
    """Format a share as a percentage, or as a dash if the total is 0."""
    return f"{percent(count, total):.1f} %" if total else "-"


def _rates(title: str, *rows: tuple[str, int, int]) -> Table:
    cells = [[name, rate(count, total), f"{count} of {total}"] for name, count, total in rows]
    return Table(title, ["", "rate", "count"], cells)


def defect_table(scores: Scores) -> Table:
    """Tabulate the four error rates of defects."""
    return _rates(
        "Defects",
        ("Escapes", scores.escapes, scores.defects),
        ("False alarms", scores.false_alarms, scores.detections),
        ("Wrong class", scores.misnamed, scores.defects - scores.escapes),
        ("Found at IoU 0.5", scores.fitted, scores.defects),
    )


def image_table(evaluation: Evaluation) -> Table:
    """Tabulate the errors on whole images, by what was found and by how they were graded."""
    images = evaluation.scores.images
    defective, good = evaluation.scores.defective_images, evaluation.scores.good_images
    table = _rates(
        "Images",
        ("Defective, with nothing found", images[True, False], defective),
        ("Good, with something found", images[False, True], good),
        ("Defective, accepted by the grading", *evaluation.routed(defective=True, accepted=True)),
        ("Good, rejected by the grading", *evaluation.routed(defective=False, accepted=False)),
        ("Not inspected", len(evaluation.not_inspected), defective + good),
    )
    if evaluation.auroc is not None:
        table.rows.append(["AUROC of the pieces' scores", f"{evaluation.auroc:.1f} %", *[""] * (len(table.header) - 2)])
    return table


def class_table(scores: Scores) -> Table:
    """Tabulate each class's escapes and wrong classes."""
    rows = [
        [name, str(labels), rate(escapes, labels), rate(misnamed, labels - escapes)]
        for name, (labels, escapes, misnamed) in scores.per_class.items()
    ]
    return Table("Classes", ["", "labels", "escapes", "wrong class"], rows)


def confusion_table(scores: Scores, numbered: bool = False) -> Table:
    """Tabulate labelled against reported classes. With `numbered`, columns are headed by row numbers, to save room."""
    labelled = list(scores.per_class)
    reported = Counter(name for _, name in scores.confusion if name is not None and name not in labelled)
    classes: list[str | None] = [*labelled, *sorted(reported)]
    heads = [str(number) if numbered else str(name) for number, name in enumerate(classes, 1)]
    names = [f"{number:>2} {name}" if numbered else str(name) for number, name in enumerate(classes, 1)]
    rows = [
        [name, *(str(scores.confusion[row, column] or ".") for column in [*classes, None])]
        for name, row in zip([*names, "   " * numbered + "false alarms"], [*classes, None], strict=True)
    ]
    return Table("Confusion: labelled (rows) against reported (columns)", ["", *heads, "escaped"], rows)
