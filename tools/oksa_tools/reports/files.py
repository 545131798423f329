"""Writes large files so that they appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oksa_fastpath.errors import OksaError


@contextmanager
def drafting(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Give an empty file to fill, which takes the place of `path` if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        draft.touch(mode, exist_ok=False)
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        where = path if error.filename in (None, str(draft)) else error.filename
        raise OksaError(f"{where}: {error.strerror or error}") from error
