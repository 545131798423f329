"""`oksa bench`: the benchmarks that need nothing but Oksa. Each module here has a Typer `app` with its commands."""

from typing import Any

import typer
from typer.core import TyperGroup

from oksa_tools.cli.assembly import add_commands


class _CapacityByDefault(TyperGroup):
    """Makes `oksa bench RECIPE` short for `oksa bench capacity RECIPE`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_a_command = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if names_a_command else ["capacity", *args])


_benchmarks = typer.Typer(
    cls=_CapacityByDefault,
    no_args_is_help=True,
    help="Measure speed. `oksa bench RECIPE` tells what this machine sustains.",
)
add_commands(_benchmarks, __name__)

app = typer.Typer()
app.add_typer(_benchmarks, name="bench")
