import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.regions.silhouette import ROW_FIELDS, PieceFinder

DARK_BELT = Belt((0,), (40,))


def table_and_spans(image, belt=DARK_BELT):
    pixels = Intake(len(belt.low)).convert(image)
    finder = PieceFinder(belt, *pixels.shape[:0:-1])
    table, spans = np.empty((len(image), ROW_FIELDS), np.int32), np.empty((len(image), 2), np.int32)
    finder.measure(pixels, table, 0)
    finder.settle(table, 0, len(image), spans)
    return table, spans


@given(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(4, 60)), elements=st.sampled_from([9, 200, 200, 200])))
def test_a_rows_piece_is_what_an_opening_leaves(image):
    table, _ = table_and_spans(image)
    for row, (left, right, _) in zip(ndimage.binary_opening(image > 40, np.ones((1, 4))), table, strict=True):
        found = np.flatnonzero(row)
        assert (left, right) == ((found[0], found[-1] + 1) if found.size else (len(row), 0))


def test_a_notch_is_filled_and_dirt_on_the_belt_is_left_out():
    image = np.full((300, 600), 10, np.uint8)
    image[40:260, 100:500] = 200
    _, clean = table_and_spans(image)
    image[140:170, 100:140] = 10
    image[80:84, 20:60] = image[200:230, 550:555] = image[10:14, 200:300] = 200
    _, spans = table_and_spans(image)
    assert np.array_equal(spans, clean)
    assert spans[150].tolist() == [103, 497]
    assert np.flatnonzero(spans[:, 1])[[0, -1]].tolist() == [43, 256]


def test_a_belt_may_have_any_colour():
    image = np.full((50, 200, 3), (20, 90, 220), np.uint8)
    image[:, 30:120] = 20, 20, 20
    _, spans = table_and_spans(image, Belt((0, 60, 190), (50, 120, 250)))
    assert (spans == (32, 118)).all()


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from([1, 3]), st.integers(1, 90), st.integers(1, 80) | st.integers(200, 4000))
def test_rows_and_spans_of_any_width_equal_scipys(seed, channels, height, width):
    rng = np.random.default_rng(seed)
    edges = np.sort(rng.integers(-width // 4, width + width // 4, (height, 2)))
    is_piece = (edges[:, :1] <= np.arange(width)) & (np.arange(width) < edges[:, 1:])
    is_piece ^= rng.random(is_piece.shape) < rng.choice([0, 0.003, 0.05])
    image = rng.integers(30, 41, (height, width, channels), np.uint8)
    image[is_piece, rng.integers(channels)] = rng.choice([29, 41], is_piece.sum())
    table, spans = table_and_spans(image, Belt((30,) * channels, (40,) * channels))

    run, inset, notch = min(width, max(4, width // 50)), 2 + width // 400, min(256, max(16, width // 12))
    opened = ndimage.binary_opening(is_piece, np.ones((1, run)))
    margins = np.where(opened.any(1), [opened.argmax(1), opened[:, ::-1].argmax(1)], width).T
    assert np.array_equal(table[:, :2], np.c_[margins[:, 0], width - margins[:, 1]])
    eroded = ndimage.maximum_filter1d(margins, 2 * inset + 1, axis=0, mode="nearest")
    eroded += inset * (eroded > 0)
    for y, span in enumerate(spans.tolist()):
        left, right = np.maximum(eroded[max(y - notch, 0) : y + 1].min(0), eroded[y : y + notch + 1].min(0))
        assert span == ([left, width - right] if left < width - right else [0, 0])
