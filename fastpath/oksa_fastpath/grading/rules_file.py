"""Reads and writes rules as TOML."""

from pathlib import Path
from typing import Any

import msgspec

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.toml_files import parse_toml, read_text

MAX_BYTES = 256 << 10


def load_rules(path: str | Path) -> Rules:
    """Read a rules file. Raises `OksaError`, which names the file and the key, if it is not valid."""
    return parse_rules(read_text(Path(path), "rules file", MAX_BYTES), path)


def parse_rules(text: str, source: str | Path = "rules") -> Rules:
    """Read the text of a rules file. Errors begin with `source`."""
    if len(text) > MAX_BYTES:
        raise OksaError(f"{source}: larger than the limit of {MAX_BYTES >> 10} kB for a rules file")
    return parse_toml(text, Path(source), Rules)


def format_rules(rules: Rules) -> str:
    """Return the text of a rules file in the latest version."""
    import tomli_w

    return tomli_w.dumps(_tidy(msgspec.to_builtins(rules.in_latest_version())))


def _tidy(value: Any) -> Any:
    """Write 25.0 as 25, and the lengths in a table of prices as keys."""
    if isinstance(value, dict):
        return {str(_tidy(key)): _tidy(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_tidy(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and value < 2**53 else value
