"""The progress bar of the long commands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows a stage's name and the share of it done, 0 to 1, on standard error.

    Where that is not a terminal, each stage's name is printed once.
    """
    console = Console(stderr=True)
    columns = TextColumn("{task.description:<30}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, shown = bar.add_task("", total=1.0001), ""  # never quite full, which would stop the clock

        def show(stage: str, share: float) -> None:
            nonlocal shown
            if stage != shown and not console.is_terminal:
                console.print(stage, markup=False, highlight=False)
            shown = stage
            bar.update(task, description=stage, completed=share)

        yield show
