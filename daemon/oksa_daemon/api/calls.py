"""The requests that a station answers."""

from typing import Annotated

from msgspec import Meta, Struct

from oksa_daemon.api.protocol import Call, Nothing
from oksa_daemon.ipc.messages import LineStatus
from oksa_daemon.ipc.roster import ProcessStatus
from oksa_daemon.records.condition import Condition, Hits
from oksa_daemon.records.record import Query, Record, Row, Whole
from oksa_daemon.records.summary import Period, Summary
from oksa_daemon.store.history import Change

MAX_NOTE = 500
Note = Annotated[str, Meta(max_length=MAX_NOTE)]
Hash = Annotated[str, Meta(max_length=64)]


class Pair(Struct):
    public: Annotated[bytes, Meta(min_length=32, max_length=32)]


class Paired(Struct):
    station: str
    name: str
    may_push: bool


class Status(Struct, kw_only=True):
    station: str
    time: float
    active: Change
    line: LineStatus | None  # None while that process is down
    records: Condition | None
    processes: list[ProcessStatus]


class Push(Struct, kw_only=True):
    """Holds one of the first four, as a file with its version and checksum."""

    recipe: bytes | None = None
    repaint: bytes | None = None
    boundaries: bytes | None = None
    rules: bytes | None = None
    based_on: Hash | None = None  # None: on the recipe file in the station's config
    force: bool = False
    note: Note = ""


class Rollback(Struct, kw_only=True):
    to: Hash | None = None  # None undoes the last change
    note: Note = ""


class Activation(Struct, kw_only=True):
    """`revision` judges every piece from `first_piece` of this `boot` on."""

    revision: str
    boot: int
    first_piece: int
    previous: str  # the same as `revision` when that was running already
    summary: str
    kept_learning: bool = False  # the station's learned decision was newer than the pushed one, and stays


class Pull(Struct):
    revision: Hash | None = None  # None: the running one


class Count(Struct):
    count: Annotated[int, Meta(ge=1, le=100_000)]


class ImageOf(Struct):
    record: Whole
    face: Whole


PAIR = Call("pair", Pair, Paired)
STATUS = Call("status", Nothing, Status)
HISTORY = Call("history", Count, list[Change])
PULL = Call("pull", Pull, bytes)
PUSH: Call[Push, Activation | None] = Call("push", Push, Activation | None, writes=True)  # None: send the maps too
AS_PUSHED = Call("as pushed", bytes, bytes)  # a repaint, and what a push of it would run
ROLLBACK = Call("rollback", Rollback, Activation, writes=True)
HITS: Call[Nothing, Hits | None] = Call("hits", Nothing, Hits | None)
PIECES = Call("pieces", Query, list[Record])
ROWS = Call("rows", Query, list[Row])
SUMMARY = Call("summary", Period, Summary)
IMAGE: Call[ImageOf, bytes | None] = Call("image", ImageOf, bytes | None)
