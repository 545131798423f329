from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.util import view_as_blocks

from oksa_fastpath.errors import OksaError
from oksa_fastpath.kernels.statistics import BlockStatistics

WEIGHTS = np.array([[1, 2, 4], [8, 0, 16], [32, 64, 128]])


def full_spans(pixels):
    return np.tile(np.int32([0, pixels.shape[1]]), (len(pixels), 1))


def measure(statistics, block, pixels, spans, spare=0):
    rows, columns = (-(-n // block) for n in pixels.shape[:2])
    out = np.full((rows, columns, len(statistics.names) + spare), -7, np.float32)
    statistics.measure(pixels, spans, 0, rows, out)
    return out


def mirrored_band(pixels, spans, top, block):
    """A block row with a pixel around it, padded by NumPy. None when it has no piece."""
    height, width, _ = pixels.shape
    on = [y for y in range(max(top - 1, 0), min(top + block + 1, height)) if spans[y, 1] > spans[y, 0]]
    rows = []
    for y in (y for y in on if top <= y < top + block):
        rows = [*np.pad(rows, (0, y - rows[0] - len(rows)), "symmetric"), y] if rows else [y]
    if not rows:
        return None
    end = top + block
    rows = np.pad(rows, (rows[0] - top, end - 1 - rows[-1]), "symmetric")
    rows = [top - 1 if {top - 1, top} <= {*on} else rows[0], *rows, end if {end - 1, end} <= {*on} else rows[-1]]
    padded = -(-width // block) * block
    pads = [((1 + spans[y, 0], padded + 1 - spans[y, 1]), (0, 0)) for y in rows]
    return np.stack([np.pad(pixels[y, slice(*spans[y])], pad, "symmetric") for y, pad in zip(rows, pads, strict=True)])


def reference(band, block, centiles, codes, gradients):
    blocks = view_as_blocks(band[1:-1, 1:-1].astype(int), (block, block, 1))[0, ..., 0]
    ordered = np.sort(blocks.reshape(*blocks.shape[:2], -1))
    values = [ordered[:, channel, min(int(share * block**2), block**2 - 1)] for channel, share in centiles]
    windows = np.lib.stride_tricks.sliding_window_view(band[..., 0], (3, 3))
    found = ((windows >= windows[..., 1:2, 1:2]) * WEIGHTS).sum((2, 3))
    values += [view_as_blocks(found == code, (block, block))[0].mean((1, 2)) for code in codes]
    if gradients:
        values += [abs(np.diff(blocks[:, blocks.shape[1] // 2], axis=axis)).mean((1, 2)) for axis in (2, 1)]
    return np.stack(values, 1)


@st.composite
def cases(draw):
    block = draw(st.sampled_from([8, 16, 24, 32, 40, 64]) | st.integers(8, 64))
    channels = draw(st.sampled_from([1, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width = draw(st.integers(1, 4 * block)), draw(st.integers(1, block) | st.integers(1, 14 * block))
    low, high = draw(st.sampled_from([(0, 256), (0, 2), (254, 256), (120, 136)]))
    pixels = rng.integers(low, high, (height, width, channels), np.uint8)
    if draw(st.booleans()):
        pixels[::2] //= 4
    spans = full_spans(pixels)
    if draw(st.booleans()):
        spans = np.sort(rng.integers(0, width + 1, 2) + rng.integers(-3, 4, (height, 2))).clip(0, width)
        spans[rng.random(height) < draw(st.sampled_from([0, 0.1, 0.9]))] = 0
    shares = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
    centiles = draw(st.lists(st.tuples(st.integers(0, channels - 1), shares), min_size=1, max_size=30))
    codes = draw(st.just([]) | st.lists(st.sampled_from([0, 255]) | st.integers(0, 255), max_size=20))
    return pixels, spans.astype(np.int32), block, centiles, codes, draw(st.booleans())


@settings(max_examples=200)
@given(cases())
def test_equal_to_numpy_on_mirrored_blocks(example):
    pixels, spans, block, *wanted = example
    found = measure(BlockStatistics(block, pixels.shape[2], *wanted), block, pixels, spans, spare=1)
    assert (found[..., -1] == -7).all()
    for row, values in enumerate(found[..., :-1]):
        expected = np.zeros_like(values)
        if (band := mirrored_band(pixels, spans, row * block, block)) is not None:
            piece = np.array([span for span in spans[row * block : (row + 1) * block] if span[1] > span[0]])
            covered = slice(piece[:, 0].min() // block, -(-piece[:, 1].max() // block))
            expected[covered] = reference(band, block, *wanted)[covered]
        np.testing.assert_allclose(values, expected, rtol=3e-7)


@given(cases())
def test_a_block_row_needs_no_more_than_its_lookahead(example):
    pixels, spans, block, *wanted = example
    statistics = BlockStatistics(block, pixels.shape[2], *wanted)
    whole = measure(statistics, block, pixels, spans)
    for row, expected in enumerate(whole):
        arrived, out = (row + 1) * block + statistics.lookahead, np.empty_like(whole[:1])
        statistics.measure(pixels[:arrived], spans[:arrived], row, row + 1, out)
        assert np.array_equal(out[0], expected)


def test_centiles_equal_scipys_rank_filter():
    pixels = np.random.default_rng(0).integers(0, 256, (27, 45, 1), np.uint8)
    found = measure(BlockStatistics(9, 1, [(0, 0.3)]), 9, pixels, full_spans(pixels))
    assert np.array_equal(found[..., 0], ndimage.percentile_filter(pixels[..., 0], 30, 9)[4::9, 4::9])


def test_the_bits_of_the_four_nearest_neighbours_equal_scikit_images():
    """It interpolates the diagonal neighbours, so only these four can be compared."""
    pixels = np.random.default_rng(0).integers(0, 6, (48, 48, 1), np.uint8)
    found = measure(BlockStatistics(16, 1, [], range(256)), 16, pixels, full_spans(pixels))[1, 1]
    theirs = local_binary_pattern(pixels[..., 0], 4, 1)[16:32, 16:32].astype(int)
    as_theirs = sum((np.arange(256) & ours > 0) << bit for bit, ours in enumerate([16, 2, 8, 64]))
    assert np.array_equal(np.bincount(as_theirs, found) * 256, np.bincount(theirs.ravel(), minlength=16))


def test_what_does_not_fit_is_refused():
    with pytest.raises(OksaError, match="channel"):
        BlockStatistics(8, 1, [(2, 0.5)])
    pixels = np.zeros((8, 17, 1), np.uint8)
    with pytest.raises(ValueError, match="do not fit"):
        BlockStatistics(8, 1, [(0, 0.5)]).measure(pixels, full_spans(pixels), 0, 1, np.zeros((1, 2, 1), np.float32))


def test_threads_may_share_one():
    images = np.random.default_rng(0).integers(0, 256, (8, 640, 640, 3), np.uint8)
    statistics = BlockStatistics(16, 3, [(0, 0.1), (2, 0.9)], [255], gradients=True)

    def job(pixels):
        return measure(statistics, 16, pixels, full_spans(pixels))

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(job, images)), list(map(job, images)))
