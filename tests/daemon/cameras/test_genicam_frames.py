"""What viky.cti cannot send: deep, padded and Bayer frames, and frames that race the PLC."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.cameras.camera import CameraError
from oksa_daemon.cameras.genicam_pixels import PixelFormat
from oksa_daemon.cameras.genicam_sequence import FrameSequence
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.faults import Reason


def decode(name, *buffer):
    pixel_format = PixelFormat.named(name)
    return pixel_format.convert(pixel_format.samples(*buffer))


def as_buffer(pixels, bits, padding, offset):
    words = np.rint(pixels * (((1 << bits) - 1) / 255)).astype("u1" if bits == 8 else "<u2")
    return b"\xff" * offset + b"".join(row.tobytes() + b"\xff" * padding for row in words)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("family", "order"),
    [("Mono", [0]), ("RGB", [0, 1, 2]), ("BGR", [2, 1, 0]), ("RGBa", [0, 1, 2, 0]), ("BGRa", [2, 1, 0, 0])],
)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 5), st.integers(0, 3))
def test_every_format_gives_the_scene(bits, family, order, width, height, padding, offset):
    scene = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    data = as_buffer(scene[..., order], bits, padding, offset)
    pixels = decode(f"{family}{bits}", data, width, height, padding, offset)
    np.testing.assert_array_equal(pixels, scene[..., :1] if family == "Mono" else scene)


@pytest.mark.parametrize("cell", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize(("bits", "height"), [(8, 8), (12, 6), (8, 2)])
def test_bayer_names_the_first_two_pixels_of_the_first_row(cell, bits, height):
    colour = {"R": 200, "G": 120, "B": 30}
    mosaic = np.tile(np.reshape([colour[name] for name in cell], (2, 2)), (height // 2, 5))
    pixels = decode(f"Bayer{cell[:2]}{bits}", as_buffer(mosaic, bits, 3, 0), 10, height, 3)
    assert pixels.shape == (height, 10, 3)
    assert (pixels == (200, 120, 30)).all()


def test_old_colour_names_are_known_and_packed_bits_are_refused():
    assert PixelFormat.named("BGRA8Packed") == PixelFormat.named("BGRa8")
    for name in "Mono12Packed", "Mono10p", "YUV422_8", "RGB8_Planar":
        with pytest.raises(CameraError, match=f"sends {name}; set features.PixelFormat"):
            PixelFormat.named(name)


def sequence(triggered, trigger="hardware", scan="area", pixel_format="Mono8"):
    settings = GenicamSettings(producer=Path(), scan=scan, trigger=trigger)
    return FrameSequence(settings, triggered, PixelFormat.named(pixel_format))


@given(st.lists(st.integers(1, 5), min_size=1, max_size=8))
def test_bayer_strips_give_the_pixels_of_one_whole_image(cell_rows):
    frames, seams = sequence(False, "free", "line", "BayerRG8"), 2 * np.cumsum(cell_rows)
    mosaic = np.random.default_rng(0).integers(0, 256, (seams[-1], 12, 1), np.uint8)
    for number, strip in enumerate(np.split(mosaic, seams[:-1])):
        frames.frame(0, number, strip)
    whole = PixelFormat.named("BayerRG8").convert(mosaic)
    np.testing.assert_array_equal(np.concatenate([strip.pixels for strip in frames.ready]), whole[:-1])


def test_a_dark_line_on_a_bayer_frames_first_or_last_row_keeps_its_depth():
    mosaic = np.full((9, 12, 1), 200, np.uint8)
    mosaic[[0, 4, 8]] = 20
    pixels = PixelFormat.named("BayerRG8").convert(mosaic)
    assert (pixels[0] == pixels[4]).all() and (pixels[8] == pixels[4]).all()


def test_a_frame_that_was_sent_before_is_not_inspected_but_a_clipped_one_may_recur():
    frames, chance = sequence(False, "free"), np.random.default_rng(0)
    images = chance.integers(0, 256, (40, 16, 64, 1), np.uint8)
    half_stale, black = np.concatenate([images[39][:8], images[3][8:]]), np.zeros_like(images[0])
    for number, image in enumerate([*images[:39], images[38], images[0], half_stale, black, black]):
        frames.frame(0, number, image)
    frames.frame(0, number, images[39] // 2)  # under the last frame's id
    assert [strip.lost for strip in frames.ready] == [False] * 39 + [True] * 3 + [False] * 2 + [True]
    assert frames.ready[39].cause.reason == Reason.BAD_IMAGE


def frame(value):
    return np.full((1, 1, 1), value, np.uint8)


def taken(frames):
    strips = [frames.ready.popleft() for _ in range(len(frames.ready))]
    return [None if strip.lost else strip.pixels.item() for strip in strips]


@given(st.lists(st.sampled_from(["whole", "dropped", "incomplete"]), max_size=30), st.sampled_from([1, 65_520]))
def test_each_frame_is_reported_once_whatever_became_of_it(fates, first_id):
    frames, fates = sequence(False), ["whole", *fates, "whole"]
    for number, fate in enumerate(fates):
        if fate == "whole":
            frames.frame(0, (first_id + number - 1) % 65_535 + 1, frame(number))
        elif fate == "incomplete":
            frames.unusable(0)
    assert taken(frames) == [number if fate == "whole" else None for number, fate in enumerate(fates)]


def test_a_counter_that_restarts_is_a_loss():
    frames = sequence(False)
    frames.frame(0, 500, frame(1))
    frames.frame(0, 1, frame(2))
    assert taken(frames) == [1, None, 2]


def test_a_gap_spoils_the_triggered_piece():
    frames = sequence(True, "free")
    frames.frame(0, 1, frame(1))
    frames.frame(0, 3, frame(3))
    assert taken(frames) == [1, None]


def test_a_line_scan_frame_from_before_the_trigger_is_never_taken():
    frames = sequence(True, scan="line")
    frames.frame(1.0, 1, frame(1))
    frames.trigger(1.0, 1.0)
    frames.frame(2.0, 2, frame(2))
    assert taken(frames) == [2]


def test_a_wired_frame_goes_to_its_own_piece_whichever_comes_first():
    frames = sequence(True)
    frames.trigger(0.0, 0.0)
    frames.frame(0.02, 1, frame(1))
    assert taken(frames) == [1]
    frames.frame(1.0, 2, early := frame(2))
    early[:] = 0  # the buffer goes back to the camera
    assert taken(frames) == []
    frames.trigger(1.05, 1.05)
    assert taken(frames) == [2]
    frames.frame(2.0, 3, frame(3))  # a pulse with no trigger from the PLC
    frames.trigger(3.0, 3.0)
    assert taken(frames) == []
    frames.frame(3.01, 4, frame(4))
    assert taken(frames) == [4]


def test_a_wired_frame_is_matched_with_the_time_of_the_trigger_and_not_of_its_arrival():
    frames = sequence(True)
    frames.frame(1.0, 1, frame(1))
    frames.trigger(1.15, since=1.08)
    assert taken(frames) == [1]


def test_a_trigger_that_has_missed_its_wired_frame_does_not_take_the_next_pieces():
    frames = sequence(True)
    frames.frame(1.0, 1, frame(1))
    frames.trigger(2.5, 2.5)
    with pytest.raises(CameraError, match="out of step"):
        frames.frame(3.0, 2, frame(2))
