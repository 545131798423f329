"""What the handlers of the control process share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from oksa_daemon.config.station import Station
from oksa_daemon.ipc.messages import Inquiry
from oksa_daemon.processes.control.revision_manager import RevisionManager
from oksa_daemon.processes.control.server import ControlServer
from oksa_daemon.records.notices import Notices
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Record
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.revisions import RevisionStore


@dataclass
class ControlContext:
    """The control process's stores and server. Handlers and tasks run in threads, several at a time."""

    station: Station
    server: ControlServer  # `server.add(call, handler)`
    revisions: RevisionStore
    revision_manager: RevisionManager
    feedback_store: FeedbackStore
    records: Records
    notices: Notices
    last_sorted: Callable[[], tuple[int, int]]  # boot and piece, as output knows them; piece 0 for none
    keep_images: Callable[[Record], None]  # of a piece that an operator has overruled
    # The PLC is answered `Done` when the handler returns, with the message of an OksaError as its error.
    plc_handlers: dict[type[Inquiry], Callable[[Any], None]] = field(default_factory=dict)
    periodic_tasks: list[Callable[[], None]] = field(default_factory=list)  # each is called about once a second
