import re
import signal
import sys
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from typer import Option

from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import StationOption

app = typer.Typer()


@app.command()
def watch(
    station: StationOption = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="Read the result stream with a subscriber's key.")] = None,
    after: Annotated[
        str | None, Option(metavar="BOOT:PIECE", help="Begin after this position; 0:0 gives all on record.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Add the lines to this file, and go on from its last one.")
    ] = None,
    count: Annotated[int | None, Option("--count", "-n", min=1, help="Stop after so many results.")] = None,
) -> None:
    """Print a station's results as they come, as JSON lines, until Ctrl-C. None is missed over a restart."""
    from oksa_tools.remote.source import open_records
    from oksa_tools.remote.subscriber import StreamClient
    from oksa_tools.remote.watching import appending, follow

    position = None if after is None else _position(after)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly with `head`
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        source = stack.enter_context(StreamClient(key)) if key else stack.enter_context(open_records(station))[1]
        file, last = stack.enter_context(appending(output)) if output else (sys.stdout.buffer, None)
        for result in islice(follow(source.results, last or position), count):
            file.write(msgspec.json.encode(result) + b"\n")
            file.flush()


def _position(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\[?\s*(\d{1,18})\s*[:,/]\s*(\d{1,18})\s*]?", text.strip())):
        raise OksaError(f"--after is {text!r}; write a result's position as BOOT:PIECE, like 12:4711")
    return int(match[1]), int(match[2])
