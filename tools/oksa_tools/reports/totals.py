"""A report's tables of amounts, as text cells that the terminal and the page both show."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from oksa_daemon.records.summary import ProductTally, Summary, Tally
from oksa_tools.remote.options import product_name
from oksa_tools.reports.shares import share

if TYPE_CHECKING:
    from oksa_tools.reports.limits import LimitRanking


@dataclass
class ReportTable:
    """A table whose first `texts` columns hold words, and the rest figures."""

    key: str  # its id on the page
    title: str
    header: list[str]
    rows: list[list[str]]
    texts: int = 1
    note: str = ""
    bars: list[tuple[float, str]] = field(default_factory=list)  # for each row: a size, and what it is of


def report_tables(summary: Summary, ranking: "LimitRanking | None", most: int) -> Iterator[ReportTable]:
    """Yield the tables that have something to show. Each lists at most so many orders, limits or overrules."""
    has_several = len(summary.products) > 1
    if has_several or any(each.order for each in summary.orders):
        yield _orders(summary, most)
    for product in summary.products:
        of_product = f" of product {product_name(product.recipe_number, product.recipe_name)}" * has_several
        if product.grades:
            yield _grades(summary, product, f"Grades{of_product}")
        if product.parts:
            yield _parts(product, f"Parts{of_product}")
    if ranking is None:
        if summary.downgrades:
            yield _first_broken(summary, most)
    elif ranking.limits or ranking.several:
        yield _limits(ranking, has_several, most)
    if summary.overrules:
        rows = [[grade, said, f"{count:,}"] for grade, said, count in summary.overrules[:most]]
        yield ReportTable("overrules", "Operators' overrules", ["Grade given", "The operator's", "Pieces"], rows, 2)


def _amounts(tally: Tally, whole: Tally) -> dict[str, str]:
    """Return a tally's figures by their headings, without those that no piece of the whole report has."""
    width = tally.mean_width_mm
    cells = {
        "Length, m": (whole.length_m, f"{tally.length_m:,.1f}"),
        "Width, mm": (whole.area_m2, "" if width is None else f"{width:.1f}"),
        "Area, m2": (whole.area_m2 and not whole.volume_m3, f"{tally.area_m2:,.2f}"),
        "Volume, m3": (whole.volume_m3, f"{tally.volume_m3:,.3f}"),
        "Value": (whole.value, f"{tally.value:,.2f}"),
        "Overruled": (whole.overruled, f"{tally.overruled:,}"),
    }
    return {heading: text for heading, (is_known, text) in cells.items() if is_known}


def _orders(summary: Summary, most: int) -> ReportTable:
    rows = [
        [
            each.order or "(none)",
            product_name(each.recipe_number, each.recipe_name),
            f"{each.total.pieces:,}",
            share(each.total.accepted, each.total.pieces),
            *_amounts(each.total, summary.total).values(),
        ]
        for each in summary.orders[-most:]
    ]
    header = ["Order", "Product", "Pieces", "Yield", *_amounts(summary.total, summary.total)]
    title = f"The latest {most} orders" if len(summary.orders) > most else "Orders"
    return ReportTable("orders", title, header, rows, 2)


def _grades(summary: Summary, product: ProductTally, title: str) -> ReportTable:
    total = product.total
    listed = [(grade, "accept" if accept else "reject", tally) for grade, accept, tally in product.grades]
    if total.uninspected:
        listed.append(("not inspected", "reject", Tally(uninspected=total.uninspected)))
    rows = [
        [grade, route, f"{tally.pieces:,}", share(tally.pieces, total.pieces), *_amounts(tally, summary.total).values()]
        for grade, route, tally in listed
    ]
    of_all = f"yield {share(total.accepted, total.pieces)}"
    rows.append(["All", of_all, f"{total.pieces:,}", "", *_amounts(total, summary.total).values()])
    bars = [
        (float(tally.pieces), "accepted" if tally.accepted else "rejected" if tally.rejected else "uninspected")
        for _, _, tally in listed
    ]
    lacking = product.without_volume if summary.total.volume_m3 else 0
    note = f"The volume leaves out {lacking:,} graded pieces, of which a size is not known." if lacking else ""
    header = ["Grade", "Route", "Pieces", "Share", *_amounts(total, summary.total)]
    return ReportTable("grades", title, header, rows, 2, note, bars)


def _parts(product: ProductTally, title: str) -> ReportTable:
    rows = [
        [
            each.grade,
            f"{each.length_mm:g}",
            f"{each.parts:,}",
            f"{each.parts * each.length_mm / 1e3:,.1f}",
            f"{each.value:,.2f}",
        ]
        for each in product.parts
    ]
    sold_m = sum(each.parts * each.length_mm for each in product.parts) / 1e3
    note = f"The parts make up {share(sold_m, product.total.length_m)} of the pieces' length."
    bars = [(each.value, "value") for each in product.parts]
    return ReportTable(
        "parts", title, ["Grade", "Stock length, mm", "Parts", "Length, m", "Value"], rows, 1, note, bars
    )


def _limits(ranking: "LimitRanking", names_products: bool, most: int) -> ReportTable:
    limits = ranking.limits[:most]
    has_prices = any(limit.gain for limit in limits)
    rows = [
        [
            *[product_name(limit.recipe_number, limit.recipe_name)] * names_products,
            *(limit.grade, limit.rule, f"{limit.pieces:,.0f}"),
            *[f"{limit.gain:,.2f}"] * has_prices,
        ]
        for limit in limits
    ]
    notes = ["Each limit is lifted alone, so the figures do not add up."]
    if round(ranking.several):
        notes.append(f"{ranking.several:,.0f} downgraded pieces would gain from no single limit.")
    if ranking.examined < ranking.graded:
        notes.append(f"Estimated from {ranking.examined:,} of {ranking.graded:,} graded pieces.")
    header = [*["Product"] * names_products, "Grade", "Limit", "Pieces", *["Value"] * has_prices]
    bars = [(limit.gain if has_prices else limit.pieces, "value") for limit in limits]
    title = "What lifting a limit would recover"
    return ReportTable("limits", title, header, rows, 2 + names_products, " ".join(notes), bars)


def _first_broken(summary: Summary, most: int) -> ReportTable:
    listed = summary.downgrades[:most]
    rows = [[rule, grade, f"{count:,}", share(count, summary.total.pieces)] for rule, grade, count in listed]
    note = "A piece that breaks several limits counts for one of them only."
    bars = [(float(count), "value") for _, _, count in listed]
    return ReportTable(
        "downgrades", "Causes of downgrades", ["Limit", "Grade given", "Pieces", "Share"], rows, 2, note, bars
    )
