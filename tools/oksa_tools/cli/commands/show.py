from pathlib import Path
from typing import Annotated

import msgspec
import typer
from typer import Argument, Option

from oksa_daemon.records.record import Query
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import JsonOption, StationOption
from oksa_tools.remote.source import open_records
from oksa_tools.reports.scope import OrderOption, parse_scope

app = typer.Typer()


@app.command()
def show(
    piece: Annotated[
        int | None,
        Argument(min=0, max=2**63 - 1, help="The PLC's id: the latest piece that had it. Default: the last."),
    ] = None,
    record: Annotated[bool, Option("--record", help="PIECE is a record number, as reports and replays list.")] = False,
    order: OrderOption = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Draw it into this .png file.")] = None,
    in_full: Annotated[bool, Option("--all", help="List every defect, and every place of a broken limit.")] = False,
    station: StationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell why a recorded piece got its grade: its defects, each broken limit, the cuts, and what was missed."""
    from oksa_tools.reports.piece import recall_piece
    from oksa_tools.reports.piece_text import describe_piece

    if output and output.suffix.lower() != ".png":
        raise OksaError(f"{output}: name the picture .png")
    query = Query(id=piece if record else None, plc_id=None if record else piece, order=parse_scope(order=order).order)
    with open_records(station) as (_, source):
        recalled = recall_piece(source, query, with_images=output is not None)
    print(msgspec.json.encode(recalled.readable()).decode() if as_json else describe_piece(recalled, in_full))
    if output:
        from oksa_tools.pictures.saving import save_picture
        from oksa_tools.reports.piece_picture import draw_recalled

        save_picture(draw_recalled(recalled), output)
        typer.echo(f"\nWrote {output}", err=as_json)
