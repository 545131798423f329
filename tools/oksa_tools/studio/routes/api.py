"""A handler takes the workbench and, if it needs one, a checked request. It answers with plain data or a Response."""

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
Plain = dict[str, Any]
MAX_BODY_BYTES = 1 << 20


class Location(msgspec.Struct):
    """A file or folder, as a user typed it."""

    path: str

    def resolved(self) -> Path:
        if not self.path.strip() or not self.path.isprintable():
            raise OksaError("give a path, on one line")
        # Path.expanduser would raise on a mistyped "~name".
        return Path(os.path.expanduser(self.path.strip())).resolve()  # noqa: PTH111


def jpeg(data: bytes) -> Response:
    return Response(data, media_type="image/jpeg")


class Api:
    def __init__(self) -> None:
        self.routes: list[Route] = []

    def get(self, path: str) -> Callable[[Handler], Handler]:
        return lambda handler: self._add("GET", path, handler)

    def post(self, path: str) -> Callable[[Handler], Handler]:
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
