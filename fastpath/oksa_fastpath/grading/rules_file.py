"""Reads rules from TOML."""

from pathlib import Path

from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.toml_files import parse_toml, read_text

MAX_BYTES = 256 << 10


def load_rules(path: str | Path) -> Rules:
    """Read a rules file. Raises `OksaError`, which names the file and the key, if it is not valid."""
    return parse_toml(read_text(Path(path), "rules file", MAX_BYTES), Path(path), Rules)
