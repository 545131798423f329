"""Reads rules from TOML."""

import tomllib
from pathlib import Path

import msgspec

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.rules import Rules

MAX_BYTES = 1 << 20


def load_rules(path: str | Path) -> Rules:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OksaError(f"{path}: cannot read the rules: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise OksaError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for rules")
    try:
        return msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), Rules)
    except UnicodeDecodeError as error:
        raise OksaError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise OksaError(f"{path}: not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise OksaError(f"{path}: {error}") from error
