"""Operators' verdicts on the station's pieces, and the decision that learns from them."""

from msgspec import Struct

from oksa_daemon.api import feedback_calls as calls
from oksa_daemon.api.protocol import Nothing
from oksa_daemon.records.record import Query
from oksa_daemon.store.feedback import Verdict
from oksa_fastpath.errors import OksaError
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.routes.changes import announce
from oksa_tools.studio.routes.line import describe_piece
from oksa_tools.studio.workbench import Workbench

api = Api()
_QUEUE = 40


class ReviewQueueRequest(Struct):
    """Names the operator who is reviewing, if known."""

    operator: calls.Name = ""


@api.get("line/review")
def review(workbench: Workbench, request: ReviewQueueRequest) -> list[JsonObject]:
    """Return the pieces that wait for a verdict. A named operator also gets those that only others have judged."""
    wanted = calls.ReviewRequest(count=_QUEUE, operator=request.operator.strip() or None, with_images=True)
    return [
        describe_piece(doubt.record) | {"leansToAccept": doubt.accept, "certainty": doubt.certainty}
        for doubt in workbench.station.client.call(calls.REVIEW, wanted)
    ]


@api.get("line/piece")
def piece(workbench: Workbench, request: calls.PieceRequest) -> JsonObject:
    """Return one recorded piece."""
    for record in workbench.station.client.pieces(Query(id=request.id, count=1)):
        return describe_piece(record)
    raise OksaError("the station no longer has a record of this piece")


@api.post("line/feedback")
def feedback(workbench: Workbench, request: calls.Feedback) -> calls.Receipt:
    """Give the station an operator's verdict on a piece."""
    return workbench.station.client.call(calls.FEEDBACK, request)


@api.get("line/verdicts")
def verdicts(workbench: Workbench, request: calls.PieceRequest) -> list[Verdict]:
    """Return every operator's verdict on one piece."""
    return workbench.station.client.call(calls.VERDICTS, request)


@api.post("line/withdraw")
def withdraw(workbench: Workbench, request: calls.Withdrawal) -> Verdict:
    """Take a verdict back."""
    return workbench.station.client.call(calls.WITHDRAW, request)


@api.get("line/operators")
def operators(workbench: Workbench) -> JsonObject:
    """Return where the operators disagree, and how well the learned decision and the rules agree with them."""
    client = workbench.station.client
    standing = client.call(calls.DECISION_STATUS, Nothing())
    return {
        "disagreement": client.call(calls.DISAGREEMENT, Nothing()),
        "mode": standing.mode,
        "agreement": {name: getattr(standing.agreement, name) for name in ("pieces", "learned", "rules", "objection")},
    }


@api.post("line/mode")
def mode(workbench: Workbench, request: calls.ModeRequest) -> None:
    """Switch the learned decision between shadow mode and sorting."""
    announce(workbench, workbench.station.client.call(calls.MODE, request))
