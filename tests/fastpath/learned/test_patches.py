import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from oksa_fastpath.features.learned.patches import MOST_CONTEXT, cut_patch
from oksa_fastpath.features.learned_settings import PATCH, VIEWS
from oksa_fastpath.kernels.compiled import read_only


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 3, 50]), st.sampled_from([1, 2, 70]), st.sampled_from([1, 3]))
def test_a_patch_is_a_bilinear_sample_of_the_image_and_black_outside_it(seed, rows, columns, channels):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (rows, columns, channels), np.uint8)
    middle, sides = rng.random(2) * (columns, rows), rng.uniform(1, 90, 2) * rng.choice([-1, 1], 2)
    slant = float(rng.choice([0, rng.normal(0, 0.1)]))
    patch = np.empty((PATCH, PATCH, VIEWS, channels), np.float32)
    cut_patch(read_only(pixels), (*(middle - sides / 2).tolist(), *sides.tolist()), slant, patch, np.empty(2, "f4"))
    whole = (abs(sides) + 2 * np.minimum(10 + 0.2 * abs(sides), MOST_CONTEXT)) / PATCH
    down, across = np.mgrid[:PATCH, :PATCH] + 0.5 - PATCH / 2
    for view, pitch in enumerate(np.sign(sides) * [whole, np.maximum(0.4 * whole, 0.5)]):
        x, y = middle[0] + (across + slant * down) * pitch[0], middle[1] + down * pitch[1]
        inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        for channel in range(channels):
            expected = map_coordinates(pixels[..., channel], (y - 0.5, x - 0.5), float, order=1, mode="nearest")
            assert patch[..., view, channel] == pytest.approx(expected * inside, abs=0.01)
