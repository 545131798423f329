"""What travels over the control socket.

A request is the frames [VERSION, call name, body...], and a reply is [DONE or REFUSED, body...]. Bodies are msgpack,
cut into frames. Before the reply come any number of [WAIT, size]: the station lives, and so many bytes follow.
"""

from dataclasses import dataclass
from types import UnionType
from typing import Generic, TypeVar

from msgspec import Struct

from oksa_fastpath.errors import OksaError

Q = TypeVar("Q")
R = TypeVar("R")

VERSION = b"oksa control 1"
DONE, REFUSED, WAIT = b"done", b"refused", b"wait"
FRAME_BYTES = 1 << 18  # also all that a peer without a key can make the station hold
MAX_REQUEST_BYTES = 65 << 20  # the largest recipe, and its envelope
WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Call(Generic[Q, R]):
    """One kind of request: its name on the wire, and the types of its request and its reply."""

    name: str
    request: type[Q]
    reply: type[R] | UnionType
    writes: bool = False  # a read-only key may not make it


class Nothing(Struct):
    """The body of a request that takes no arguments."""


class Refusal(Struct):
    """The body of a REFUSED reply. The client raises it as an OksaError, or as the kind that it names."""

    message: str
    stale: bool = False
    unconfirmed: bool = False


class StaleError(OksaError):
    """A change would replace someone else's, which its sender has not seen."""


class UnconfirmedError(OksaError):
    """A change would lose learning or change a number that the PLC reads, and its sender has not agreed to that."""


def cut(body: bytes) -> list[memoryview]:
    """Cut a body into frames of at most FRAME_BYTES, without copying it."""
    return [memoryview(body)[start : start + FRAME_BYTES] for start in range(0, len(body), FRAME_BYTES)]
