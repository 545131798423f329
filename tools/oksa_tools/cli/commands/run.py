from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def run(station: Annotated[Path, typer.Argument(help="The station's TOML file.")]) -> None:
    """Run the line: cameras, inspection and the PLC's Modbus server, until SIGTERM or Ctrl-C."""
    from oksa_daemon.processes.supervisor.supervisor import run_station
    from oksa_daemon.service.journal import configure_logging

    configure_logging("supervisor")
    run_station(station)
