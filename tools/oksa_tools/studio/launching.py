"""Opens the page in the user's browser."""

import html
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from oksa_fastpath.errors import OksaError


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open the address in the default browser, through a private file that is removed on leaving.

    The address holds the studio's key, and every local user can read a browser's arguments. The file is in the home
    folder, and not hidden, because a browser installed as a snap can read no other.
    """
    try:
        with NamedTemporaryFile("w", prefix="oksa-studio-", suffix=".html", dir=Path.home(), delete=False) as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    except OSError as error:
        raise OksaError(f"cannot write in {Path.home()}: {error.strerror}; start with --no-browser") from error
    path = Path(file.name)
    try:
        threading.Thread(target=webbrowser.open, args=[path.as_uri()], daemon=True).start()
        yield
    finally:
        path.unlink(missing_ok=True)
