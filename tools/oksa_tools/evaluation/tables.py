"""An evaluation's tables, as the terminal and the report both show them."""

from collections import Counter
from typing import NamedTuple

from oksa_tools.evaluation.evaluation import Evaluation
from oksa_tools.evaluation.scores import Scores, percent


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        """Never squeezed to the terminal's width, which would cut the figures."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for name, *cells in lines)
        return "\n".join([self.title, *("  " + "  ".join(cells).rstrip() for cells in aligned)])


def rate(part: int, whole: int) -> str:
    return f"{percent(part, whole):.1f} %" if whole else "-"


def _rates(title: str, *rows: tuple[str, int, int]) -> Table:
    return Table(
        title, ["", "rate", "count"], [[name, rate(*counts), "{} of {}".format(*counts)] for name, *counts in rows]
    )


def defect_table(scores: Scores) -> Table:
    return _rates(
        "Defects",
        ("Escapes", scores.escapes, scores.defects),
        ("False alarms", scores.false_alarms, scores.detections),
        ("Wrong class", scores.misnamed, scores.defects - scores.escapes),
        ("Found at IoU 0.5", scores.fitted, scores.defects),
    )


def image_table(evaluation: Evaluation) -> Table:
    images, routes = evaluation.scores.images, evaluation.routes
    defective, good = evaluation.scores.defective_images, evaluation.scores.good_images
    return _rates(
        "Images",
        ("Defective, with nothing found", images[True, False], defective),
        ("Good, with something found", images[False, True], good),
        ("Defective, accepted by the grading", routes[True, True], defective),
        ("Good, rejected by the grading", routes[False, False], good),
        ("Not inspected", len(evaluation.not_inspected), defective + good),
    )


def class_table(scores: Scores) -> Table:
    rows = [
        [name, str(labels), rate(escapes, labels), rate(misnamed, labels - escapes)]
        for name, (labels, escapes, misnamed) in scores.per_class.items()
    ]
    return Table("Classes", ["", "labels", "escapes", "wrong class"], rows)


def confusion_table(scores: Scores, numbered: bool = False) -> Table:
    """With `numbered`, a column is headed by its class's row number, which keeps the table narrow."""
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
