"""Printing measured figures, as a table or as JSON lines."""

import json
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from typer import echo

Row = Mapping[str, str | float | None]


def show(title: str, rows: Sequence[Row], as_json: bool) -> None:
    """Print the rows, whose keys head the columns. With `as_json`, each row is a line of JSON that names its table."""
    if as_json:
        for row in rows:
            echo(json.dumps({"table": title, **row}))
        return
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = [
        Column(Text(key), overflow="fold", justify="left" if isinstance(rows[0].get(key), str) else "right")
        for key in keys
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(_cell(row.get(key))) for key in keys))
    console = Console()
    console.print(Text(title, "bold"), table)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
        return f"{value:,.{decimals}f}"
    return "" if value is None else str(value)
