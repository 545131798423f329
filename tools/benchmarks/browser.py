"""The system's Chromium, driven through Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from oksa_fastpath.errors import OksaError

# Without these flags Chromium contacts Google's servers.
_QUIET = (
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-quic", "--no-first-run"),
)


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start a headless Chromium, which is closed on leaving."""
    if not (program := shutil.which("chromium")):
        raise OksaError("this needs the program chromium; run: apt install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
        yield browser
