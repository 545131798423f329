"""All that a state folder knows of past pieces: their records, the operators' verdicts, and the rules that judged."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oksa_daemon.config.web import WebSettings
from oksa_daemon.records.feed import FEED_VERSION, FeedError, FeedReply, FeedRequest
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query, Record, Row, Scope
from oksa_daemon.records.summary import Summary
from oksa_daemon.store.boots import boot_count
from oksa_daemon.store.feedback import FEEDBACK_DATABASE, FeedbackStore, Verdict, latest_overrules
from oksa_daemon.store.repaint import Repaint
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.errors import OksaError


class Archive:
    """Reads a state folder, whether or not its station runs. It never writes, and threads may share it.

    `StationClient` has the same methods, for a station on another machine. Every failure is an OksaError.
    """

    def __init__(self, state_dir: Path, web: WebSettings | None = None) -> None:
        self._web = web or WebSettings()
        self.records, self._state_dir = Records(state_dir), state_dir
        self._feedback_store = FeedbackStore(state_dir, read_only=True)
        self._revisions = RevisionStore(state_dir, read_only=True)

    def pieces(self, query: Query) -> list[Record]:
        """Return the whole records that the query picks, with every defect."""
        return self.records.pieces(query)

    def rows(self, query: Query) -> list[Row]:
        """Return the same pieces as `pieces` would, as short rows."""
        return self.records.rows(query)

    def image_file(self, record: int, face: int) -> bytes | None:
        """Return the PNG file of a face, counted from 0, or None if there is none."""
        return self.records.image_file(record, face)

    def sample(self, scope: Scope, count: int) -> list[int]:
        """Return the ids of up to `count` of a scope's graded pieces, in an order that makes any start of it fair."""
        return self.records.sample(scope, count)

    def summary(self, scope: Scope, utc_offset: int = 0) -> Summary:
        """Count a scope's pieces. The timeline's days start at midnight `utc_offset` seconds from UTC."""

        def overruled(first: tuple[int, int], last: tuple[int, int]) -> list[tuple[int, int, str]]:
            overrules = latest_overrules(self.verdicts(first, last))
            return [(boot, piece, verdict.said) for (boot, piece), verdict in overrules.items()]

        return self.records.summary(scope, utc_offset, overruled)

    def verdicts(self, first: tuple[int, int], last: tuple[int, int]) -> list[Verdict]:
        """Return the operators' verdicts on the pieces from one position to another, in the order they were given."""
        path = FEEDBACK_DATABASE.path(self._state_dir)
        with _reading(path):
            return self._feedback_store.between(first, last) if path.exists() else []

    def judge(self, revision: str) -> Repaint | None:
        """Return a revision's classes and grading, or None if the station no longer holds them.

        For a step of learning that has been deleted, it is the revision with the same classes and rules before it.
        """
        store = self._revisions
        with _reading(store.history.path):
            revision = store.stand_in(revision) if store.history.path.exists() else revision
        return store.repaint(revision) if store.has(revision) else None

    def web_settings(self) -> WebSettings:
        """Return the settings by which the station looks for repeating marks."""
        return self._web

    def results(self, request: FeedRequest) -> FeedReply:
        """Return the results that follow the request's position, or without one the position of the latest."""
        if request.version != FEED_VERSION:
            raise FeedError(f"version {request.version} of the results is not known here; ask for {FEED_VERSION}")
        if request.after is None:
            return FeedReply(position=self.records.latest_position(), results=[])
        reply = self.records.following(request.after, request.count)
        if not reply.results and request.after[0] > (boots := boot_count(self._state_dir) or request.after[0]):
            raise FeedError(
                f"the position is in boot {request.after[0]}, but the station has counted only {boots}; it is another "
                "station's, or the state folder is new, so begin again from boot 0, piece 0"
            )
        return reply


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise OksaError(f"{path}: cannot be read: {error}") from error
