"""The control socket's requests about feedback. Make them with `StationClient.call`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from oksa_daemon.api.calls import Activation
from oksa_daemon.api.protocol import Call, Nothing
from oksa_daemon.records.record import Record, Whole
from oksa_daemon.store.feedback import Verdict
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.ensemble import DEFAULT_FUSION, DEFAULT_LEARNER

Name = Annotated[str, Meta(max_length=64)]


class Feedback(Struct, kw_only=True):
    """An operator's verdict on one piece, which may also confirm the station's.

    Give `record` or `plc_id`, and `accept` or `grade`.
    """

    record: Whole | None = None
    plc_id: Whole | None = None  # the latest piece with this id
    accept: bool | None = None
    grade: Name | None = None
    operator: Name = ""  # the name of the caller's key when empty
    confidence: Annotated[float, Meta(ge=0.01, le=1)] = 1.0


class Receipt(Struct, kw_only=True):
    """The verdict as the station stored it."""

    verdict: Verdict
    warning: str | None = None  # why the line cannot follow this verdict


class Withdrawal(Struct, kw_only=True):
    """Takes back an operator's verdict on a piece, which is named as in `Feedback`."""

    record: Whole | None = None
    plc_id: Whole | None = None
    operator: Name = ""


class PieceRequest(Struct):
    """Names a piece by its record number."""

    id: Whole


class ReviewRequest(Struct, kw_only=True):
    """Asks for the recent pieces that the station was least certain of, and that have no verdict yet."""

    count: Annotated[int, Meta(ge=1, le=200)] = 20
    operator: Name | None = None  # only this operator's verdicts then take a piece off the list
    with_images: bool = False


class ReviewItem(Struct, kw_only=True):
    """A piece that is worth an operator's look."""

    record: Record
    accept: bool  # as the running revision sees it now
    certainty: float  # 0 to 1: the learned decision's, or without one the rules' distance from a limit


class OperatorCounts(Struct, kw_only=True):
    """One operator's recent verdicts, counted."""

    name: str
    verdicts: int
    rejected: int
    overruled: int  # verdicts that differ from the line's accept or reject


class OperatorPair(Struct, kw_only=True):
    """How two operators compare on the pieces that both gave a verdict on."""

    first: str
    second: str
    both_judged: int
    differed: int
    predicted: float | None  # the share of recent pieces on which their personal classifiers differ


class Disagreement(Struct, kw_only=True):
    """Where the operators differ from each other and from the station."""

    operators: list[OperatorCounts]
    pairs: list[OperatorPair]
    disputes: list[list[Verdict]]  # the verdicts on each piece that one accepted and another rejected, newest first


class DecisionStatus(Struct, kw_only=True):
    """The state of the running revision's learned decision."""

    mode: Literal["none", "shadow", "sort"]
    revision: str
    model: str | None  # trained in batch
    learner: str | None
    fusion: str | None
    operators: list[str]
    agreement: Agreement  # `.objection` says why it may not sort
    waiting: int  # verdicts that are stored and not yet in a revision


class ModeRequest(Struct):
    """Lets the learned decision sort, or puts it in shadow mode."""

    sort: bool


class ResetRequest(Struct, kw_only=True):
    """Forgets what the operators taught, and starts again with this learner and fusion."""

    learner: Name = DEFAULT_LEARNER
    fusion: Name = DEFAULT_FUSION
    keep_model: bool = True


FEEDBACK = Call("feedback", Feedback, Receipt, writes=True)
WITHDRAW = Call("withdraw", Withdrawal, Verdict, writes=True)
VERDICTS = Call("verdicts", PieceRequest, list[Verdict])
REVIEW = Call("review", ReviewRequest, list[ReviewItem])  # the least certain first
DISAGREEMENT = Call("disagreement", Nothing, Disagreement)
DECISION_STATUS = Call("decision", Nothing, DecisionStatus)
LEARN = Call("decision learn", Nothing, Activation, writes=True)
MODE = Call("decision mode", ModeRequest, Activation, writes=True)
RESET = Call("decision reset", ResetRequest, Activation, writes=True)
