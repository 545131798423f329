from typing import Annotated

import msgspec
import typer

from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, NoteOption, StationOption, YesOption, describe_activation

app = typer.Typer()


@app.command()
def rollback(
    station: StationOption = None,
    product: Annotated[str | None, typer.Option(help="A recipe's number or name. Default: the selected one.")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="REVISION", help="One from `oksa history`; its start is enough.")
    ] = None,
    keep_learning: Annotated[
        bool, typer.Option("--keep-learning", help="Undo the last change by a person, and keep later learning.")
    ] = False,
    yes: YesOption = False,
    note: NoteOption = "",
    as_json: JsonOption = False,
) -> None:
    """Undo a station's last change of revision. Repeat it to go further back."""
    with StationClient(station) as client:
        number = None if product is None else client.product(product).number
        activation = client.rollback(to, note, skip_learning=keep_learning, confirmed=yes, number=number)
    print(msgspec.json.encode(activation).decode() if as_json else describe_activation(client.address.name, activation))
