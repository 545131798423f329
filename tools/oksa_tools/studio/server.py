"""The web server, which listens on loopback and answers only requests that hold this run's key."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oksa_fastpath.errors import OksaError
from oksa_tools.studio.routes import ROUTES
from oksa_tools.studio.workbench import Workbench

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class AccessGuard:
    """ASGI middleware that refuses every request but those of the studio's own page.

    The key is in the path, because a cookie would go to every other server on this machine. If the key leaks, a foreign
    page is still refused by its Host or Origin header.
    """

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._prefix = app, f"/{key}/".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Open the address that oksa studio printed when it started.", 403)
        await (self._app if self._admits(scope) else refusal)(scope, receive, send_guarded)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # The file that launches the page counts as another site. A window of its own gives an opener no hold on it.
        opens_page = scope["raw_path"] == self._prefix and headers.get("sec-fetch-dest") == "document"
        return (
            secrets.compare_digest(scope["raw_path"][: len(self._prefix)], self._prefix)
            and host.partition(":")[0] in _LOOPBACK_NAMES
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (opens_page or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
        )


@contextmanager
def serving(workbench: Workbench, port: int = 0) -> Iterator[str]:
    """Serve the workbench from a thread and yield the page's address. Leaving closes both. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OksaError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    key = secrets.token_urlsafe(24)
    page = StaticFiles(directory=Path(__file__).parent / "web", html=True)
    app = Starlette(routes=[Mount(f"/{key}/api", routes=ROUTES), Mount(f"/{key}", page)])
    app.state.workbench = workbench
    config = uvicorn.Config(
        AccessGuard(app, key),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{key}/"
    finally:
        server.should_exit = True
        thread.join()
        workbench.close()
