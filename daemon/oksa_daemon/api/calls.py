"""The requests that a station answers on its control socket, and their replies."""

from typing import Annotated

from msgspec import Meta, Struct

from oksa_daemon.api.protocol import Call, Nothing
from oksa_daemon.config.web import WebSettings
from oksa_daemon.ipc.messages import LineStatus
from oksa_daemon.ipc.roster import ProcessStatus
from oksa_daemon.records.condition import Condition, Hits
from oksa_daemon.records.feed import FeedReply, FeedRequest
from oksa_daemon.records.record import Position, Query, Record, Row, Scope, Whole
from oksa_daemon.records.summary import Summary
from oksa_daemon.store.feedback import Verdict
from oksa_daemon.store.history import Change

MAX_NOTE = 500
MAX_SAMPLE = 1_000_000
Note = Annotated[str, Meta(max_length=MAX_NOTE)]
RecipeNumber = Annotated[int, Meta(ge=1, le=65_535)]
Hash = Annotated[str, Meta(max_length=64)]


class PairRequest(Struct):
    """Trades the invitation that the connection uses for this lasting public key."""

    public: Annotated[bytes, Meta(min_length=32, max_length=32)]


class PairReply(Struct):
    """The station's name, and the name and rights of the key that it now lets in."""

    station: str
    name: str
    may_push: bool


class StationStatus(Struct, kw_only=True):
    """All that `oksa status` shows. `time` is the station's, in Unix seconds."""

    station: str
    time: float
    active: Change
    recipe_name: str = ""
    line: LineStatus | None  # None while that process is down
    records: Condition | None
    processes: list[ProcessStatus]


class PushRequest(Struct, kw_only=True):
    """A change to a recipe. Exactly one of the first four fields is set, to the bytes of a stored file."""

    recipe: bytes | None = None
    repaint: bytes | None = None
    boundaries: bytes | None = None
    rules: bytes | None = None
    based_on: Hash | None = None  # None: on the recipe file in the station's config
    force: bool = False  # replace every part, and ask nothing
    note: Note = ""
    confirmed: bool = False  # go ahead in spite of a preview's warnings
    seen: Whole | None = None  # from a preview: refuse if anyone has made a change since
    number: RecipeNumber | None = None  # None: the selected one


class RollbackRequest(Struct, kw_only=True):
    """Returns to an earlier revision, named by the start of its hash."""

    to: Hash | None = None  # None undoes the last change
    note: Note = ""
    skip_learning: bool = False  # undo the last change that a person made, and keep what was learned after it
    confirmed: bool = False  # this and the next two are as in a push
    seen: Whole | None = None
    number: RecipeNumber | None = None


class Preview(Struct, kw_only=True):
    """What a push or a rollback would do. Each list holds a few words an item."""

    seen: int  # the id of the history's last change
    running: str
    recipe: bytes  # the file of what would run
    changes: list[str]  # the parts that would change
    kept: list[str]  # the parts that would stay as the station has them
    conflicts: list[str]  # the parts that someone else has changed too, for which the push is refused
    warnings: list[str]  # what needs consent
    concerns: Change | None = None  # the other person's change in a conflict, or the change that an undo takes back


class Activation(Struct, kw_only=True):
    """The outcome of a change: `revision` judges every piece from `first_piece` of this `boot` on."""

    revision: str
    boot: int
    first_piece: int
    previous: str  # the same as `revision` when that was running already
    summary: str
    kept_learning: bool = False  # the station's learned decision was newer than the pushed one, and stays
    kept: list[str] = []  # the other parts in which the station's revision differs from the pushed one
    sent: str | None = None  # the revision of the pushed copy itself
    undone: Change | None = None  # what an undo took back
    waiting_number: int | None = None  # set if that recipe number is not selected, so that no piece is judged yet


class PullRequest(Struct):
    """Asks for a revision as a recipe file, by the start of its hash."""

    revision: Hash | None = None  # None: the latest of `number`
    as_base: bool = False  # give what a push with this `based_on` is compared with, so for None the recipe file
    number: RecipeNumber | None = None  # None: the selected one


