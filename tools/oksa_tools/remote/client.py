"""A station, as Python calls."""

import logging
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import structs

from oksa_daemon.api import calls
from oksa_daemon.api.protocol import Call, Nothing, Q, R
from oksa_daemon.records.condition import Hits
from oksa_daemon.records.record import Query, Record, Row
from oksa_daemon.records.summary import Period, Summary
from oksa_daemon.store.history import Change
from oksa_daemon.store.keys import Invitation, KeyPair
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import stations
from oksa_tools.remote.bases import BaseRevisions
from oksa_tools.remote.connection import Address, Connection, UnknownKeyError, decode_reply, encode_request
from oksa_tools.remote.payload import PushPayload

if TYPE_CHECKING:
    import numpy as np

    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import Rules
    from oksa_fastpath.recipe.boundaries import Boundaries

log = logging.getLogger(__name__)


class StationClient:
    """Threads may share it. It connects when needed, and again after a failure. Every failure is an OksaError."""

    def __init__(self, station: Address | str | Path | None = None) -> None:
        """A paired station's name or host, or the station file of one on this machine. None is the only paired one."""
        self.address = station if isinstance(station, Address) else stations.find(station)
        self.bases = BaseRevisions(self.address.station_key)
        self._spare: list[Connection] = []
        self._lock = threading.Lock()

    @classmethod
    def pair(cls, host: str, code: str) -> tuple[Address, calls.PairReply]:
        """Trades a pairing code for a lasting key, which it keeps."""
        invitation, keys = Invitation.from_code(code), KeyPair.new()
        named = re.fullmatch(r"([^:]+|\[.+\]):(\d{1,5})", host)
        host, port = (named[1], int(named[2])) if named else (host, invitation.port)
        place = host.strip("[]"), port, invitation.station_key
        stations.private_folder("stations")  # before the code is used up
        with cls(Address("the station", *place, invitation.secret)) as client:
            try:
                answer = client.call(calls.PAIR, calls.PairRequest(keys.public))
            except UnknownKeyError:
                raise OksaError("the pairing code has been used or has expired; ask for a new one") from None
        stations.remember(address := Address(answer.station, *place, keys.secret))
        return address, answer

    def status(self) -> calls.StationStatus:
        return self.call(calls.STATUS, Nothing())

    def history(self, count: int = 20) -> list[Change]:
        """The newest first."""
        return self.call(calls.HISTORY, calls.HistoryRequest(count))

    def pull(self, revision: str | None = None) -> "Recipe":
        from oksa_fastpath.recipe.recipe import RECIPE_FILE

        return RECIPE_FILE.decode(
            self.call(calls.PULL, calls.PullRequest(revision)), f"the recipe of {self.address.name}"
        )

    def push(
        self,
        content: "Recipe | Boundaries | Rules | PushPayload",
        *,
        copy: Path | None = None,
        based_on: str | None = None,
        force: bool = False,
        note: str = "",
    ) -> calls.Activation:
        """Raises StaleError if someone has replaced the revision that the content is based on.

        That is `based_on`, or else the one that the file `copy` was last pulled from or pushed as, or else the recipe
        in the station's config. A recipe's maps are sent only if the station lacks them.
        """
        based_on = based_on or (self.bases.get(copy) if copy else None)
        pushes = (content if isinstance(content, PushPayload) else PushPayload.of(content)).pushes
        answers = (
            self.call(calls.PUSH, structs.replace(push, based_on=based_on, force=force, note=note)) for push in pushes
        )
        activation = next(answer for answer in answers if answer)
        if copy:
            try:
                self.bases.set(copy, activation.revision)
            except OksaError as error:  # the push itself has been made
                log.warning("%s", error)
        return activation

    def as_pushed(self, recipe: "Recipe") -> "Recipe":
        """What the station would run after a push of it: it keeps what its operators have taught meanwhile."""
        from oksa_daemon.store.repaint import REPAINT_FILE, Repaint

        return REPAINT_FILE.decode(self.call(calls.AS_PUSHED, REPAINT_FILE.encode(Repaint.of(recipe)))).apply(recipe)

    def rollback(self, to: str | None = None, note: str = "") -> calls.Activation:
        """Undoes the last change, or returns to the revision that starts with `to`."""
        activation = self.call(calls.ROLLBACK, calls.RollbackRequest(to=to, note=note))
        self.bases.follow(activation.previous, activation.revision)
        return activation

    def hits(self) -> Hits | None:
        """None before the first piece. For a minute after this call, the station keeps the image of every piece."""
        return self.call(calls.HITS, Nothing())

    def pieces(self, query: Query = Query()) -> list[Record]:  # noqa: B008  (it is frozen)
        return self.call(calls.PIECES, query)

    def rows(self, query: Query) -> list[Row]:
        return self.call(calls.ROWS, query)

    def summary(self, period: Period) -> Summary:
        return self.call(calls.SUMMARY, period)

    def image_file(self, record: int, face: int = 0) -> bytes | None:
        """A PNG file, or None if it was not kept or has made room for newer ones."""
        return self.call(calls.IMAGE, calls.ImageRequest(record, face))

    def image(self, record: int, face: int = 0) -> "np.ndarray | None":
        """Calibrated pixels: inspect them with the record's pixel size, and no calibration."""
        from oksa_tools.remote.png import decode_image

        png = self.image_file(record, face)
        return None if png is None else decode_image(png)

    def call(self, call: Call[Q, R], request: Q) -> R:
        body, connection = encode_request(request), self._connection()
        try:
            outcome, reply = connection.exchange(call.name, body)
        except BaseException:
            connection.close()
            raise
        with self._lock:
            self._spare.append(connection)
        return decode_reply(call, outcome, reply, self.address)

    def close(self) -> None:
        with self._lock:
            while self._spare:
                self._spare.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connection(self) -> Connection:
        with self._lock:
            while self._spare:
                if (connection := self._spare.pop()).is_reusable():
                    return connection
                connection.close()
        return Connection(self.address)
