"""Every command explains itself. Some pairs of Typer and Click pass None for a missing argument instead."""

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from oksa_tools.cli.main import build_app

APP = build_app()


def commands_under(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_under(command, (*words, name))
        else:
            yield " ".join([*words, name]), command


COMMANDS = dict(commands_under(get_command(APP)))
WITH_REQUIRED = [name for name, command in COMMANDS.items() if any(each.required for each in command.params)]


def test_every_command_has_help():
    for name in COMMANDS:
        done = CliRunner().invoke(APP, [*name.split(), "--help"], catch_exceptions=False)
        assert done.exit_code == 0 and "Usage:" in done.output, name


@pytest.mark.parametrize("name", WITH_REQUIRED)
def test_a_missing_argument_is_named(name):
    done = CliRunner().invoke(APP, name.split(), catch_exceptions=False)
    assert done.exit_code == 2
    assert "Missing " in done.output
