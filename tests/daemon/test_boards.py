import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.boards import CLASSES, generate_board
from oksa_fastpath.recipe.labels import box_window
from oksa_tools.datasets import Label


def test_a_seed_gives_one_board():
    first, again, other = (generate_board(seed, 320, 400, defects=3) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.pixels, again.pixels)
    assert first.defects == again.defects != other.defects


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 300), st.integers(0, 30))
def test_any_size_gives_defects_that_lie_apart_within_the_image(seed, width, length, defects):
    board = generate_board(seed, width, length, defects)
    assert (board.pixels.shape, board.pixels.dtype) == ((length, width, 3), np.uint8)
    covered = np.zeros((length, width), int)
    for defect in board.defects:
        covered[box_window(defect.bbox)] += 1
    assert covered.sum() == sum(defect.bbox[2] * defect.bbox[3] for defect in board.defects)
    assert covered.max() <= 1


def test_the_ground_truth_marks_what_is_dark_and_only_that():
    seen = set()
    for seed in range(6):
        board = generate_board(seed, defects=8)
        blue, mask = board.pixels[..., 2], np.zeros(board.pixels.shape[:2], np.uint8)
        wood = np.median(blue[:, 100:-100])
        for number, defect in enumerate(board.defects, 1):
            Label(defect.class_name, defect.bbox, (defect.polygon,)).draw(mask, number)
            assert blue[mask == number].mean() < 0.7 * wood
            seen.add(defect.class_name)
        assert blue[:, 70:-70][mask[:, 70:-70] == 0].min() > 0.35 * wood
        assert board.pixels[:, [0, -1]].max() < 50  # the belt
    assert seen == set(CLASSES)
    assert generate_board(0, defects=0).defects == []
