"""`--since` and `--until`, as people type them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated

import typer

from oksa_daemon.records.summary import Period
from oksa_fastpath.errors import OksaError

_FORMS = "a date (2027-01-31), a time (2027-01-31 06:00), today, yesterday, or an age (90m, 8h, 7d)"
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}

SinceOption = Annotated[str | None, typer.Option(metavar="WHEN", help=f"From {_FORMS}.")]
UntilOption = Annotated[str | None, typer.Option(metavar="WHEN", help="Likewise. A day is included whole.")]


def parse_period(since: str | None, until: str | None, now: datetime | None = None) -> Period:
    """Read the two options as local times. A day in `until` is included whole, and ages count back from `now`."""
    now = now or datetime.now()
    start = None if since is None else _moment(since, now, days_on=0)
    end = None if until is None else _moment(until, now, days_on=1)
    if start is not None and end is not None and start >= end:
        raise OksaError(f"--since {since} is not before --until {until}")
    return Period(start, end, round((now.astimezone().utcoffset() or timedelta()).total_seconds()))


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
