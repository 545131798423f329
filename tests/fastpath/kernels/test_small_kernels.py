import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.kernels.compiled import aligned
from oksa_fastpath.kernels.copying import copy_past_cache


@given(st.integers(0, 70), st.integers(0, 70), st.integers(0, 300))
def test_a_copy_past_the_cache_fills_its_target_and_nothing_else(skipped, start, length):
    source, room = (np.arange(400) % 255 + 1).astype(np.uint8)[skipped:][:length], aligned(400, np.uint8)
    copy_past_cache(source, room[start : start + length])
    assert room.tobytes() == (bytes(start) + source.tobytes()).ljust(400, b"\0")
