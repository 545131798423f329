from pathlib import Path
from typing import Annotated

import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import StationOption
from oksa_tools.remote.pulling import pull_images, pull_recipe

app = typer.Typer()


@app.command()
def pull(
    recipe: Annotated[Path | None, typer.Argument(help="Where to save the station's recipe.")] = None,
    station: StationOption = None,
    revision: Annotated[str | None, typer.Option(help="One from `oksa history`; its start is enough.")] = None,
    images: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save recent images to train on.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many pieces' images.")] = 200,
) -> None:
    """Fetch a station's recipe, or its recent images."""
    if recipe is None and images is None:
        raise OksaError("say what to fetch: `oksa pull RECIPE.oksa`, or `oksa pull --images FOLDER`")
    with StationClient(station) as client:
        if recipe:
            pulled, kept = pull_recipe(client, recipe, revision)
            print(f"{recipe}: revision {pulled}" + (f"; your unpushed version is now {kept}" if kept else ""))
        if images:
            print(f"{images}: {pull_images(client, images, count)} images")