class Product(Struct, kw_only=True):
    """A recipe number, with its latest revision."""

    number: int
    name: str
    revision: str
    selected: bool


class SelectRequest(Struct):
    """Changes to another recipe number."""

    number: RecipeNumber


class OrderRequest(Struct):
    """Begins an order, or with an empty name ends it. With `number`, that recipe is selected from the same piece on."""

    name: str
    number: RecipeNumber | None = None


class OrderState(Struct, kw_only=True):
    """The order and the product that the next piece gets."""

    order: str | None
    boot: int
    first_piece: int  # 0 if the order is from before this boot
    recipe_number: int
    recipe_name: str


class HistoryRequest(Struct):
    """Asks for the latest `count` changes."""

    count: Annotated[int, Meta(ge=1, le=100_000)]
    before: Whole | None = None  # the id that the page before ended with
    automatic: bool = True  # with the revisions that the station made of verdicts by itself


class ImageRequest(Struct):
    """Asks for the stored PNG file of one face, counted from 0, of a record."""

    record: Whole
    face: Whole


class SummaryRequest(Struct):
    """Asks for a scope's totals. The timeline's days start at midnight `utc_offset` seconds from UTC."""

    scope: Scope
    utc_offset: Annotated[int, Meta(ge=-86400, le=86400)] = 0


class SampleRequest(Struct):
    """Asks for the ids of a fair sample of a scope's graded pieces."""

    scope: Scope
    count: Annotated[int, Meta(ge=1, le=MAX_SAMPLE)]


class PieceSpan(Struct):
    """The pieces from one position to another, both included."""

    first: Position
    last: Position


class JudgeRequest(Struct):
    """Asks for the classes and the grading of the revision that a record names."""

    revision: Hash


PAIR = Call("pair", PairRequest, PairReply)
STATUS = Call("status", Nothing, StationStatus)
HISTORY = Call("history", HistoryRequest, list[Change])
PULL = Call("pull", PullRequest, bytes)
# The reply is None if the station lacks the maps of a repaint, and so needs the whole recipe.
PUSH: Call[PushRequest, Activation | None] = Call("push", PushRequest, Activation | None, writes=True)
PREVIEW_PUSH: Call[PushRequest, Preview | None] = Call("preview push", PushRequest, Preview | None)
# A revision without its maps. The reply is None for a base that the station does not hold.
PULL_REPAINT: Call[PullRequest, bytes | None] = Call("pull repaint", PullRequest, bytes | None)
ROLLBACK = Call("rollback", RollbackRequest, Activation, writes=True)
PREVIEW_ROLLBACK = Call("preview rollback", RollbackRequest, Preview)
PRODUCTS = Call("products", Nothing, list[Product])
SELECT = Call("select", SelectRequest, Product, writes=True)
ORDER = Call("order", Nothing, OrderState)
SET_ORDER = Call("set order", OrderRequest, OrderState, writes=True)
RESET_ERROR = Call("reset", Nothing, list[str], writes=True)  # the reply names the error and the alarms that it cleared
HITS: Call[Nothing, Hits | None] = Call("hits", Nothing, Hits | None)
PIECES = Call("pieces", Query, list[Record])
ROWS = Call("rows", Query, list[Row])
SUMMARY = Call("totals", SummaryRequest, Summary)
SAMPLE = Call("sample", SampleRequest, list[int])
VERDICTS_BETWEEN = Call("verdicts between", PieceSpan, list[Verdict])
JUDGE: Call[JudgeRequest, bytes | None] = Call("judge", JudgeRequest, bytes | None)  # a stored `Repaint`
WEB_SETTINGS = Call("web", Nothing, WebSettings)
RESULTS = Call("results", FeedRequest, FeedReply)
IMAGE: Call[ImageRequest, bytes | None] = Call("image", ImageRequest, bytes | None)
