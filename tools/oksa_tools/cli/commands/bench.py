import pkgutil
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from oksa_tools.benchmarks import commands


class _Benchmarks(TyperGroup):
    """`oksa bench RECIPE` is short for `oksa bench capacity RECIPE`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["capacity", *args])


benchmarks = typer.Typer(
    cls=_Benchmarks, no_args_is_help=True, help="Measure speed. `oksa bench RECIPE` tells what this machine sustains."
)
for module in pkgutil.iter_modules(commands.__path__):
    benchmarks.add_typer(import_module(f"{commands.__name__}.{module.name}").app)

app = typer.Typer()
app.add_typer(benchmarks, name="bench")
