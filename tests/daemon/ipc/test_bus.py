import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zmq

from oksa_daemon.ipc.bus import Inbox, Outbox, inbox_path
from oksa_daemon.ipc.messages import Hold, Pixels
from oksa_daemon.ipc.roster import Roster


@pytest.fixture
def bus():
    roster = Roster(os.memfd_create("test"), {"peer": [0]})
    context = zmq.Context()
    with TemporaryDirectory() as folder:  # a socket's path has to be short

        def start(generation):
            roster.mark_started("peer", generation, 1, 0)
            roster.mark_ready("peer", generation)
            return lambda: Inbox(context, inbox_path(Path(folder), "peer", generation))

        yield Outbox(context, Path(folder), roster, limit=4), start
        context.destroy(linger=0)


def test_sending_never_blocks_and_nothing_reaches_a_successor(bus):
    outbox, start = bus
    assert not outbox.send("peer", Hold([])) and not outbox.send("nobody", Hold([]))
    start(1)
    assert [outbox.send("peer", Hold(["old"])) for _ in range(5)] == [True] * 4 + [False]
    inbox = start(2)()
    assert outbox.send("peer", Hold(["new"]))
    assert inbox.receive(30) == Hold(["new"])
    assert inbox.receive(0) is None


def test_pixels_travel_as_a_second_frame_and_garbage_is_dropped(bus):
    outbox, start = bus
    inbox = start(1)()
    outbox.connect("peer").send(b"\xc1 garbage")
    outbox.send("peer", Pixels(1, 2, 0, (1, 3, 1)), memoryview(b"abc"))
    assert inbox.receive(30) is None
    assert bytes(inbox.receive(30).data) == b"abc"
