from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import BitDepthOption

app = typer.Typer()


@app.command()
def data(
    data: Annotated[Path, Argument(metavar="DATA", help="A folder of images, a label file or a YOLO data.yaml.")],
    sheet: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw a contact sheet of the images with their labels.")
    ] = None,
    count: Annotated[int, Option(min=1, max=400, help="The most images on the sheet.")] = 48,
    labels: Annotated[bool, Option(help="Read the labels that the folder has.")] = True,
    bit_depth: BitDepthOption = None,
) -> None:
    """Say what Oksa reads in a folder of images and labels, and what it leaves out."""
    from oksa_tools.datasets import load_dataset
    from oksa_tools.datasets.summary import summarise

    if sheet and sheet.suffix.lower() != ".png":
        raise OksaError(f"cannot write the contact sheet as {sheet}; name a .png file")
    if sheet and data.is_dir() and sheet.resolve().is_relative_to(data.resolve()):
        raise OksaError(f"{sheet} would lie among the images, and be taken for a piece; put it outside {data}")
    dataset = load_dataset(data, labels, bit_depth)
    typer.echo(typer.format_filename("\n".join([summarise(dataset), *(f"note: {text}" for text in dataset.notes)])))
    if sheet:
        from oksa_tools.pictures.contact_sheet import choose_samples, draw_contact_sheet
        from oksa_tools.pictures.saving import save_picture

        chosen = choose_samples(dataset.samples, count)
        save_picture(draw_contact_sheet(chosen), sheet)
        typer.echo(f"Wrote {sheet}, with {len(chosen)} of the {len(dataset.samples)} images")
