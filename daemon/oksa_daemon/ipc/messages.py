"""Everything the processes say to each other. Times are `time.monotonic()`, which all processes share."""

from msgspec import Struct

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.records.condition import Condition, Hits
from oksa_daemon.records.record import Record
from oksa_fastpath.result import Face, Result


class Message(Struct, tag=True, array_like=True):
    """The base class of all messages. Each is sent as an array, behind a tag that names its kind."""


class Ticket(Struct, frozen=True, array_like=True):
    """One face of one piece, with the revision and the worker that output chose for it."""

    boot: int  # counts the starts of output
    piece: int  # from 1 in each boot
    face: int
    revision: str
    worker: str
    deadline: float


class Stop(Message):
    """Supervisor to any process: finish the work in hand, and return from `main`."""


# Output and acquisition


class Capture(Message):
    """The PLC has triggered a piece or opened its gate, at some time from `since` to `at`."""

    ticket: Ticket
    since: float
    at: float


class CloseGate(Message):
    """The PLC has dropped its trigger, which ends a gated piece. That was no earlier than `since`."""

    since: float


class Missed(Message):
    """The PLC has triggered a piece that will not be captured."""


class Captured(Message):
    """The camera is free for the next trigger."""

    ticket: Ticket


class Arrived(Message):
    """A camera has found the start of a piece by itself. Output answers with `Assign`."""

    face: int
    arrival: int
    since: float  # its first strip was scanned at some time from `since` to `at`
    at: float


class Unlit(Message):
    """A camera that finds pieces by itself cannot see them, as the belt is dark. It repeats this while that lasts."""

    face: int


class Assign(Message):
    """Output's answer to `Arrived`, with the ticket for that face."""

    arrival: int
    ticket: Ticket | None  # None: the station takes no more pieces


# Acquisition and workers


class Rows(Message):
    """A strip of `shape` (rows, width, channels) lies in a slot of the camera's ring."""

    ticket: Ticket
    slot: int
    stamp: int
    shape: tuple[int, int, int]
    first_row: int  # within the face
    last_row_at: float | None  # set on the face's last strip
    lead_rows: int = 0  # on a web: so many of the face's first rows belong to the length before


class FaceEnd(Message):
    """The face ends with the rows already sent."""

    ticket: Ticket
    rows: int
    last_row_at: float


class Spoiled(Message):
    """The face cannot be inspected. This goes to output, and from a camera to the face's worker too."""

    ticket: Ticket
    fault: Fault


class Release(Message):
    """The worker is done with these slots of the ring."""

    stamps: list[tuple[int, int]]  # slot, stamp


# Workers and output


class FaceReport(Struct, array_like=True):
    """What a worker found on one face, with the figures that the recorder's alarms need."""

    face: Face
    worker: str  # keeps the pixels for a short while: see `AskPixels`
    grid: tuple[int, int]  # block rows, block columns
    nodes: bytes  # int16 [grid]: each block's node on the detection map, -1 on the belt
    brightness: float  # typical calibrated level of the piece, 0 to 255
    unknown_share: float  # the share of the piece's blocks that are over their nodes' novelty thresholds
    runs_in: list[int] = []  # on a web: the indices of the defects whose start lies before the rows that were seen
    runs_out: list[int] = []  # and of those whose end lies after them
    leading_row: int = 0  # of the face's image: where the piece begins


class Inspected(Message):
    """A worker has finished a face. `last_row_at` is when the camera delivered the face's last row."""

    ticket: Ticket
    report: FaceReport
    last_row_at: float


class Hold(Message):
    """Output to a worker: have exactly these revisions ready, and answer with `Holding`."""

    revisions: list[str]


class Holding(Message):
    """A worker's list of the revisions that it has ready, and of those that it could not prepare."""

    worker: str
    generation: int
    revisions: list[str]
    errors: dict[str, str]  # by revision


# Control and output. Use `Link.post`, which fills in `sender` and `request`.


class Inquiry(Message, kw_only=True):
    """A message that expects an `Answer`."""

    sender: str = ""
    request: int = 0


class Answer(Message, kw_only=True):
    """The reply to the question numbered `request`. It has failed if `error` is set."""

    request: int = 0
    error: str | None = None


class Prepare(Inquiry):
    """Load a revision from the store in output and in every worker, without holding up any piece."""

    revision: str


class Activate(Inquiry):
    """Prepare a revision, unless that is done, and swap it in between two pieces. Repeating it does no harm."""

    revision: str
    number: int  # what the PLC reads as the active recipe
    order: str | None = None  # one that begins with the same piece; it is on the disk only after a `SetOrder`


