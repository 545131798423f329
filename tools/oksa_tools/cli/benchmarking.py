"""The options that several benchmarks take, and the recipe of those that run a station."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

JsonOption = Annotated[bool, Option("--json", help="One line of JSON for each row.")]
OwnRecipeOption = Annotated[Path | None, Option(metavar="FILE", help="Use this recipe instead of training one.")]


@contextmanager
def folder_and_recipe(recipe: Path | None) -> Iterator[tuple[Path, Path]]:
    """Yield a scratch folder and the recipe's path. Without a recipe, one is trained on generated boards."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if recipe is None:
            from oksa_daemon.boards import PIXEL_SIZE
            from oksa_tools.datasets.generated import write_boards
            from oksa_tools.training import TrainingOptions, train

            boards = write_boards(folder / "boards", 24, length=480, defects=4)
            recipe = folder / "boards.oksa"
            train(boards, TrainingOptions(features="context", pixel_size=PIXEL_SIZE)).save(recipe)
        yield folder, recipe
