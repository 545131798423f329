"""A station's records, read over its control socket or straight from its disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from oksa_daemon.archive import Archive
from oksa_daemon.config.loading import load_station
from oksa_daemon.records.record import Query, Record, Row
from oksa_tools.remote.client import StationClient
from oksa_tools.remote.stations import is_station_file

RecordSource = Archive | StationClient
WHOLE_RECORDS = 100  # in a page: a board's may take 200 kB
Item = TypeVar("Item", Record, Row)


@contextmanager
def open_records(station: str | None) -> Iterator[tuple[str, RecordSource]]:
    """Give a station's name and records. One that is named by its station file need not be running."""
    if station and is_station_file(station):
        settings = load_station(Path(station))
        yield settings.name, Archive(settings.state, settings.web_settings)
    else:
        with StationClient(station) as client:
            yield client.address.name, client


def pages(fetch: Callable[[Query], list[Item]], query: Query) -> Iterator[Item]:
    """Yield everything that the query picks, fetching `query.count` at a time."""
    while True:
        page = fetch(query)
        yield from page
        if len(page) < query.count:
            return
        query = structs.replace(query, beyond=page[-1].id)