class RevisionReady(Answer, tag="Prepared"):
    """The answer to `Prepare` and `Activate`. After `Activate`, the revision judges all pieces from this one on."""

    boot: int
    first_piece: int


class SetOrder(Inquiry):
    """To output: the pieces from now on belong to this order, or to none. `Done` says that it is on the disk."""

    order: str | None
    who: str


class AskStatus(Inquiry):
    """Control to output, which answers with `LineStatus`."""


class ResetError(Inquiry):
    """Control to output: clear the error, as the PLC's `reset_error` does. The answer is the `LineStatus` before."""


class LineStatus(Answer):
    """The state of the production line, and its counts since output started."""

    boot: int
    revision: str
    recipe_number: int
    online: bool  # the cameras and a worker are up
    error_code: int  # what the PLC reads; 0 is none
    error_text: str
    plc_connections: int
    in_flight: int
    pieces: int  # this and the following count from the boot
    accepted: int
    grades: dict[str, int]
    reasons: dict[str, int]  # by the lower-case name of the Reason
    records_dropped: int  # `Sorted` messages that the recorder could not take
    order: str | None = None
    order_began: int = 0  # as in `Sorted`


class SelectRecipe(Inquiry):
    """To control: the PLC or an OPC UA client asks for a recipe by number. Control activates it, then sends `Done`."""

    number: int
    who: str = "PLC"
    order: str | None = None  # as in `Activate`


class Overrule(Inquiry):
    """Output to control: an operator regrades the latest piece with this id. Send `Done` once it is stored."""

    plc_id: int
    grade_number: int
    operator: int
    boot: int
    piece: int  # 0 if no recent piece of this boot had that id


class Done(Answer):
    """The answer to `SelectRecipe`, `Overrule` and `SetOrder`."""


# The recorder


class Sorted(Message):
    """Output to the recorder: a piece has its result. One is sent for every piece, in order."""

    boot: int
    piece: int
    plc_id: int
    time: float  # Unix time of the piece's start
    latency: float | None  # seconds from the last row until the result was queued for the PLC
    reason: Reason
    result: Result
    faces: list[FaceReport | None]  # one for each camera; None where it has no report
    recipe_number: int | None = None
    order: str | None = None
    order_began: int = 0  # the number of the order's first piece, or 0 if the order is from before this boot


class Overruled(Message):
    """Control to the recorder: an operator has overruled this piece, so its images are wanted."""

    record: Record


class AskPixels(Message):
    """Recorder to `FaceReport.worker`, which answers with `Pixels`."""

    boot: int
    piece: int
    face: int


class Pixels(Message):
    """A face's calibrated uint8 pixels.

    `shape` is (rows, width, channels), or None if the worker no longer has them.
    """

    boot: int
    piece: int
    face: int
    shape: tuple[int, int, int] | None
    data: memoryview = memoryview(b"")  # travels as a second frame, without a copy


class AskCondition(Inquiry):
    """Control to the recorder, which answers with `RecorderCondition`."""


class RecorderCondition(Answer):
    """The recorder's alarms, rates and use of the disk."""

    condition: Condition


class AskHits(Inquiry):
    """Control to the recorder, which answers with `RecorderHits`, and keeps every image for a while."""


class RecorderHits(Answer):
    """The node hits of the latest pieces, or None before the first one."""

    hits: Hits | None


class Alarms(Message):
    """Recorder to output, several times a second: the PLC's alarm bit is set while any is active."""

    active: list[str]


# Output and the ejector


class Track(Message):
    """A piece is on its way to the ejector."""

    boot: int
    piece: int
    began: float


class Graded(Message, tag="Verdict"):
    """The result of a tracked piece. One that gets none in time is treated as not inspected."""

    boot: int
    piece: int
    grade_number: int
    accept: bool


class Watching(Message):
    """Output says, many times a second, that every piece which began in this span of time has had its `Track`."""

    since: float
    at: float


class Unseen(Message):
    """To the ejector: pieces that passed in this span of time have no `Track`, or one with a wrong time."""

    since: float
    until: float
    fault: str | None = None  # for the ejector to report, unless the PLC hears of it in another way


class EjectorFault(Message):
    """The ejector to output, which raises the PLC's error for it."""

    text: str


AnyMessage = (
    Stop | Capture | CloseGate | Captured | Arrived | Assign | Rows | FaceEnd | Spoiled | Release | Inspected | Hold
    | Holding | Prepare | Activate | RevisionReady | AskStatus | LineStatus | SelectRecipe | Overrule | Done | Sorted
    | AskPixels | Pixels | AskCondition | RecorderCondition | AskHits | RecorderHits | Alarms
    | ResetError | Overruled | SetOrder
    | Track | Graded | Watching | Unseen | Missed | EjectorFault | Unlit
)  # fmt: skip
