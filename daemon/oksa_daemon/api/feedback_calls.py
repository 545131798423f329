"""The control socket's requests about feedback. Make them with `StationClient.call`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from oksa_daemon.api.calls import Activation
from oksa_daemon.api.protocol import Call, Nothing
from oksa_daemon.records.record import Record, Whole
from oksa_daemon.store.feedback import Verdict
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.panel import DEFAULT_FUSION, DEFAULT_LEARNER

Name = Annotated[str, Meta(max_length=64)]


class Feedback(Struct, kw_only=True):
    """A verdict on one piece, which may also confirm the line's. Give `record` or `plc_id`, and `accept` or `grade`."""

    record: Whole | None = None
    plc_id: Whole | None = None  # the latest piece with this id
    accept: bool | None = None
    grade: Name | None = None
    operator: Name = ""  # the name of the caller's key when empty
    confidence: Annotated[float, Meta(ge=0.01, le=1)] = 1.0


class Receipt(Struct, kw_only=True):
    verdict: Verdict
    warning: str | None = None  # why the line cannot follow this verdict


class ReviewRequest(Struct, kw_only=True):
    count: Annotated[int, Meta(ge=1, le=200)] = 20
    operator: Name | None = None  # leaves out only what this operator has judged, not what anyone has
    with_images: bool = False


class ReviewItem(Struct, kw_only=True):
    record: Record
    accept: bool  # as the running revision sees it now
    certainty: float  # 0 to 1: the learned decision's, or without one the rules' distance from a limit


class OperatorCounts(Struct, kw_only=True):
    name: str
    verdicts: int
    rejected: int
    overruled: int  # verdicts that differ from the line's accept or reject


class OperatorPair(Struct, kw_only=True):
    first: str
    second: str
    both_judged: int
    differed: int
    predicted: float | None  # the share of recent pieces on which their personal classifiers differ


class Disagreement(Struct, kw_only=True):
    operators: list[OperatorCounts]
    pairs: list[OperatorPair]
    disputes: list[list[Verdict]]  # the verdicts on each piece that one accepted and another rejected, newest first


class DecisionStatus(Struct, kw_only=True):
    mode: Literal["none", "shadow", "sort"]
    revision: str
    model: str | None  # trained in batch
    learner: str | None
    fusion: str | None
    operators: list[str]
    agreement: Agreement  # `.objection` says why it may not sort
    waiting: int  # verdicts that are stored and not yet in a revision


class ModeRequest(Struct):
    sort: bool


class ResetRequest(Struct, kw_only=True):
    learner: Name = DEFAULT_LEARNER
    fusion: Name = DEFAULT_FUSION
    keep_model: bool = True


FEEDBACK = Call("feedback", Feedback, Receipt, writes=True)
REVIEW = Call("review", ReviewRequest, list[ReviewItem])  # the least certain first
DISAGREEMENT = Call("disagreement", Nothing, Disagreement)
DECISION_STATUS = Call("decision", Nothing, DecisionStatus)
LEARN = Call("decision learn", Nothing, Activation, writes=True)
MODE = Call("decision mode", ModeRequest, Activation, writes=True)
RESET = Call("decision reset", ResetRequest, Activation, writes=True)
