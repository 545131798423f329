from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from oksa_daemon.cameras.camera import CameraError, Strip
from oksa_daemon.config.loading import parse_station
from oksa_daemon.ipc.messages import Missed, Stop, Unseen
from oksa_daemon.processes.acquisition import main

STATION = 'recipe = "r"\n[[camera]]\nsource = "generated"\n'
EJECTOR = '[pieces]\nby = "image"\n[ejector]\nhost = "h"\n[[ejector.output]]\ncoil = 0\ndelay_ms = 3000\n'
PIXELS = np.zeros((1, 1, 1), np.uint8)


def acquisition(text, messages, **camera):
    link, faces = Mock(station=parse_station(text, Path("s"))), Mock(is_open=True)
    link.receive.side_effect = [*messages, Stop()]
    return main.Acquisition(link, 0, Mock(on_demand=False, **camera), faces), link, faces


def test_only_a_wired_camera_reconnects_after_a_missed_trigger():
    free, _, faces = acquisition(STATION, [Missed()], wired=False)
    free.run()
    faces.spoil.assert_not_called()
    wired, _, faces = acquisition(STATION, [Missed()], wired=True)
    with pytest.raises(CameraError):
        wired.run()
    faces.spoil.assert_called_once()


def test_the_ejector_hears_of_lost_and_late_frames(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(main, "time", clock)
    script = [
        (0.01, Strip(PIXELS)),
        (1.00, None),
        (1.01, Strip(PIXELS[:0], lost=True)),
        (1.02, Strip(PIXELS)),
        (2.00, Strip(PIXELS, more=True)),
        (2.01, Strip(PIXELS)),
        (2.02, Strip(PIXELS)),
    ]
    reads = iter(script)

    def read(_):
        clock.now, strip = next(reads)
        return strip

    camera, link, _ = acquisition(STATION + EJECTOR, [None] * len(script), read=read)
    camera.run()
    assert [call.args[1] for call in link.send.mock_calls] == [
        Unseen(0.01, 1.01),
        Unseen(1.02, 2.0),
        Unseen(1.02, 2.01),
    ]
