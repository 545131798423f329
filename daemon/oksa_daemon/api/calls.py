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


class PairRequest(Struct):
    public: Annotated[bytes, Meta(min_length=32, max_length=32)]


class PairReply(Struct):
    station: str
    name: str
    may_push: bool


class StationStatus(Struct, kw_only=True):
    station: str
    time: float
    active: Change
    line: LineStatus | None  # None while that process is down
    records: Condition | None
    processes: list[ProcessStatus]


class PushRequest(Struct, kw_only=True):
    """Holds one of the first four, as a file with its version and checksum."""

    recipe: bytes | None = None
    repaint: bytes | None = None
    boundaries: bytes | None = None
    rules: bytes | None = None
    based_on: Hash | None = None  # None: on the recipe file in the station's config
    force: bool = False
    note: Note = ""


class RollbackRequest(Struct, kw_only=True):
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


class PullRequest(Struct):
    revision: Hash | None = None  # None: the running one


class HistoryRequest(Struct):
    count: Annotated[int, Meta(ge=1, le=100_000)]


class ImageRequest(Struct):
    record: Whole
    face: Whole


PAIR = Call("pair", PairRequest, PairReply)
STATUS = Call("status", Nothing, StationStatus)
HISTORY = Call("history", HistoryRequest, list[Change])
PULL = Call("pull", PullRequest, bytes)
# The reply is None if the station lacks the maps of a repaint, and so needs the whole recipe.
PUSH: Call[PushRequest, Activation | None] = Call("push", PushRequest, Activation | None, writes=True)
AS_PUSHED = Call("as pushed", bytes, bytes)  # takes a repaint, and returns the one that pushing it would run
ROLLBACK = Call("rollback", RollbackRequest, Activation, writes=True)
HITS: Call[Nothing, Hits | None] = Call("hits", Nothing, Hits | None)
PIECES = Call("pieces", Query, list[Record])
ROWS = Call("rows", Query, list[Row])
SUMMARY = Call("summary", Period, Summary)
IMAGE: Call[ImageRequest, bytes | None] = Call("image", ImageRequest, bytes | None)
