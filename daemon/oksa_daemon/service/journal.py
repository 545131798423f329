"""Logging: to the journal with searchable fields under systemd, and to the terminal otherwise."""

import logging
import os
import queue
import sys
import time
from contextlib import suppress
from logging.handlers import QueueHandler, QueueListener

_MAX_WAITING = 1000  # entries
_FLUSH_SECONDS = 1.0
_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def configure_logging(process_name: str) -> None:
    """Set up a process's log. Under systemd, `extra={"piece": 7}` becomes the journal field OKSA_PIECE."""
    handler = _journal_handler(process_name) or _terminal_handler(process_name)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("oksa_daemon").setLevel(logging.INFO)
    logging.captureWarnings(True)


class BackgroundLog(QueueHandler):
    """Writes a process's log from a thread, so that a stalled journal, terminal or pipe cannot hold it up."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[logging.LogRecord] = queue.Queue(_MAX_WAITING)
        super().__init__(self._waiting)
        root = logging.getLogger()
        QueueListener(self._waiting, *root.handlers).start()
        root.handlers = [self]

    def enqueue(self, record: logging.LogRecord) -> None:
        """Queue an entry, or drop it if the queue is full."""
        with suppress(queue.Full):
            self._waiting.put_nowait(record)

    def flush(self) -> None:
        """Wait until the queued entries are written, for a second at most."""
        give_up = time.monotonic() + _FLUSH_SECONDS
        while self._waiting.unfinished_tasks and time.monotonic() < give_up:
            time.sleep(0.005)


def _terminal_handler(process_name: str) -> logging.Handler:
    handler = logging.StreamHandler()
    layout = "%(asctime)s %(process_name)s: %(message)s"
    handler.setFormatter(logging.Formatter(layout, "%H:%M:%S", defaults={"process_name": process_name}))
    return handler


def _journal_handler(process_name: str) -> logging.Handler | None:
    stderr = os.fstat(sys.stderr.fileno())
    if os.environ.get("JOURNAL_STREAM") != f"{stderr.st_dev}:{stderr.st_ino}":  # desktop terminals inherit the variable
        return None
    try:
        from systemd.journal import JournalHandler
    except ImportError:
        return None
    handler = JournalHandler(SYSLOG_IDENTIFIER="oksa", OKSA_PROCESS=process_name)
    handler.setFormatter(logging.Formatter("%(OKSA_PROCESS)s: %(message)s", defaults={"OKSA_PROCESS": process_name}))
    handler.addFilter(_name_fields)
    return handler


def _name_fields(record: logging.LogRecord) -> bool:
    """Rename a record's extras to capitals, since the journal drops other fields."""
    attributes = vars(record)
    for name in attributes.keys() - _STANDARD_ATTRIBUTES:
        attributes[f"OKSA_{name.upper()}"] = attributes.pop(name)
    return True
