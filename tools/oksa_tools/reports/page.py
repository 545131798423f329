"""A report as one HTML file that needs nothing else."""

import base64
import io
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from matplotlib import dates, rc_context, ticker
from matplotlib.figure import Figure

from oksa_daemon.plc.errors import REMEDIES
from oksa_daemon.records.summary import MAX_LISTED, Summary
from oksa_tools.remote.options import local_time
from oksa_tools.reports.coil import Coil
from oksa_tools.reports.files import drafting
from oksa_tools.reports.shares import ROUTE_COLOURS, share
from oksa_tools.reports.totals import report_tables

if TYPE_CHECKING:
    from oksa_tools.reports.limits import LimitRanking

_SPANS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def write_page(
    title: str, summary: Summary, ranking: "LimitRanking | None", mapped_coil: tuple[Coil, bytes] | None, path: Path
) -> None:
    """Write a report to `path`. `mapped_coil` is a coil with the PNG file of its map."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    environment.filters |= {"time": local_time, "number": "{:,}".format, "share": share}
    page = environment.get_template("page.html").render(
        title=title,
        tables=report_tables(summary, ranking, MAX_LISTED),
        coil=mapped_coil and mapped_coil[0],
        coil_map=mapped_coil and base64.b64encode(mapped_coil[1]).decode(),
        summary=summary,
        colours=ROUTE_COLOURS | {"value": "#0072b2"},
        listed=MAX_LISTED,
        remedies={code.name.lower(): text.replace("`", "") for code, text in REMEDIES.items()},
        timeline=Markup(_timeline(summary)) if summary.timeline else "",
    )
    with drafting(path) as draft:
        draft.write_text(page, "utf-8")


def _timeline(summary: Summary) -> str:
    """Plot the yield and the pieces over time, as SVG. It holds no text of the user's."""
    starts = range(min(summary.timeline), max(summary.timeline) + 1, summary.step)
    counts = {
        name: np.array([getattr(summary.timeline.get(start), name, 0) for start in starts], float)
        for name in ROUTE_COLOURS
    }
    middles = [datetime.fromtimestamp(start + summary.step / 2) for start in starts]
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 3))
    below = np.zeros(len(starts))
    for name, colour in ROUTE_COLOURS.items():
        label = name.replace("uninspected", "not inspected")
        bottom.bar(middles, counts[name], 0.85 * summary.step / 86400, below, color=colour, label=label)
        below = below + counts[name]
    top.plot(
        middles,
        counts["accepted"] / np.where(below > 0, below, np.nan),
        ".-",
        color=ROUTE_COLOURS["accepted"],
        clip_on=False,
    )
    top.set(ylabel="Yield", ylim=(0, 1))
    top.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    unit, seconds = next(span for span in _SPANS.items() if summary.step >= span[1])
    bottom.set_ylabel(
        f"Pieces per {unit}" if summary.step == seconds else f"Pieces per {summary.step // seconds} {unit}s"
    )
    bottom.set_ylim(0, 1.05 * below.max())
    bottom.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    bottom.yaxis.set_major_formatter("{x:,.0f}")
    bottom.xaxis.set_major_formatter(dates.ConciseDateFormatter(bottom.xaxis.get_major_locator()))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    for axes in top, bottom:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e5e7eb")
        axes.set_axisbelow(True)
    svg = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]
