import typer

from oksa_tools.remote import StationClient
from oksa_tools.remote.options import StationOption, plain

app = typer.Typer()


@app.command()
def reset(station: StationOption = None) -> None:
    """Clear a station's error, as the PLC's reset does, and the alarms that wait for a person."""
    with StationClient(station) as client:
        cleared = client.reset()
    print(plain(f"{client.address.name}: cleared {'; '.join(cleared) or 'nothing'}"))
