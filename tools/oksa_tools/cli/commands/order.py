from typing import Annotated

import msgspec
import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, plain, product_name

app = typer.Typer()


@app.command()
def order(
    name: Annotated[
        str | None, typer.Argument(help="The order, batch or coil that begins. Without it, show it.")
    ] = None,
    product: Annotated[
        str | None, typer.Option(help="Select this recipe number or name from the same piece on.")
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="Let the next pieces belong to no order.")] = False,
    station: StationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Begin an order on a station, or show the one in force. Each record carries its order's name."""
    if end and name is not None:
        raise OksaError("give a name or --end, and one only")
    if not end and (product is not None or name is not None) and not (name or "").strip():
        raise OksaError("give the order's name; `oksa select` changes only the product, and --end ends an order")
    with StationClient(station) as client:
        if name is None and not end:
            state = client.order()
        else:
            state = client.set_order(name, None if product is None else client.product(product).number)
    if as_json:
        print(msgspec.json.encode(state).decode())
        return
    since = f" from piece {state.first_piece} on" if state.first_piece else ""
    named = "no order" if state.order is None else f"order {state.order}"
    print(
        plain(f"{client.address.name}: {named}{since}, product {product_name(state.recipe_number, state.recipe_name)}")
    )
