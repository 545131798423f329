from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer()


@app.command()
def demo(
    pieces: Annotated[int, Option(min=1, max=1_000_000, help="How many boards the PLC triggers.")] = 12,
    output: Annotated[Path, Option("--output", "-o", help="For the boards, the recipe and the pictures.")] = Path(
        "oksa-demo"
    ),
) -> None:
    """Grade and cut generated boards with four faces, with a simulated PLC. It needs no camera."""
    from oksa_tools.demo.line import run_demo

    run_demo(output, pieces)
