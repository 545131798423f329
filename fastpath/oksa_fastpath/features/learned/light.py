"""The networks' input: pixels at the working scale, relative to the light, so that tint and exposure cancel."""

from typing import Any

import numpy as np

from oksa_fastpath.features.learned_settings import BYTE_INPUT_UNIT, INPUT_UNIT
from oksa_fastpath.kernels.compiled import allocating_kernel, by_types, kernel, read_only, small_step, step
from oksa_fastpath.kernels.vectors import convert, high_product, load, minimum, narrow_for, splat, store, truncate

DIMMEST = 8.0  # grey levels: light below this is not amplified further
_LANES = 32
_GAIN_UNIT = 2048  # a gain of 1 in 16 bits. The greatest, BYTE_INPUT_UNIT / DIMMEST, still fits.
_SAMPLING = 4  # px between the pixels that measure the light


def shrink(pixels: np.ndarray, scale: int) -> np.ndarray:
    """Return the mean of each square of `scale` px. The last row and column take what there is."""
    pixels = read_only(pixels, np.uint8)
    if scale == 1:
        return pixels
    return read_only(shrink_window(pixels, scale, 0, 0, pixels.shape[1], len(pixels)), np.uint8)


@allocating_kernel
def shrink_window(pixels: np.ndarray, scale: int, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    """Return a part of what `shrink` does. Its sides are in working px, and it ends where the image does."""
    height, width, channels = pixels.shape
    rows = pixels.reshape(height, width * channels)[top * scale : bottom * scale]
    width = min(right * scale, width) - left * scale
    small = np.empty((-(-len(rows) // scale), -(-width // scale), channels), np.uint8)
    _shrink(rows, left * scale * channels, scale, np.empty(width * channels, np.uint16), small)
    return small


@step
def _shrink(rows: np.ndarray, start: int, scale: int, sums: np.ndarray, small: np.ndarray) -> None:
    channels = small.shape[2]
    width = len(sums) // channels
    for i in range(len(small)):
        top, bottom = i * scale, min((i + 1) * scale, len(rows))
        sums[:] = 0
        for y in range(top, bottom):
            row = rows[y][start:]
            for k in range(len(sums)):
                sums[k] += row[k]
        for j in range(small.shape[1]):
            count = min(scale, width - j * scale)
            share = np.float32(1) / np.float32(count * (bottom - top))
            for channel in range(channels):
                total, at = np.uint32(0), np.uint64(j * scale * channels + channel)
                for _ in range(count):
                    total += sums[at]
                    at += np.uint64(channels)
                small[i, j, channel] = np.int32(np.float32(total) * share + np.float32(0.5))


def light_of(pixels: np.ndarray) -> np.ndarray:
    """Return the light on a whole image: float32 [channels], in grey levels."""
    sums, light = np.zeros(pixels.shape[2] + 1), np.empty(pixels.shape[2], np.float32)
    measure_light(read_only(pixels, np.uint8), 0.0, sums, light)
    return light


@kernel
def measure_light(pixels: np.ndarray, kept: float, sums: np.ndarray, light: np.ndarray) -> None:
    """Add rows to the running `sums`, of which the share `kept` stays, and update `light`.

    light = sum(w * pixel) / sum(w), with w = (r + g + b) ** 2 + 1, so that a dark belt hardly counts
    """
    height, width, channels = pixels.shape
    middle, last = channels // 2, channels - 1
    red = green = blue = mass = np.int64(0)
    for y in range(0, height, _SAMPLING):
        for x in range(0, width, 2 * _SAMPLING):
            r, g, b = np.int64(pixels[y, x, 0]), np.int64(pixels[y, x, middle]), np.int64(pixels[y, x, last])
            weight = (r + g + b) * (r + g + b) + 1
            red, green, blue, mass = red + r * weight, green + g * weight, blue + b * weight, mass + weight
    sums[channels] = sums[channels] * kept + mass
    for channel in range(channels):
        sums[channel] = sums[channel] * kept + (red, green, blue)[channel]
        light[channel] = max(sums[channel] / sums[channels], DIMMEST)


@step
def tile_gains(light: np.ndarray, inputs: np.ndarray, gains: np.ndarray) -> None:
    """Fill `gains` with each channel's factor from grey levels to a network's input of the type of `inputs`.

    They are float32, or uint16 in steps of 1 / _GAIN_UNIT, which from bytes to bytes is twice as fast.
    """
    period = len(light) * _LANES  # values after which both the channels and the vectors repeat
    for channel in range(len(light)):
        gain = np.float32((BYTE_INPUT_UNIT if inputs.itemsize == 1 else INPUT_UNIT) / light[channel])
        for k in range(channel, min(len(gains), period + _LANES), len(light)):
            gains[k] = gain * _GAIN_UNIT + 0.5 if gains.itemsize == 2 else gain
    for k in range(period + _LANES, len(gains), _LANES):
        at = min(k, len(gains) - _LANES)
        store(gains, at, load(gains, at - period, _LANES))


@small_step
def scale_row(levels: np.ndarray, source: int, gains: np.ndarray, inputs: np.ndarray, target: int) -> None:
    """Write a network's input from flat index `target`, for as many levels from `source` as there are gains.

    It is `level / light` in bytes, which end near 2, or `level / light - 1` in 16 bits.
    """
    count = len(gains)
    for k in range(count if count < _LANES else 0):
        store(inputs, target + k, _relative(load(levels, source + k, 1), load(gains, k, 1), inputs, 1))
    for k in range(0, 0 if count < _LANES else count, _LANES):
        at = min(k, count - _LANES)  # The last vector overlaps the one before.
        scaled = _relative(load(levels, source + at, _LANES), load(gains, at, _LANES), inputs, _LANES)
        store(inputs, target + at, scaled)


@by_types
def _relative(levels: Any, gains: Any, inputs: Any, lanes: Any) -> Any:
    return _relative_by_floats if gains.is_float else _relative_by_words


def _relative_by_floats(levels: Any, gains: Any, inputs: Any, lanes: Any) -> Any:
    scaled = truncate(convert(levels, np.float32) * gains + splat(np.float32(0.5), lanes))
    if inputs.itemsize == 1:
        return narrow_for(minimum(scaled, splat(np.int32(255), lanes)), inputs)
    return narrow_for(scaled - splat(np.int32(INPUT_UNIT), lanes), inputs)


def _relative_by_words(levels: Any, gains: Any, inputs: Any, lanes: Any) -> Any:
    one = splat(np.uint16(1), lanes)
    twice = high_product(convert(levels, np.uint16) * splat(np.uint16((2 << 16) // _GAIN_UNIT), lanes), gains)
    return narrow_for(minimum(twice + one >> one, splat(np.uint16(255), lanes)), inputs)
