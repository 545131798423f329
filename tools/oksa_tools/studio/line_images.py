"""The station's latest stored images, fetched once so that look-alikes and questions can be drawn from them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from oksa_daemon.records.record import Query, Record
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.png import decode_image
from oksa_tools.training import Progress

MOST_PIECES, MOST_BYTES = 200, 256 << 20


class LineImage(NamedTuple):
    """One face of a recorded piece."""

    record: Record
    face: int  # from 0
    png: bytes

    def read(self) -> np.ndarray:
        """Return the pixels."""
        return decode_image(self.png)


class LineImages:
    """Holds the images as the station stores them. `fetched` is by record and face, the newest first."""

    def __init__(self, client: StationClient) -> None:
        self._client = client
        self.fetched: dict[tuple[int, int], LineImage] = {}

    def fetch(self, query: Query, progress: Progress) -> None:
        """Hold the images of the query's pieces, and no others. A silent station changes nothing."""
        fetched, size = {}, 0
        with suppress(OksaError):
            records = [each for each in self._client.pieces(query) if each.result.inspected]
            for done, record in enumerate(records):
                progress("Fetching the line's images", done / len(records))
                for face in record.images if size < MOST_BYTES else ():
                    known = self.fetched.get((record.id, face))
                    if png := known.png if known else self._client.image_file(record.id, face):
                        fetched[record.id, face], size = LineImage(record, face, png), size + len(png)
            self.fetched = fetched  # a new dict, as requests go through the old one
