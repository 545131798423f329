"""The entry point of `oksa`."""

import atexit
import gc

import typer

from oksa_tools.cli.assembly import assemble, named_command, run


def build_app(wanted: str | None = None) -> typer.Typer:
    """Build `oksa`. If there is a command named `wanted`, only that one is imported, so that it starts quickly."""
    summary = "Surface inspection beside a conveyor, trained by painting a map."
    return assemble("oksa_tools.cli.commands", summary, wanted)


def main() -> None:
    """Run the command that `sys.argv` names."""
    # Searching the libraries' objects for garbage, as they are imported and at the end, is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run(build_app(named_command()), "oksa")
