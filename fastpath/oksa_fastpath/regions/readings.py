"""What the checks read from a face's pixels, stretch by stretch: probes, the light, and tallies of suspicious spots."""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, step
from oksa_fastpath.kernels.prefetch import prefetch_pixels
from oksa_fastpath.kernels.vectors import count_bits
from oksa_fastpath.regions.looks import SPOT_ROWS, fill_looks, room_for_looks, spots_across
from oksa_fastpath.regions.probes import (
    BELT_COLOUR,
    BELT_LIGHT,
    ON_PIECE,
    PIECE_LIGHT,
    PIECE_PROBES,
    PIECE_ROUGHNESS,
    PROBE_ROW,
    PROBE_ROWS,
    ROUGHNESS,
    SPOT,
    ZONE_COLOURS,
    ZONES,
    measure_probe,
)
from oksa_fastpath.regions.region import PixelBox
from oksa_fastpath.regions.silhouette import belt_bits

STRETCH = 256  # rows that share one light
LIGHT_AHEAD = 32  # rows past a stretch that its light is measured on too, as a piece may only just have begun
SQUARE_WIDTH, SQUARE_ROWS = 4 * SPOT, PROBE_ROWS  # px of the squares in which spots are tallied

# A tally has a byte for each kind of patch.
FOREIGN = 0  # the summed weights of spots whose look training did not show
RARE = 1  # the spots whose look training showed only in small patches
BELT_LIKE = 2  # the px of the square's probed row that have the belt's colour
KINDS = 3

_VERY_BELT = 0.25  # of the reach of the recipe's belt colours
_PROBES_AHEAD = 3


class Readings(NamedTuple):
    """What was read from a face so far."""

    probes: np.ndarray  # float32 [rows // PROBE_ROWS, PROBE_FIELDS]
    lights: np.ndarray  # float32 [stretches, LIGHT_FIELDS]
    tallies: np.ndarray  # uint32 [rows of squares, columns of squares]


