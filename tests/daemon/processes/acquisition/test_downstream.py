"""A camera further along the belt, beside the first one. Both run the real loop, by a clock that the test moves."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.cameras.camera import CameraError, Strip
from oksa_daemon.config.loading import parse_station
from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import Capture, Captured, CloseGate, Spoiled, Ticket
from oksa_daemon.processes.acquisition import main

CAMERA = '[[camera]]\nsource = "conveyor"\nfolder = "f"\nmm_per_pixel = [1, 0.5]\noffset_mm = {}\n'


class Camera:
    """A camera, its process's loop and its sender. `faces` holds each face's rows, as places on the belt."""

    on_demand, wired, endless = False, False, True

    def __init__(self, pieces, delay, face):
        text = 'recipe = "r"\n' + CAMERA.format(-20) + CAMERA.format(delay / 2 - 20) + f"[pieces]\n{pieces}"
        self.link = Mock(station=parse_station(text, Path("s")))
        self.now, self.place, self.is_open, self.rows, self.began = 0.0, -delay * face, False, 0, 0.0
        self.faces, self.faults, self.starts = {}, {}, []
        main.time, self.real_time = self, main.time
        self.acquisition = main.Acquisition(self.link, face, self, self)
        main.time = self.real_time

    def run(self, action, *arguments):
        main.time = self
        try:
            getattr(self.acquisition, action)(*arguments)
        finally:
            main.time = self.real_time

    def monotonic(self):
        return self.now

    def trigger(self, piece, since):
        pass

    def read(self, timeout):
        return self.strip

    def begin(self, lead_rows=0, ticket=None):
        self.is_open, self.rows, self.piece = True, 0, ticket.piece if ticket else len(self.starts)
        self.faces[self.piece] = []
        self.starts += [] if ticket else [self.began_in()]

    def write(self, pixels, last):
        self.faces[self.piece] += pixels[:, 0, 0].tolist()
        self.rows, self.is_open = self.rows + len(pixels), not last

    def spoil(self, fault):
        self.faults.setdefault(self.piece, fault.reason)

    def scan(self, rows, seconds=0.01, lost=0, level=lambda places: places):
        places = np.arange(rows) + self.place + lost
        self.place, self.now = self.place + lost + rows, self.now + seconds
        self.strip = Strip(np.repeat(level(places)[:, None, None], 16, 1), last=False, lost=bool(lost))
        self.run("_read")

    def capture(self, piece, late=0.0):
        self.run("_handle", Capture(Ticket(1, piece, 0, "r", "worker-1", 99.0), self.now - late, self.now))

    def sent(self, kind):
        return [call.args[1] for call in self.link.send.mock_calls if isinstance(call.args[1], kind)]

    def spoiled(self):
        return self.faults | {each.ticket.piece: each.fault.reason for each in self.sent(Spoiled)}


strips = st.lists(st.integers(1, 9), min_size=1, max_size=6)


@given(st.booleans(), st.integers(1, 120), st.lists(st.tuples(strips, strips, st.sampled_from([0, 0.035])), min_size=1))
def test_it_takes_the_same_stretch_of_belt_as_the_first_camera(gated, delay, pieces):
    first, second = cameras = [Camera('by = "gate"' if gated else "rows = 7", delay, face) for face in range(2)]
    for camera in cameras:
        for number, (gap, under_the_camera, late) in enumerate(pieces):
            for rows in [1] * 4 + gap:
                camera.scan(rows)
            camera.capture(number, late)
            for rows in under_the_camera:
                camera.scan(rows)
            camera.run("_handle", CloseGate(camera.now))
            while camera.acquisition._faces.is_open:
                camera.scan(3)
            assert camera is first or len(camera.sent(Captured)) == number + 1  # so the next trigger can come
        camera.scan(delay)
    assert second.faces == first.faces and len(first.faces) == len(pieces)
    assert not (first.spoiled() or second.spoiled() or second.is_open)


def test_lost_rows_spoil_each_piece_on_its_way_and_no_later_one():
    camera = Camera("rows = 10", 35, 1)
    for piece in range(6):
        camera.capture(piece)
        camera.scan(10)
        camera.scan(5, lost=50 * (piece == 3))
    camera.scan(50)
    assert camera.spoiled() == dict.fromkeys([1, 2, 3], Reason.LOST_FRAME)
    assert (camera.faces[0], camera.faces[4], camera.faces[5]) == tuple([*range(at, at + 10)] for at in (0, 110, 125))


def test_the_belt_may_stop_between_the_cameras_but_not_for_long_under_one():
    camera = Camera("rows = 10", 30, 1)
    camera.capture(1)
    camera.scan(20)
    camera.now, camera.strip = camera.now + 60, None
    camera.run("_read")
    camera.scan(15)
    assert not camera.spoiled()
    camera.now, camera.strip = camera.now + 60, None
    with pytest.raises(CameraError):
        camera.run("_read")
    assert camera.spoiled() == {1: Reason.CAMERA_DOWN}


def boards(places):
    """One of 20 rows starts at 100, 150, 200 and so on."""
    return np.where((places >= 100) & (places % 50 < 20), 150, 20).astype(np.uint8)


@given(st.integers(1, 99), st.lists(st.tuples(st.integers(1, 30), st.floats(0.001, 0.09)), min_size=40, max_size=80))
def test_an_arrival_is_timed_at_the_first_camera_whatever_the_speed_since(delay, script):
    first, second = cameras = [Camera('by = "arrival"\ngap_rows = 4', delay, face) for face in range(2)]
    for camera in cameras:
        for rows, seconds in [*script, (200, 0.01)]:
            camera.scan(rows, seconds, level=boards)
    assert second.starts and second.starts == first.starts[: len(second.starts)]


def test_an_arrival_has_no_time_if_rows_were_lost_on_its_way():
    camera = Camera('by = "arrival"\ngap_rows = 4', 70, 1)
    while camera.place < 290:
        camera.scan(10, lost=10 * (camera.place == 120), level=boards)
    assert [start is not None for start in camera.starts] == [True, False, True, True]
