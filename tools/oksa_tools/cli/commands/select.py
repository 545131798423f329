from typing import Annotated

import msgspec
import typer

from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, plain, product_name, table

app = typer.Typer()


@app.command()
def select(
    product: Annotated[str | None, typer.Argument(help="A recipe's number or name. Without it, list them.")] = None,
    station: StationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a station to another product between two pieces, as the PLC can, or list its products."""
    with StationClient(station) as client:
        chosen = None if product is None else client.select(client.product(product).number)
        products = [chosen] if chosen else client.products()
    if as_json:
        print(msgspec.json.Encoder().encode_lines(products).decode(), end="")
    elif chosen:
        named = product_name(chosen.number, chosen.name)
        print(plain(f"{client.address.name}: product {named} is selected, at revision {chosen.revision}"))
    else:
        rows = [[each.number, each.name, each.revision, "selected" * each.selected] for each in products]
        print(table([["Number", "Name", "Revision", ""], *rows]))
