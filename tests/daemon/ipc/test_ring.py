import os

import numpy as np

from oksa_daemon.config.processes import RingSettings
from oksa_daemon.ipc.ring import Ring, RingWriter

SETTINGS = RingSettings(slots=2, slot_kilobytes=4)
PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)[..., ::-1]


def test_a_slot_is_reused_only_after_its_release_and_only_once():
    descriptor = os.memfd_create("test")
    writer, reader = RingWriter(descriptor, SETTINGS, 1), Ring(descriptor, SETTINGS)
    first, _ = writer.put(PIXELS), writer.put(PIXELS + 1)
    assert writer.put(PIXELS) is None
    assert (reader.pixels(first[0], PIXELS.shape) == PIXELS).all()
    assert writer.release(*first) and not writer.release(*first)
    assert writer.put(PIXELS)[0] == first[0]
    assert not writer.release(*first) and writer.put(PIXELS) is None


def test_a_reader_can_tell_that_a_restarted_camera_wrote_over_its_slot():
    descriptor = os.memfd_create("test")
    place, reader = RingWriter(descriptor, SETTINGS, 1).put(PIXELS), Ring(descriptor, SETTINGS)
    successor = RingWriter(descriptor, SETTINGS, 2)
    assert reader.holds(*place) and not successor.release(*place)
    successor.put(PIXELS)
    assert not reader.holds(*place)
