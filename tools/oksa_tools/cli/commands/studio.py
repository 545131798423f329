from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from oksa_tools.cli.inspecting import FacesOption

app = typer.Typer()


@app.command()
def studio(
    recipe: Annotated[
        Path | None, Argument(help="The recipe to paint, or a folder of images to train one from.")
    ] = None,
    station: Annotated[
        str | None, Option(metavar="HOST", help="A paired station's name or host, or a station file on this machine.")
    ] = None,
    data: Annotated[Path | None, Option(help="Images to show. Default: those the recipe was trained on.")] = None,
    faces: FacesOption = "1",
    labels: Annotated[bool, Option(help="Use the labels that the images have.")] = True,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. Default: any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Paint class boundaries in a browser, and push them to the line."""
    import signal
    import threading
    from contextlib import nullcontext

    from oksa_tools.studio.launching import opened_in_browser
    from oksa_tools.studio.opening import open_workbench
    from oksa_tools.studio.server import serving

    ended = threading.Event()
    with serving(open_workbench(recipe, data, station, labels, faces), port) as address:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda *_: ended.set())
        print(f"The studio is at {address}\nPress Ctrl+C to end it. Unsaved strokes are kept.", flush=True)
        with opened_in_browser(address) if browser else nullcontext():
            ended.wait()
