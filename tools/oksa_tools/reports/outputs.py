"""The files of a report, told apart by their suffixes. Each kind's libraries load only if it is asked for."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from oksa_daemon.records.record import Scope
from oksa_daemon.records.summary import Summary
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.source import RecordSource
from oksa_tools.reports.coil import Coil, read_coil
from oksa_tools.reports.files import drafting
from oksa_tools.reports.spreadsheet import write_csv, write_defects_csv

if TYPE_CHECKING:
    from oksa_tools.reports.limits import LimitRanking


def check_outputs(paths: list[Path], defects: Path | None) -> None:
    """Raise OksaError for a name that says nothing of what to write, before any work is done."""
    for path in paths:
        if path.suffix.lower() not in (".html", ".htm", ".csv", ".png"):
            raise OksaError(
                f"{path}: name it .html for a page with plots, .csv for a row for each piece, or .png for a coil's map"
            )
    if defects and defects.suffix.lower() != ".csv":
        raise OksaError(f"{defects}: name it .csv")
    if defects and defects.resolve() in [path.resolve() for path in paths]:
        raise OksaError(f"{defects}: the pieces and the defects need a file each")


def write_outputs(
    source: RecordSource,
    scope: Scope,
    title: str,
    summary: Summary,
    ranking: "LimitRanking | None",
    paths: list[Path],
    defects: Path | None,
    separator: str,
) -> None:
    """Write the files that `check_outputs` has passed. The page of one order of a web includes its map."""

    @cache
    def mapped_coil() -> tuple[Coil, bytes]:
        from oksa_tools.reports.coil_map import draw_coil

        coil = read_coil(source, scope)
        return coil, draw_coil(coil)

    for path in paths:
        match path.suffix.lower():
            case ".csv":
                write_csv(source, scope, summary, path, separator)
            case ".png":
                with drafting(path) as draft:
                    draft.write_bytes(mapped_coil()[1])
            case _:
                from oksa_tools.reports.page import write_page

                write_page(title, summary, ranking, mapped_coil() if summary.on_web and scope.order else None, path)
    if defects:
        write_defects_csv(source, scope, defects, separator)
