"""`--since`, `--until`, `--order` and `--product`, as people type them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated

import typer

from oksa_daemon.records.record import Scope
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import plain

_FORMS = "a date (2027-01-31), a time (2027-01-31 06:00), today, yesterday, or an age (90m, 8h, 7d)"
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}

SinceOption = Annotated[str | None, typer.Option(metavar="WHEN", help=f"From {_FORMS}.")]
UntilOption = Annotated[str | None, typer.Option(metavar="WHEN", help="Likewise. A day is included whole.")]
OrderOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only the pieces of this order.")]
ProductFilterOption = Annotated[str | None, typer.Option(help="Only the pieces of this recipe number or name.")]


def parse_scope(
    since: str | None = None,
    until: str | None = None,
    order: str | None = None,
    product: str | None = None,
    now: datetime | None = None,
) -> Scope:
    """Read the options. Times are local, a day in `until` is included whole, and ages count back from `now`."""
    now = now or datetime.now()
    start = None if since is None else _moment(since, now, days_on=0)
    end = None if until is None else _moment(until, now, days_on=1)
    if start is not None and end is not None and start >= end:
        raise OksaError(f"--since {since} is not before --until {until}")
    order, product = (name and " ".join(plain(name).split()) for name in (order, product))
    return Scope(since=start, until=end, order=order, product=product)


def utc_offset() -> int:
    """Return the seconds by which this machine's time is ahead of UTC."""
    return round((datetime.now().astimezone().utcoffset() or timedelta()).total_seconds())


def describe_scope(station: str, scope: Scope) -> str:
    """Name a station, with the order and the product if the scope names them."""
    named = {"order": scope.order, "product": scope.product}
    return ", ".join([station, *(f"{word} {name}" for word, name in named.items() if name is not None)])


def no_records(station: str, scope: Scope) -> str:
    """Say that a scope has no pieces."""
    when = " in that period" if scope.since or scope.until else ""
    if scope.order is None and scope.product is None:
        return f"{station} has no records{when or ' yet'}"
    return f"{describe_scope(station, scope)}: no records{when}; `oksa report` lists the orders and products"


def _moment(written: str, now: datetime, days_on: int) -> float:
    text = " ".join(written.lower().split())
    if age := re.fullmatch(r"(\d{1,9}(?:[.,]\d+)?) ?([a-z]+?)s?(?: ago)?", text):
        for name, seconds in _UNITS.items():
            if name.startswith(age[2]):
                return now.timestamp() - float(age[1].replace(",", ".")) * seconds
    days = {"today": now.date(), "yesterday": now.date() - timedelta(1)}
    try:
        if text in days or len(text) <= len("2027-01-31"):
            day = days.get(text) or date.fromisoformat(text)
            return datetime.combine(day + timedelta(days_on), time()).timestamp()
        return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        raise OksaError(f"{written!r} is not a time that can be read one way only; write {_FORMS}") from None
