from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.cameras.camera import Strip
from oksa_daemon.cameras.cutters import CUTTERS
from oksa_daemon.config.pieces import PieceSettings

INCOMPLETE = Strip(np.zeros((0, 1, 1), np.uint8), lost=True)


class Rig:
    """Each row is one level, so a face is a list of levels, or None if it was spoiled."""

    def __init__(self, on_demand=False, **settings):
        self.cutter = CUTTERS[settings["by"]](PieceSettings(**settings), self, on_demand)
        self.faces, self.is_open, self.rows = [], False, 0

    def begin(self):
        assert not self.is_open
        self.is_open, self.rows, self.levels, self.spoiled = True, 0, [], False

    def write(self, pixels, last):
        assert self.is_open
        self.levels += pixels[:, 0, 0].tolist()
        self.rows += len(pixels)
        if last:
            self.is_open = False
            self.faces.append(None if self.spoiled else self.levels)

    def spoil(self, fault):
        self.spoiled = True

    def play(self, levels, cuts=(), **flags):
        pixels = np.array(levels, np.uint8)[:, None, None].repeat(8, 1).repeat(3, 2)
        for first, last in pairwise(sorted({0, len(levels), *(cut for cut in cuts if cut < len(levels))})):
            buffer = pixels[first:last].copy()
            self.cutter.cut(Strip(buffer, **flags))
            buffer[:] = 7  # the camera reuses it
        return self.faces


cuts = st.sets(st.integers(0, 200))
piece = st.lists(st.sampled_from([[90], [200], [90, 1, 91], [90, 1, 2, 91]]), min_size=1, max_size=4).map(
    lambda parts: [level for part in parts for level in part]
)


@given(st.lists(st.tuples(piece, st.integers(3, 9)), max_size=6), cuts)
def test_arrival_finds_each_piece_however_the_rows_are_cut(pieces, cuts):
    levels = [0] * 3 + [level for rows, gap in pieces for level in rows + [0] * gap]
    assert Rig(by="arrival", gap_rows=3).play(levels, cuts) == [rows for rows, _ in pieces]


def test_arrival_spoils_a_piece_that_began_unseen_or_lost_rows():
    rig = Rig(by="arrival", gap_rows=2)
    rig.play([99, 0, 0, 98, 0, 0])
    rig.play([97, 0, 0, 96], lost=True)
    rig.cutter.cut(INCOMPLETE)
    assert rig.play([96, 0, 0, 95, 0, 0]) == [None, [98], None, None, [95]]


@given(st.integers(1, 30), st.integers(0, 200), cuts)
def test_length_loses_and_doubles_no_row(rows, total, cuts):
    wanted = [list(range(first, first + rows)) for first in range(0, total - rows + 1, rows)]
    assert Rig(by="length", rows=rows).play(list(range(total)), cuts) == wanted


def test_rows_lost_between_two_lengths_spoil_the_next():
    rig = Rig(by="length", rows=2)
    rig.play([1, 2])
    rig.cutter.cut(INCOMPLETE)
    assert rig.play([3, 4, 5, 6]) == [[1, 2], None, [5, 6]]


def test_trigger_takes_its_rows_from_a_running_camera():
    rig = Rig(by="trigger", rows=3)
    rig.play([1, 2])
    rig.begin()
    assert rig.play([3, 4, 5, 6, 7], {2, 4}) == [[3, 4, 5]]


def test_gate_keeps_the_strip_in_which_it_closed():
    rig = Rig(by="gate")
    rig.begin()
    rig.play([1, 2])
    rig.cutter.gate_closed = True
    rig.play([3, 4], {1}, more=True)  # these were waiting in the driver
    assert rig.play([5, 6, 7], {2}) == [[1, 2, 3, 4, 5, 6]]


def test_rows_lost_over_an_empty_belt_count_as_a_piece():
    rig = Rig(by="arrival", gap_rows=2)
    rig.play([0, 0])
    for _ in range(3):
        rig.cutter.cut(INCOMPLETE)
    assert rig.play([0, 0, 99, 0, 0]) == [None, [99]]


def test_an_incomplete_image_is_a_spoiled_piece_of_its_own():
    rig = Rig(by="image")
    rig.play([1])
    rig.cutter.cut(INCOMPLETE)
    assert rig.play([2]) == [[1], None, [2]]
