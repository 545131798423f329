import pkgutil
import sys
from importlib import import_module
from io import TextIOWrapper

import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.cli import commands


def build_app(wanted: str | None = None) -> typer.Typer:
    """Only the wanted command is imported, when there is one of that name."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Surface inspection beside a conveyor, trained by painting a map.")(lambda: None)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    return app


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a class's or a file's name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app(sys.argv[1] if sys.argv[1:] else None)(prog_name="oksa")
    except OksaError as error:
        sys.exit(f"error: {error}")
