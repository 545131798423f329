from itertools import pairwise

import numpy as np
import pytest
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
        self.faces, self.announced, self.is_open, self.rows = [], [], False, 0

    def announce(self):
        self.announced.append(self.rows)

    def begin(self, lead_rows=0):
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


def test_arrival_spoils_a_piece_whose_end_the_dark_may_hide():
    lit, dark = [20] * 4, [3] * 4
    levels = [*lit, 99, *lit, 98, *dark, 97, *lit, 96, *lit]
    assert Rig(by="arrival", gap_rows=2).play(levels) == [[99], None, None, [96]]


def test_a_lamp_that_fails_on_one_side_is_noticed_though_pieces_pass_on_the_other():
    rig = Rig(by="arrival", gap_rows=2)
    rig.play([20, 20, 99, 20, 20])
    strip = np.full((3, 8, 3), 20, np.uint8)
    strip[:, :2], strip[2, 4:] = 2, 99
    rig.cutter.cut(Strip(strip))
    assert rig.cutter.lamps.is_doubtful and not rig.cutter.lamps.is_out


@given(st.integers(1, 30), st.integers(0, 20), st.integers(0, 200), cuts)
def test_length_gives_each_row_to_one_piece_and_shows_it_the_overlap(rows, overlap_rows, total, cuts):
    rig, overlap = Rig(by="length", rows=rows, overlap_rows=overlap_rows), min(overlap_rows, rows // 2)
    starts = range(0, total - rows - overlap + 1, rows)
    wanted = [list(range(max(first - overlap, 0), first + rows + overlap)) for first in starts]
    assert rig.play(list(range(total)), cuts) == wanted
    assert not overlap or rig.announced[: len(wanted)] == [len(face) - overlap for face in wanted]


@pytest.mark.parametrize(("before", "spoiled"), [(3, [0]), (4, [0, 1]), (5, [1]), (7, [1]), (8, [1, 2])])
def test_lost_rows_spoil_each_length_that_they_lie_in_or_next_to(before, spoiled):
    rig = Rig(by="length", rows=4, overlap_rows=1)
    rig.play(list(range(before)))
    rig.cutter.cut(INCOMPLETE)
    faces = rig.play(list(range(before, 20)))
    assert [index for index, face in enumerate(faces) if face is None] == spoiled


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
