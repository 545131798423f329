from typing import Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from oksa_daemon.api.feedback_calls import FEEDBACK, WITHDRAW, Feedback, Receipt, Withdrawal
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, local_time, plain

app = typer.Typer()


@app.command()
def feedback(
    piece: Annotated[int, Argument(min=0, max=2**63 - 1, help="The PLC's id: the latest piece that had it.")],
    verdict: Annotated[str, Argument(help="accept, reject, or the name of a grade.", show_default=False)] = "",
    record: Annotated[bool, Option("--record", help="PIECE is a record number, as the review queue lists.")] = False,
    withdraw: Annotated[bool, Option("--withdraw", help="Take the operator's verdict back, and unlearn it.")] = False,
    operator: Annotated[str, Option(help="Whose verdict it is. Default: the name of your key.")] = "",
    confidence: Annotated[int, Option(min=1, max=100, metavar="PERCENT", help="How sure the operator is.")] = 100,
    station: StationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Overrule or confirm a piece's result. The station stores the verdict, and learns from it."""
    if max(len(operator), len(verdict)) > 64:
        raise OksaError("the name of an operator or a grade has at most 64 characters")
    if withdraw == bool(verdict):
        raise OksaError("give a verdict or --withdraw, and one only")
    accept = {"accept": True, "reject": False}.get(verdict.strip().lower())
    named: dict[str, Any] = {"record" if record else "plc_id": piece, "operator": plain(operator)}
    with StationClient(station) as client:
        if withdraw:
            receipt = Receipt(verdict=client.call(WITHDRAW, Withdrawal(**named)))
        else:
            grade = plain(verdict) if accept is None else None
            receipt = client.call(FEEDBACK, Feedback(accept=accept, grade=grade, confidence=confidence / 100, **named))
    if as_json:
        print(msgspec.json.encode(receipt).decode())
        return
    stored = receipt.verdict
    piece_text = f"record {stored.record}, PLC id {stored.plc_id}, graded {stored.line_grade}"
    done = "Withdrawn, from" if withdraw else "Stored at"
    print(plain(f"{done} {local_time(stored.time)}: {stored.operator} says {stored.said} ({piece_text})"))
    if receipt.warning:
        typer.echo(plain(f"note: {receipt.warning}"), err=True)
