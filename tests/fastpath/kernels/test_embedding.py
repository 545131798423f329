from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import Layer


@given(st.lists(st.integers(1, 70), min_size=1, max_size=4), st.integers(0, 40), st.integers(0, 40))
def test_equal_to_numpy_and_the_same_in_any_batch(widths, count, cut):
    rng = np.random.default_rng(widths)
    matrices = [rng.normal(size=shape) / 4 for shape in pairwise(widths)] or [np.diag(rng.normal(size=widths))]
    layers = [Layer(np.float32(matrix), np.float32(rng.normal(size=matrix.shape[1]))) for matrix in matrices]
    vectors = expected = rng.normal(size=(count, widths[0]))
    for layer in layers:
        expected = (expected if layer is layers[0] else expected.clip(0)) @ layer.weights + layer.bias
    embed = DenseNetwork(layers)
    np.testing.assert_allclose(embed(vectors), expected, atol=1e-4)
    assert np.array_equal(np.r_[embed(vectors[:cut]), embed(vectors[cut:])], embed(vectors))


def test_the_wrong_number_of_features_is_refused():
    with pytest.raises(ValueError, match="takes 3 features"):
        DenseNetwork([Layer(np.ones((3, 2), np.float32), np.ones(2, np.float32))])(np.ones((5, 4)))
