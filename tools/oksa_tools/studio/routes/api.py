"""Turns plain functions into routes.

A handler takes the workbench and, if it needs one, a `request` whose annotated type is checked. It returns a Response,
or data that is sent as JSON. An OksaError becomes status 400 with its text.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from oksa_fastpath.errors import OksaError

Handler = TypeVar("Handler", bound=Callable[..., Any])
JsonObject = dict[str, Any]
MAX_BODY_BYTES = 1 << 20


class PathRequest(msgspec.Struct):
    """Names a file or folder, as a user typed it."""

    path: str

    def resolved(self) -> Path:
        """Return the absolute path, with `~` expanded."""
        if not self.path.strip() or not self.path.isprintable():
            raise OksaError("give a path, on one line")
        # Path.expanduser would raise on a mistyped "~name".
        return Path(os.path.expanduser(self.path.strip())).resolve()  # noqa: PTH111


def jpeg(data: bytes) -> Response:
    """Answer with a JPEG picture."""
    return Response(data, media_type="image/jpeg")


class Api:
    """Collects the routes of one module."""

    def __init__(self) -> None:
        self.routes: list[Route] = []

    def get(self, path: str) -> Callable[[Handler], Handler]:
        """Register the decorated handler for GET. Its request is read from the query and the path."""
        return lambda handler: self._add("GET", path, handler)

    def post(self, path: str) -> Callable[[Handler], Handler]:
        """Register the decorated handler for POST. Its request is the JSON body."""
        return lambda handler: self._add("POST", path, handler)

    def _add(self, method: str, path: str, handler: Handler) -> Handler:
        kind = get_type_hints(handler, include_extras=True).get("request")

        async def endpoint(request: Request) -> Response:
            try:
                arguments = [await _parse(request, kind)] if kind else []
                answer = await run_in_threadpool(handler, request.app.state.workbench, *arguments)
                if isinstance(answer, Response):
                    return answer
                return Response(msgspec.json.encode(answer), media_type="application/json")
            except (OksaError, OSError, UnicodeError, RecursionError, msgspec.DecodeError) as error:
                return PlainTextResponse(str(error).encode(errors="replace"), 400)

        self.routes.append(Route(f"/{path}", endpoint, methods=[method]))
        return handler


async def _parse(request: Request, kind: type) -> Any:
    if request.method != "POST":
        return msgspec.convert({**request.query_params, **request.path_params}, kind, strict=False)
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise OksaError(f"a request has at most {MAX_BODY_BYTES >> 20} MB")
    return msgspec.json.decode(body, type=kind)
