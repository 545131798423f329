"""Draws a coil: its defects by their place along and across, and how each length was sorted."""

import io
from collections import Counter

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oksa_tools.remote.options import plain
from oksa_tools.reports.coil import Coil
from oksa_tools.reports.shares import ROUTE_COLOURS

_DPI = 150
_NAMED_REPEATS = 8
_INK = "#1f2937"


def draw_coil(coil: Coil) -> bytes:
    """Return a coil's map as a PNG file."""
    with rc_context({"text.parse_math": False, "font.size": 9}):  # names are users' text
        figure = Figure(figsize=(12, 1.6 + 2.8 * coil.faces), layout="constrained")
        *faces, routes = figure.subplots(coil.faces + 1, sharex=True, height_ratios=[*[12] * coil.faces, 1])
        counts = Counter(defect.class_name for defect in coil.defects)
        palette = colormaps["tab10" if len(counts) <= 10 else "tab20"]
        for number, (name, count) in enumerate(counts.most_common()):
            colour = palette(number % palette.N)
            for face, axes in enumerate(faces):
                _draw_class(axes, coil, face, name, colour)
            faces[0].plot([], [], "o", color=colour, label=plain(f" {name} ({count:,})"))
        for face, axes in enumerate(faces):
            _draw_repeats(axes, coil, face)
            label = "mm from the left edge" if coil.faces == 1 else f"Face {face + 1}, mm from the left edge"
            axes.set(ylabel=label, ylim=(max(coil.width_mm, 1), 0))
            axes.grid(color="#e5e7eb")
            axes.set_axisbelow(True)
        _draw_routes(routes, coil)
        start, end = coil.lengths[0][0], coil.lengths[-1][1]
        routes.set(xlabel="Running metre", xlim=(start, end), yticks=[])
        name = f"Order {coil.order}" if coil.order else "No order"
        faces[0].set_title(plain(f"{name}: {end - start:,.1f} m, {len(coil.defects):,} defects"), loc="left", size=12)
        figure.legend(loc="outside lower center", ncols=7, frameon=False)
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=_DPI)
    return png.getvalue()


def _draw_class(axes: Axes, coil: Coil, face: int, name: str, colour: tuple) -> None:
    """Draw each defect as a dot, which shows at any scale, on a cross of its true length and width."""
    own = [defect for defect in coil.defects if (defect.face, defect.class_name) == (face, name)]
    if own:
        boxes = [(defect.running_m, defect.length_mm / 1000, defect.left_mm, defect.width_mm) for defect in own]
        start, length, left, width = np.array(boxes).T
        along, across, gaps = start + length / 2, left + width / 2, np.full(len(own), np.nan)
        xs = np.column_stack([start, start + length, gaps, along, along, gaps])
        ys = np.column_stack([across, across, gaps, left, left + width, gaps])
        axes.plot(xs.ravel(), ys.ravel(), color=colour, linewidth=1)
        axes.plot(along, across, "o", color=colour, markersize=3 if len(coil.defects) < 5000 else 1, markeredgewidth=0)


def _draw_repeats(axes: Axes, coil: Coil, face: int) -> None:
    for mark in sorted(coil.repeats, key=lambda mark: -mark.sightings)[:_NAMED_REPEATS]:
        if mark.face == face:
            ends = mark.first_mm / 1000, mark.last_mm / 1000
            axes.plot(ends, [mark.across_mm] * 2, color="#facc15", linewidth=9, alpha=0.5, zorder=1)
            is_late = ends[0] > (coil.lengths[0][0] + coil.lengths[-1][1]) / 2
            axes.annotate(
                plain(f"every {mark.period_mm:.0f} mm" + (f": {mark.roller}" if mark.roller else "")),
                (ends[is_late], mark.across_mm),
                (0, 8 if mark.across_mm > coil.width_mm / 2 else -16),
                textcoords="offset points",
                ha="right" if is_late else "left",
                color=_INK,
                bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
            )


def _draw_routes(axes: Axes, coil: Coil) -> None:
    """Draw the lengths as a band. The worse route lies on top, and has an edge, so that one length in 10,000 shows."""
    for route, colour in ROUTE_COLOURS.items():
        runs: list[list[float]] = []
        for start, end, _ in (length for length in coil.lengths if length[2] == route):
            if runs and start - runs[-1][1] < 1e-3:
                runs[-1][1] = end
            else:
                runs.append([start, end])
        if runs:
            label = route.replace("uninspected", "not inspected")
            spans = [(start, end - start) for start, end in runs]
            axes.broken_barh(spans, (0, 1), color=colour, linewidth=0.5, label=label)
    if coil.restarts:
        axes.vlines(coil.restarts, 0, 1, _INK, linewidth=2, label="restart: metres are missing")
    axes.set_ylim(0, 1)
