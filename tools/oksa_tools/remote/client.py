"""A station, as Python calls."""

import logging
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from oksa_daemon.api import calls
from oksa_daemon.api.protocol import Call, Nothing, Q, R
from oksa_daemon.config.products import find_product
from oksa_daemon.config.web import WebSettings
from oksa_daemon.records.condition import Hits
from oksa_daemon.records.feed import FeedReply, FeedRequest
from oksa_daemon.records.record import Query, Record, Row, Scope
from oksa_daemon.records.summary import Summary
from oksa_daemon.store.feedback import Verdict
from oksa_daemon.store.history import Change
from oksa_daemon.store.keys import Invitation, KeyPair
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import stations
from oksa_tools.remote.bases import BaseRevisions
from oksa_tools.remote.connection import Address, Connection, UnknownKeyError, decode_reply, encode_request
from oksa_tools.remote.payload import PushPayload

if TYPE_CHECKING:
    import numpy as np

    from oksa_daemon.store.repaint import Repaint
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import Rules
    from oksa_fastpath.recipe.boundaries import Boundaries

log = logging.getLogger(__name__)


class StationClient:
    """A running station, through its control socket. Every failure is an OksaError.

    Threads may share it. It connects when needed, and again after a failure.
    """

    def __init__(self, station: Address | str | Path | None = None) -> None:
        """Take a paired station's name or host, or a station file on this machine. None is the only paired station."""
        self.address = station if isinstance(station, Address) else stations.find(station)
        self.bases = BaseRevisions(self.address.station_key)
        self._spare: list[Connection] = []
        self._lock = threading.Lock()

    @classmethod
    def pair(cls, host: str, code: str) -> tuple[Address, calls.PairReply]:
        """Trade a pairing code for a lasting key, and keep that for this user. `host` may end in `:PORT`."""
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
        """Return the running revision, the counts, the errors and alarms, and the processes."""
        return self.call(calls.STATUS, Nothing())

    def history(self, count: int = 20, before: int | None = None, automatic: bool = True) -> list[Change]:
        """Return the latest changes of revision with an id below `before`, the newest first.

        Without `automatic`, the revisions that the station made of verdicts by itself are left out.
        """
        return self.call(calls.HISTORY, calls.HistoryRequest(count, before, automatic))

    def pull(self, revision: str | None = None, as_base: bool = False, number: int | None = None) -> "Recipe":
        """Fetch the running recipe, or the revision that starts with `revision`. The others are as in PullRequest."""
        from oksa_fastpath.recipe.recipe import RECIPE_FILE

        return RECIPE_FILE.decode(
            self.call(calls.PULL, calls.PullRequest(revision, as_base, number)), f"the recipe of {self.address.name}"
        )

    def push(
        self,
        content: "Recipe | Boundaries | Rules | PushPayload",
        *,
        copy: Path | None = None,
        based_on: str | None = None,
        force: bool = False,
        note: str = "",
        confirmed: bool = False,
        seen: int | None = None,
        number: int | None = None,
    ) -> calls.Activation:
        """Make the station run what the content has changed since its base. A recipe's maps are sent only if need be.

        The base is `based_on`, or else what the file `copy` was last pulled from or pushed as, or else the recipe in
        the station's config. Raises StaleError if someone has changed the same parts, or anything after the change
        `seen`. Unless `confirmed`, raises UnconfirmedError if learning would be lost or a PLC number would change.

        It goes to the recipe `number`, or else to the one that is noted for `copy`, or else to the selected one.
        """
        number = number or (self.bases.number(copy) if copy else None)
        based_on = based_on or (self.bases.get(copy) if copy else None)
        activation = self._send(
            calls.PUSH,
            content,
            based_on=based_on,
            force=force,
            note=note,
            confirmed=confirmed,
            seen=seen,
            number=number,
        )
        if copy:
            try:
                self.bases.set(copy, self.bases.note(copy).after_push(based_on, activation))
                if number:
                    self.bases.set_number(copy, number)
            except OksaError as error:  # the push itself has been made
                log.warning("%s", error)
        return activation

    def preview_push(
        self, content: "Recipe | Boundaries | Rules | PushPayload", based_on: str | None, number: int | None = None
    ) -> calls.Preview:
        """Return what a push would change, keep and need consent for, and the recipe that would run."""
        return self._send(calls.PREVIEW_PUSH, content, based_on=based_on, number=number)

    def rollback(self, to: str | None = None, note: str = "", **options: Any) -> calls.Activation:
        """Undo the last change, or return to the revision that starts with `to`. `options` are RollbackRequest's."""
        activation = self.call(calls.ROLLBACK, calls.RollbackRequest(to=to, note=note, **options))
        self.bases.follow(activation)
        return activation

    def products(self) -> list[calls.Product]:
        """Return the recipe numbers, each with its name and its latest revision."""
        return self.call(calls.PRODUCTS, Nothing())

    def product(self, wanted: str | int) -> calls.Product:
        """Return the product with this number or name."""
        products = {each.number: each for each in self.products()}
        return products[find_product({number: each.name for number, each in products.items()}, str(wanted))]

    def select(self, number: int) -> calls.Product:
        """Change to the latest revision of a recipe number, between two pieces."""
        return self.call(calls.SELECT, calls.SelectRequest(number))

    def order(self) -> calls.OrderState:
        """Return the order and the product that the next piece gets."""
        return self.call(calls.ORDER, Nothing())

    def set_order(self, name: str | None, number: int | None = None) -> calls.OrderState:
        """Begin an order, or with None end it. A recipe `number` is selected from the same piece on."""
        return self.call(calls.SET_ORDER, calls.OrderRequest((name or "").encode(errors="replace").decode(), number))

    def reset(self) -> list[str]:
        """Clear the error that the PLC reads and the alarms that wait for a person, and return what was cleared."""
        return self.call(calls.RESET_ERROR, Nothing())

    def hits(self) -> Hits | None:
        """Return the node hits of the latest pieces, or None before the first.

        For a minute after this call, the station keeps the image of every piece.
        """
        return self.call(calls.HITS, Nothing())

    def pieces(self, query: Query = Query()) -> list[Record]:  # noqa: B008  (it is frozen)
        """Return the whole records that the query picks, with every defect."""
        return self.call(calls.PIECES, query)

    def rows(self, query: Query) -> list[Row]:
        """Return the same pieces as `pieces` would, as short rows, which is much quicker."""
        return self.call(calls.ROWS, query)

    def summary(self, scope: Scope, utc_offset: int = 0) -> Summary:
        """Have the station count a scope's pieces, grades, defects and alarms."""
        return self.call(calls.SUMMARY, calls.SummaryRequest(scope, utc_offset))

    def sample(self, scope: Scope, count: int) -> list[int]:
        """Return the ids of up to `count` of a scope's graded pieces, in an order that makes any start of it fair."""
        return self.call(calls.SAMPLE, calls.SampleRequest(scope, count))

    def verdicts(self, first: tuple[int, int], last: tuple[int, int]) -> list[Verdict]:
        """Return the operators' verdicts on the pieces from one position to another, in the order they were given."""
        return self.call(calls.VERDICTS_BETWEEN, calls.PieceSpan(first, last))

    def judge(self, revision: str) -> "Repaint | None":
        """Return a revision's classes and grading, or None if the station no longer holds them."""
        from oksa_daemon.store.repaint import REPAINT_FILE

        data = self.call(calls.JUDGE, calls.JudgeRequest(revision))
        return None if data is None else REPAINT_FILE.decode(data, f"revision {revision} of {self.address.name}")

    def web_settings(self) -> WebSettings:
        """Return the settings by which the station looks for repeating marks."""
        return self.call(calls.WEB_SETTINGS, Nothing())

    def results(self, request: FeedRequest) -> FeedReply:
        """Return the results that follow the request's position, or without one the position of the latest."""
        return self.call(calls.RESULTS, request)

    def image_file(self, record: int, face: int = 0) -> bytes | None:
        """Return the PNG file of a face, counted from 0, or None if it was not kept or has been deleted."""
        return self.call(calls.IMAGE, calls.ImageRequest(record, face))

    def image(self, record: int, face: int = 0) -> "np.ndarray | None":
        """Return a stored face as uint8 [rows, width, 3] RGB or [rows, width] grey, or None if there is none.

        The pixels are calibrated, so inspect them with the record's pixel size and without a calibration.
        """
        from oksa_tools.remote.png import decode_image

        png = self.image_file(record, face)
        return None if png is None else decode_image(png)

    def call(self, call: Call[Q, R], request: Q) -> R:
        """Make any request of `oksa_daemon.api`, and return its reply."""
        body, connection = encode_request(request), self._connection()
        try:
            outcome, reply = connection.exchange(call.name, body, call.writes)
        except BaseException:
            connection.close()
            raise
        with self._lock:
            self._spare.append(connection)
        return decode_reply(call, outcome, reply, self.address)

    def close(self) -> None:
        """Close the open connections. A later call opens a new one."""
        with self._lock:
            while self._spare:
                self._spare.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(
        self,
        call: Call[calls.PushRequest, R | None],
        content: "Recipe | Boundaries | Rules | PushPayload",
        **fields: Any,
    ) -> R:
        pushes = (content if isinstance(content, PushPayload) else PushPayload.of(content)).pushes
        answers = (self.call(call, structs.replace(push, **fields)) for push in pushes)
        return next(answer for answer in answers if answer is not None)

    def _connection(self) -> Connection:
        with self._lock:
            while self._spare:
                if (connection := self._spare.pop()).is_reusable():
                    return connection
                connection.close()
        return Connection(self.address)
