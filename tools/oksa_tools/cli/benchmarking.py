"""The options that several benchmarks take."""

from pathlib import Path
from typing import Annotated

from typer import Option

JsonOption = Annotated[bool, Option("--json", help="One line of JSON for each row.")]
OwnRecipeOption = Annotated[Path | None, Option(metavar="FILE", help="Use this recipe instead of training one.")]
