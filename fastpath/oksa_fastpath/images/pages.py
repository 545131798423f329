"""Turns a list of image files into pages, one for each piece, and settles one bit depth for them all."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images.bit_depth import Levels
from oksa_fastpath.images.headers import Header, page_headers
from oksa_fastpath.images.listing import spread_order
from oksa_fastpath.images.reading import read_stored

_PLAIN_SUFFIXES = (".jpg", ".jpeg", ".bmp")  # one page of 8 bits, so that the file need not be opened
# These are our own choices, as each image takes a full read: so many are always read, and up to so many in doubt.
_DEPTH_SAMPLES, _MOST_DEPTH_SAMPLES = 32, 256


class Page(NamedTuple):
    """One image within a file."""

    path: Path
    number: int = 0  # from 0
    header: Header | None = None  # None if the file did not need opening, or is damaged


def list_pages(files: Iterable[Path]) -> list[Page]:
    """Return every page of the files. A damaged file counts as one page, whose fault shows when it is read."""
    pages = []
    for path in files:
        try:
            headers = {} if path.suffix.lower() in _PLAIN_SUFFIXES else page_headers(path)
        except OksaError:
            headers = {}
        pages += [Page(path, number, header) for number, header in headers.items()] or [Page(path)]
    return pages


def settle_bit_depth(pages: Sequence[Page], given: int | None, advice: str) -> int | None:
    """Return the bits that the camera filled in the 16-bit pages: `given`, or else what their levels show together.

    It is None if no page leaves its depth unsaid. Where the levels fit several depths, OksaError ends with `advice`.
    """
    unsaid = [page for page in pages if page.header and page.header.deep and not page.header.white]
    if not unsaid or given:
        return given if unsaid else None
    levels: Levels | None = None
    for count, index in enumerate(spread_order(len(unsaid))[:_MOST_DEPTH_SAMPLES], 1):
        try:
            own = Levels.of(read_stored(unsaid[index].path, unsaid[index].number).pixels)
        except OksaError:
            continue
        levels = levels | own if levels else own
        if levels.highest >= 1 << 14 or (count >= _DEPTH_SAMPLES and len(levels.depths) == 1):
            break
    if levels and len(levels.depths) > 1:
        raise OksaError(
            f"16-bit files such as {unsaid[0].path} reach only level {levels.highest}, so their camera may give "
            f"{' or '.join(map(str, sorted(levels.depths)))} bits; {advice}"
        )
    return levels.depths[0] if levels else None
