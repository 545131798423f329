import numpy as np

from oksa_fastpath.kernels.row_buffer import RowBuffer

ROWS, ROW = 3000, 2000  # large enough for its memory to be used again


def large(level):
    rows = RowBuffer(np.uint8, ROW, room=ROWS).extend_to(ROWS)
    rows[:] = level
    return rows


def test_growing_keeps_the_rows_so_far():
    growing = RowBuffer(np.int32, ROW)
    for count in range(1, 2000, 97):
        growing.extend_to(count)[-97:] = count
    assert growing.rows[::97, 0].tolist() == list(range(1, 2000, 97))


def test_memory_is_used_again_but_never_while_anything_refers_to_it():
    kept = [large(1)[5:].reshape(-1)[::2], large(2).data, large(3).view(np.uint16).T]
    addresses = [large(9).ctypes.data for _ in range(20)]
    assert len(set(addresses)) <= 4
    assert [set(np.unique(each)) for each in kept] == [{1}, {2}, {3 * 257}]


def test_a_few_rows_more_than_foreseen_move_nothing():
    buffer = RowBuffer(np.uint8, ROW, room=ROWS)
    assert buffer.extend_to(ROWS).ctypes.data == buffer.extend_to(ROWS + 300).ctypes.data
