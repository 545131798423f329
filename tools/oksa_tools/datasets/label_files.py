"""Reads a label file as bytes, text, JSON or XML, or raises an error that names it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images.listing import is_hidden

T = TypeVar("T")

MAX_LABEL_FILE_BYTES = 1 << 30
_LEVELS_UP = 3  # from labels/train/1.txt to the folder with data.yaml


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """Read a label file, or only its first `most` bytes. Raises OksaError if it is unreadable or too large."""
    try:
        if most is None and path.stat().st_size > MAX_LABEL_FILE_BYTES:
            raise OksaError(f"{path}: larger than the limit of {MAX_LABEL_FILE_BYTES >> 20} MB; split it")
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise OksaError(f"{path}: cannot read the labels: {error.strerror}") from error


def read_text(path: Path) -> str:
    """Read a label file as UTF-8, with or without a byte order mark."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise OksaError(f"{path}: the text is not in UTF-8; save it as UTF-8") from None


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each line that is neither empty nor a comment, after its place, such as `line 3`."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield f"line {number}", line


def read_json(path: Path, kind: type[T], format_name: str) -> T:
    """Read a JSON file into checked structs. A number may be written as text."""
    try:
        return msgspec.json.decode(read_text(path), type=kind, strict=False)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise OksaError(f"{path}: not a valid {format_name} file: {error}; export it again") from error


def read_xml(path: Path) -> Any:
    """Return the root element of an XML file, which is read in the encoding that it declares."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(read_bytes(path).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise OksaError(f"{path}: not valid XML: {error.msg}; export it again") from error


def number(text: str | None) -> float:
    """Return a number that is written with a decimal point or a decimal comma."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        raise ValueError(f"'{text[:40]}' is not a number" if text else "a number is missing") from None


class FilesAbove:
    """Finds the files that name classes, which lie beside the labels or in a folder above them."""

    def __init__(self, *endings: str) -> None:
        self._endings = endings  # of the whole name, in lower case
        self._found: dict[Path, list[Path]] = {}

    def __call__(self, folder: Path) -> Iterator[list[Path]]:
        """Yield the files of each folder in turn, from this one upwards."""
        for each in islice((folder, *folder.parents), _LEVELS_UP + 1):
            if each not in self._found:
                self._found[each] = [path for path in entries_of(each) if path.name.lower().endswith(self._endings)]
            yield self._found[each]


def entries_of(folder: Path) -> list[Path]:
    """Return what lies directly in a folder outside the data. One that may not be listed holds nothing."""
    try:
        return sorted((path for path in folder.iterdir() if not is_hidden(path.name)), key=str)
    except OSError:
        return []
