"""What the commands that address a station have in common."""

import time
from collections.abc import Sequence
from typing import Annotated

import typer

from oksa_daemon.api.calls import MAX_NOTE, Activation
from oksa_fastpath.errors import OksaError

STATION_HELP = "A paired station's name or host, or the station file on this machine. Needless with one paired station."
StationOption = Annotated[str | None, typer.Option("--station", "-s", envvar="OKSA_STATION", help=STATION_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProductOption = Annotated[
    str | None, typer.Option(help="A recipe's number or name, which need not be running. A file remembers it.")
]
YesOption = Annotated[
    bool, typer.Option("--yes", help="Go ahead even if learning is lost, or a number that the PLC reads changes.")
]


def _checked_note(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise OksaError(f"the note has {len(note)} characters; use at most {MAX_NOTE}")
    return note.encode(errors="replace").decode()


NoteOption = Annotated[str, typer.Option("--note", "-m", help="Why, for the history.", callback=_checked_note)]


def describe_activation(station: str, activation: Activation) -> str:
    """Say in a sentence which revision now runs on a station, and from which piece on."""
    if number := activation.waiting_number:
        news = "already" if activation.revision == activation.previous else f"({activation.summary})"
        text = f"{station}: product {number}, which is not running, has revision {activation.revision} {news}"
    elif activation.revision == activation.previous:
        text = f"{station}: revision {activation.revision} is running already"
    else:
        text = f"{station}: revision {activation.revision} judges from piece {activation.first_piece} on"
        text += f" ({activation.summary})"
    if undone := activation.undone:
        text += f"; this undoes the {undone.action} by {undone.who} at {local_time(undone.time)}"
    if activation.kept:
        text += f"; the station's own changes are kept ({', '.join(activation.kept)})"
    return plain(text + ("; what it has learned since this copy was made is kept" if activation.kept_learning else ""))


def local_time(moment: float) -> str:
    """Write Unix seconds as a date and time in this machine's time zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def plain(text: str) -> str:
    """Replace control characters with spaces: names and notes come from others, and must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def product_name(number: int | None, name: str | None) -> str:
    """Write a recipe's number and name. The records of Oksa 0.1 have neither."""
    return "(not recorded)" if number is None else f"{number} {name or ''}".rstrip()


def table(rows: Sequence[Sequence[object]], figures_from: int | None = None) -> str:
    """Lay rows out in aligned columns that `grep` can read. No cell is cut or wrapped.

    The columns from `figures_from` on are aligned to the right.
    """
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    texts = len(widths) if figures_from is None else figures_from
    lines = ([*map(str.ljust, row[:texts], widths), *map(str.rjust, row[texts:], widths[texts:])] for row in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)
