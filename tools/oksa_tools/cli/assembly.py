"""Building a command line from a package that has one module for each command, and running it."""

import pkgutil
import sys
from importlib import import_module
from io import TextIOWrapper

import typer

from oksa_fastpath.errors import OksaError


def add_commands(app: typer.Typer, package: str, wanted: str | None = None) -> None:
    """Add the `app` of every module of the package. If `wanted` names one of them, only that one is imported."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    for name in [wanted] if wanted in names else names:
        app.add_typer(import_module(f"{package}.{name}").app)


def assemble(package: str, summary: str, wanted: str | None) -> typer.Typer:
    """Build a program of the package's commands. `summary` heads its help, and `wanted` is as in `add_commands`."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help=summary)(lambda: None)
    add_commands(app, package, wanted)
    return app


def named_command() -> str | None:
    """Return the first argument on the command line, if there is one."""
    return sys.argv[1] if len(sys.argv) > 1 else None


def run(app: typer.Typer, program: str) -> None:
    """Run the program with `sys.argv`. An OksaError becomes one line on standard error, and exit status 1."""
    if isinstance(sys.stdout, TextIOWrapper):  # A class's or a file's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name=program)
    except OksaError as error:
        sys.exit(f"error: {error}")
