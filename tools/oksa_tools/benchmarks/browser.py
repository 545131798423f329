"""The system's Chromium, driven through Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from oksa_fastpath.errors import OksaError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

# Left alone, it would call its makers.
_QUIET = (
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-quic", "--no-first-run"),
)


@contextmanager
def chromium() -> Iterator["Browser"]:
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise OksaError("this needs Playwright; run: pip install playwright") from None
    if not (program := shutil.which("chromium")):
        raise OksaError("this needs the program chromium; run: apt install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
        yield browser
