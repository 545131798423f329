from pathlib import Path
from typing import Annotated

import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import ProductOption, StationOption, plain
from oksa_tools.remote.pulling import pull_images, pull_recipe

app = typer.Typer()


@app.command()
def pull(
    recipe: Annotated[Path | None, typer.Argument(help="Where to save the station's recipe.")] = None,
    station: StationOption = None,
    product: ProductOption = None,
    revision: Annotated[str | None, typer.Option(help="One from `oksa history`; its start is enough.")] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Keep the file's unpushed changes in it.")] = False,
    images: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save recent images to train on.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many pieces' images.")] = 200,
    labels: Annotated[bool, typer.Option(help="Bring the line's findings along, as labels to correct.")] = True,
) -> None:
    """Fetch a station's recipe, or its recent images."""
    if recipe is None and images is None:
        raise OksaError("say what to fetch: `oksa pull RECIPE.oksa`, or `oksa pull --images FOLDER`")
    with StationClient(station) as client:
        number = None if product is None else client.product(product).number
        if recipe:
            pulled = pull_recipe(client, recipe, revision, merge, number)
            said = [f"{recipe}: revision {pulled.revision}" + (f" of product {pulled.number}" if pulled.number else "")]
            said += [f"with your changes ({pulled.merged})"] if pulled.merged else []
            said += (
                [f"you had both changed {', '.join(pulled.clashes)}, where the station's stays"]
                if pulled.clashes
                else []
            )
            said += [f"your unpushed version is now {pulled.set_aside}"] if pulled.set_aside else []
            print(plain("; ".join(said)))
        if images:
            from oksa_tools.datasets.findings import write_findings

            saved = pull_images(client, images, count, number)
            print(f"{images}: {saved.count} images")
            if labels and (written := write_findings(images, saved.fetched)):
                print(
                    f"{written[0]}: {written[1]} findings of the line, as labels; correct them before you train on them"
                )
