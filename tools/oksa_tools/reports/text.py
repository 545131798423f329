"""A report for the terminal."""

from typing import TYPE_CHECKING

from oksa_daemon.records.summary import Summary
from oksa_tools.remote.options import local_time, plain, table
from oksa_tools.reports.shares import share
from oksa_tools.reports.totals import report_tables

if TYPE_CHECKING:
    from oksa_tools.reports.limits import LimitRanking

_MOST_ROWS = 10


def describe_summary(title: str, summary: Summary, ranking: "LimitRanking | None") -> str:
    """Write the counts and the tables of a summary that has pieces."""
    total = summary.total
    counts = [
        ("Accepted", total.accepted),
        ("Rejected", total.rejected),
        ("Not inspected", total.uninspected),
        *((f"  {outcome.replace('_', ' ')}", count) for outcome, _, count in summary.uninspected),
    ]
    span = f"from {local_time(summary.first or 0)} to {local_time(summary.last or 0)}"
    lines = [
        plain(f"{title}: {total.pieces} pieces {span}"),
        table([[f"{count:>9}", f"{share(count, total.pieces):>7}", text] for text, count in counts]),
    ]
    for count, text in (summary.unrecorded, "have no record"), (summary.forced, "had forced results"):
        if count:
            lines.append(f"{count} more pieces {text}.")
    for each in report_tables(summary, ranking, _MOST_ROWS):
        lines += ["", plain(each.title), table([each.header, *each.rows], figures_from=each.texts)]
        lines += [each.note] if each.note else []
    return "\n".join(lines)
