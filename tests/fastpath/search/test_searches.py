import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from oksa_fastpath.errors import OksaError
from oksa_fastpath.search import APPROXIMATE, EXACT, make_search


def search_of(name, codebook, columns=None):
    columns = columns or len(codebook)
    return make_search(name, codebook, columns, len(codebook) // columns, np.arange(len(codebook), dtype=np.int32))


def smooth_map(rng, columns, rows, dimensions):
    """A curved sheet, as training leaves one."""
    grid = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j].reshape(2, -1).T
    return np.sin(grid @ rng.normal(size=(2, dimensions)) * 1.5 + rng.normal(size=dimensions)).astype(np.float32)


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    columns, rows = draw(st.sampled_from([(1, 1), (3, 1), (5, 7), (18, 12), (20, 16)]))
    dimensions = draw(st.sampled_from([1, 8, 16, 62]) | st.integers(1, 90))
    kind = draw(st.sampled_from(["smooth", "noise", "ties"]))
    if kind == "ties":
        codebook = rng.integers(0, 2, (columns * rows, 4)) @ rng.integers(-2, 3, (4, dimensions))
    else:
        codebook = (
            smooth_map(rng, columns, rows, dimensions)
            if kind == "smooth"
            else rng.normal(size=(columns * rows, dimensions))
        )
    # Halfway between two nodes, rounding decides.
    a, b = codebook[rng.integers(len(codebook), size=(2, draw(st.integers(0, 80))))]
    vectors = (a + b) / 2 + rng.normal(size=a.shape) * draw(st.sampled_from([0, 1e-6, 0.3, 1000]))
    if draw(st.booleans()):  # neighbours that look alike let the default search pass over most nodes
        vectors = vectors[:12].repeat(16, axis=0)
    scale, shift = draw(st.sampled_from([(1, 0), (1, 1000), (1e-6, 0), (1e6, 0)]))
    return np.float32(codebook * scale + shift), np.float32(vectors * scale + shift), columns


@given(cases())
def test_the_exhaustive_search_equals_scipy(example):
    codebook, vectors, _ = example
    nodes, distances = search_of("exhaustive", codebook).nearest(vectors)
    table = cdist(vectors, codebook, "sqeuclidean")
    np.testing.assert_allclose(distances, table.min(1), rtol=1e-5)
    np.testing.assert_allclose(table[np.arange(len(table)), nodes], table.min(1), rtol=1e-5)


@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=250)
@given(cases())
def test_exact_searches_agree_to_the_last_bit(name, example):
    codebook, vectors, _ = example
    found, expected = (search_of(each, codebook).nearest(vectors) for each in (name, "exhaustive"))
    assert np.array_equal(found[0], expected[0])
    assert np.array_equal(found[1], expected[1])


@pytest.mark.parametrize("name", EXACT)
def test_the_lowest_of_equal_nodes_wins(name):
    codebook = np.float32([[9, 9], [1, 0], [-1, 0], [0, 1], [1, 0]])
    nodes, distances = search_of(name, codebook).nearest(np.float32([[0, 1], [0, 0], [1, 0]]))
    assert (nodes.tolist(), distances.tolist()) == ([3, 1, 1], [0, 1, 0])


@pytest.mark.parametrize("name", [*EXACT, *APPROXIMATE])
@given(cases(), st.integers(0, 80))
def test_batching_changes_nothing(name, example, cut):
    codebook, vectors, columns = example
    search = search_of(name, codebook, columns)
    answers = zip(search.nearest(vectors[:cut]), search.nearest(vectors[cut:]), search.nearest(vectors), strict=True)
    assert all(np.array_equal(np.r_[head, tail], whole) for head, tail, whole in answers)


@pytest.mark.parametrize("name", [*EXACT, *APPROXIMATE])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_broken_vector_is_infinitely_far_from_a_real_node(name, value):
    codebook = smooth_map(np.random.default_rng(0), 9, 7, 40)
    vectors = codebook[[5, 6, 7]]
    vectors[1, 3] = value
    nodes, distances = search_of(name, codebook, 9).nearest(vectors)
    assert 0 <= nodes[1] < 63
    assert distances[1] == np.inf
    assert np.isfinite(distances[[0, 2]]).all()


@pytest.mark.parametrize("name", sorted({*EXACT, *APPROXIMATE} - {"exhaustive", "partial-distance"}))
def test_most_nodes_are_spared_and_nearly_all_answers_right(name):
    rng = np.random.default_rng(0)
    codebook = smooth_map(rng, 45, 30, 30)
    vectors = codebook[rng.integers(1350, size=500)] + np.float32(rng.normal(size=(500, 30)) / 50)
    nodes, distances, tried = search_of(name, codebook, 45).nearest_counted(vectors)
    assert tried < 0.5 * 500 * 1350
    assert (nodes == cdist(vectors, codebook).argmin(1)).mean() > 0.9
    np.testing.assert_allclose(distances, ((vectors - codebook[nodes]) ** 2).sum(1), rtol=1e-5)


@pytest.mark.parametrize("name", APPROXIMATE)
def test_a_wider_beam_tries_more_and_empty_cells_are_never_the_answer(name):
    rng = np.random.default_rng(1)
    cells = np.flatnonzero(rng.random(600) < 0.4).astype(np.int32)
    codebook = smooth_map(rng, 30, 20, 10)[cells]
    narrow, wide = (make_search(f"{name}:{beam}", codebook, 30, 20, cells).nearest_counted(codebook) for beam in (1, 8))
    assert narrow[2] < wide[2]
    assert narrow[1].sum() >= wide[1].sum()
    assert (wide[0] == np.arange(len(cells))).mean() > 0.98


@pytest.mark.parametrize(
    ("name", "cause"),
    [("quick", "use one of"), ("dhss:2", "use one of"), ("mean-tree:0", "1 to 16"), ("mean-tree:", "1 to 16")],
)
def test_a_wrong_name_is_explained(name, cause):
    with pytest.raises(OksaError, match=cause):
        search_of(name, np.zeros((4, 2), np.float32))
