"""The report's plots, as SVG files."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oksa_tools.evaluation.curves import Curves
from oksa_tools.evaluation.evaluation import PieceScore
from oksa_tools.evaluation.scores import Scores, percent

_BLUE, _RED = "#0072b2", "#d55e00"


def trade_off(curves: Curves, painted: Scores) -> bytes:
    """Plot escapes against false alarms along each curve, with a star for the recipe as it is painted."""
    axes = _axes("False alarms, % of detections", "Escapes, % of labelled defects")
    for (stage, curve), colour in zip(curves.items(), (_BLUE, _RED), strict=True):
        points = [(scores.false_alarm, scores.escape) for scores in curve if scores.detections]
        axes.plot(
            *np.reshape(points, (-1, 2)).T, ".-", color=colour, label=f"moving the {stage} boundary", clip_on=False
        )
    axes.plot(painted.false_alarm, painted.escape, "k*", markersize=13, label="as painted", clip_on=False)
    axes.set(xlim=(0, max(axes.get_xlim()[1], 5)), ylim=(0, max(axes.get_ylim()[1], 5)))
    axes.legend(frameon=False)
    return _svg(axes)


def escapes_by_class(scores: Scores) -> bytes:
    """Plot a bar for each class's share of escapes."""
    classes = scores.per_class
    axes = _axes("Escapes, % of the class's labels", "", height=max(3.8, 0.25 * len(classes)))
    bars = axes.barh(
        range(len(classes)), [percent(escapes, labels) for labels, escapes, _ in classes.values()], color=_BLUE
    )
    axes.bar_label(bars, [f" {escapes} of {labels}" for labels, escapes, _ in classes.values()])
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlim(0, max(1.2 * axes.get_xlim()[1], 5))
    axes.grid(False, axis="y")
    return _svg(axes)


def mistakes_by_piece(pieces: list[PieceScore]) -> bytes:
    """Plot how many of the mistakes lie on the worst pieces, as in figure 35 of the thesis."""
    axes = _axes("Pieces, the worst first, %", "Share of all such mistakes, %")
    kinds = {"escapes": [piece.escapes for piece in pieces], "false alarms": [piece.false_alarms for piece in pieces]}
    for (name, counts), colour in zip(kinds.items(), (_BLUE, _RED), strict=True):
        running = np.cumsum([0, *sorted(counts, reverse=True)])
        share = 100 * running / max(running[-1], 1)
        axes.plot(np.linspace(0, 100, len(share)), share, color=colour, label=f"{running[-1]} {name}")
    axes.set(xlim=(0, 100), ylim=(0, 102))
    axes.legend(frameon=False, loc="lower right")
    return _svg(axes)


def _axes(x_label: str, y_label: str, height: float = 3.8) -> Axes:
    axes = Figure((5.4, height), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e4e4")
    return axes


def _svg(axes: Axes) -> bytes:
    file = BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
