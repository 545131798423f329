import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from oksa_fastpath.features.settings import Belt
from oksa_fastpath.intake import Intake
from oksa_fastpath.piece import ROW_FIELDS, PieceFinder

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