@allocating_kernel
def read_stretches(
    pixels: np.ndarray,
    spans: np.ndarray,
    belt: np.ndarray,
    table: np.ndarray,
    first_stretch: int,
    probes: np.ndarray,
    lights: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Fill the readings from a stretch on. `table` is uint16 [LOOKS], each look's share of a tally; or is empty."""
    rows, width, _ = pixels.shape
    room = np.empty(room_for_looks(STRETCH, width) if len(table) else 0, np.int32)
    looks = np.empty((STRETCH // SPOT_ROWS if len(table) else 0, spots_across(width)), np.int32)
    for stretch in range(first_stretch, len(lights)):
        first, last = stretch * STRETCH, min((stretch + 1) * STRETCH, rows)
        probed = min((last + LIGHT_AHEAD) // PROBE_ROWS, len(probes))
        for number in range((first + LIGHT_AHEAD) // PROBE_ROWS if stretch else 0, probed):
            prefetch_pixels(pixels, (number + _PROBES_AHEAD) * PROBE_ROWS + PROBE_ROW, 0, width, 1)
            measure_probe(pixels, spans, belt, number, probes[number])
        _measure_light(probes[max(last - STRETCH, 0) // PROBE_ROWS : probed], lights[stretch])
        own = tallies[first // SQUARE_ROWS : -(-last // SQUARE_ROWS)]
        for k in range(own.size):
            own.flat[k] = 0
        if len(table) and lights[stretch, PIECE_PROBES]:
            left, right = _extent(spans[first:last])
            fill_looks(pixels, spans, lights[stretch], len(belt) > 0, (left, first, right, last), room, looks)
            _tally_looks(looks, -((first - last) // SPOT_ROWS), left, right, table, own)
        if len(belt):
            _tally_belt(pixels, spans, very_belt(belt, pixels.shape[2], lights[stretch]), first, own)


@allocating_kernel
def looks_in(pixels: np.ndarray, spans: np.ndarray, lights: np.ndarray, has_belt: bool, box: PixelBox) -> np.ndarray:
    """Return int32 [rows of spots, columns of spots]: the looks in a box whose corner is that of a spot."""
    x, top, width, length = box
    looks = np.empty((-(-length // SPOT_ROWS), spots_across(pixels.shape[1])), np.int32)
    room = np.empty(room_for_looks(min(length, STRETCH), pixels.shape[1]), np.int32)
    for stretch in range(top // STRETCH, -(-(top + length) // STRETCH)):
        first, last = max(stretch * STRETCH, top), min((stretch + 1) * STRETCH, top + length)
        own = looks[(first - top) // SPOT_ROWS :]
        fill_looks(pixels, spans, lights[stretch], has_belt, (x, first, x + width, last), room, own)
    return looks[:, x // SPOT : (x + width) // SPOT].copy()


@allocating_step
def very_belt(belt: np.ndarray, channels: int, light: np.ndarray) -> np.ndarray:
    """Return a `belt_pattern` of the very colour that the belt has in a stretch's light, if the stretch shows any.

    The recipe's range of belt colours is far wider, and takes in dark knots.
    """
    half, pattern, reach, seen = len(belt) // 2, belt.copy(), 0.0, False
    for channel in range(channels):
        own, low = light[BELT_LIGHT + channel], int(belt[channel])
        reach, seen = max(reach, own - low, low + belt[half + channel] - own), seen or own > 0
    for channel in range(channels if seen else 0):
        own = light[BELT_LIGHT + channel]
        low, high = max(round(own - _VERY_BELT * reach), 0), min(round(own + _VERY_BELT * reach), 255)
        for k in range(channel, half, channels):
            pattern[k], pattern[half + k] = low, high - low
    return pattern


@step
def _extent(spans: np.ndarray) -> tuple[int, int]:
    """Return the columns that hold all of the spans, from the left of a square to the right of one."""
    left, right = 1 << 30, 0
    for y in range(len(spans)):
        left, right = min(left, spans[y, 0] if spans[y, 1] else left), max(right, spans[y, 1])
    return min(left, right) // SQUARE_WIDTH * SQUARE_WIDTH, -(-right // SQUARE_WIDTH) * SQUARE_WIDTH


@allocating_step
def _measure_light(probes: np.ndarray, light: np.ndarray) -> None:
    """The piece's light is the mean colour of its spots between the quartiles of green."""
    histogram, belt, count, roughness = np.zeros(257, np.int32), np.zeros(4), 0, 0.0
    for probe in probes:
        if probe[ON_PIECE]:
            count, roughness = count + 1, roughness + probe[ROUGHNESS]
            for zone in range(ZONES):
                histogram[np.uint64(probe[ZONE_COLOURS + 3 * zone + 1])] += 1
            for field in range(4):
                belt[field] += probe[BELT_COLOUR + field]
    low = high = seen = 0
    for level in range(256):
        seen += histogram[level]
        low, high = low + (4 * seen <= count * ZONES), high + (4 * seen < 3 * count * ZONES)
    red = green = blue = spots = np.float32(0)
    for probe in probes:
        for at in range(ZONE_COLOURS, ZONE_COLOURS + 3 * ZONES if probe[ON_PIECE] else 0, 3):
            kept = np.float32((low <= probe[at + 1]) & (probe[at + 1] < high + 1))
            red, green, blue = red + kept * probe[at], green + kept * probe[at + 1], blue + kept * probe[at + 2]
            spots += kept
    for channel in range(3):
        light[PIECE_LIGHT + channel] = (red, green, blue)[channel] / (spots if spots else 1)
        light[BELT_LIGHT + channel] = belt[channel] / max(belt[3], 1)
    light[PIECE_PROBES], light[PIECE_ROUGHNESS] = count, roughness / max(count, 1)


@step
def _tally_looks(looks: np.ndarray, count: int, left: int, right: int, table: np.ndarray, tallies: np.ndarray) -> None:
    """tally = sum(table[look]) over a square. Rows of `looks` from `count` on are made OFF_PIECE first."""
    across, flat, each = np.uint64(looks.shape[1]), looks.flat, SQUARE_ROWS // SPOT_ROWS
    for k in range(count * looks.shape[1], len(tallies) * each * looks.shape[1]):
        flat[k] = 0
    for row in range(len(tallies)):
        for column in range(left // SQUARE_WIDTH, right // SQUARE_WIDTH):
            at, tally = np.uint64(row * each * looks.shape[1] + column * 4), np.uint32(0)
            for _ in range(each):
                for k in range(np.uint64(4)):
                    tally += table[np.uint32(flat[at + k])]
                at += across
            tallies[row, column] = tally


@step
def _tally_belt(pixels: np.ndarray, spans: np.ndarray, belt: np.ndarray, first: int, tallies: np.ndarray) -> None:
    rows, width, channels = pixels.shape
    for row in range(len(tallies)):
        y = min(first + row * SQUARE_ROWS + PROBE_ROW, rows - 1)
        for column in range(-(-spans[y, 0] // SQUARE_WIDTH), spans[y, 1] // SQUARE_WIDTH):
            bits = belt_bits(pixels, channels, y * width + column * SQUARE_WIDTH, SQUARE_WIDTH, belt)
            tallies[row, column] += count_bits(bits) << 8 * BELT_LIKE
