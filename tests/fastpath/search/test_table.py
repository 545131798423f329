import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_fastpath.pipeline.placement import MapLookup
from oksa_tools.training.distance import affine
from oksa_tools.training.mapping import Layout
from oksa_tools.training.tabling import plain_box, with_table


def tabled_map(dimensions):
    vectors = np.random.default_rng(dimensions).normal(size=(2000, dimensions)).astype(np.float32)
    vectors[:, 4:] *= 0.01
    each_one, embedding = np.ones(len(vectors)), [affine(np.eye(dimensions), np.zeros(dimensions))]
    trained = Layout.fit(vectors, each_one, (6, 5), "som", 0).as_map(embedding, vectors, each_one, np.zeros(30))
    return with_table(trained, plain_box(vectors, each_one))


@pytest.fixture(scope="module", params=[1, 5, 8])
def trained(request):
    return tabled_map(request.param)


@given(st.integers(0, 1000), st.sampled_from([0.3, 1, 10]))
def test_a_looked_up_node_is_within_a_cell_of_the_nearest_and_novelty_is_left_to_the_search(trained, seed, spread):
    rng, lookup = np.random.default_rng(seed), MapLookup(trained)
    vectors = (spread * rng.normal(size=(200, lookup.dimensions))).astype(np.float32)
    vectors[:, 4:] *= 0.01
    vectors[0, 0], vectors[1, -1], wanted = np.nan, np.inf, np.arange(200) % 7 != 6
    (nodes, novelty), (nearest, exact) = (
        [each[wanted] for each in lookup.place(vectors, given)] for given in (wanted, None)
    )
    assert np.array_equal(novelty[nodes == nearest], exact[nodes == nearest])
    assert (novelty[nodes != nearest] <= 1).all() and (novelty[:2] > 1).all()
    own, least = (np.linalg.norm(vectors[wanted] - trained.codebook[each], axis=1)[2:] for each in (nodes, nearest))
    assert (own - least <= np.linalg.norm(trained.table.box[1] / trained.table.nodes.shape) + 1e-5).all()


def test_the_table_is_used_and_must_fit_its_map(trained):
    table = structs.replace(trained.table, nodes=np.full_like(trained.table.nodes, 7))
    lookup, middle = MapLookup(structs.replace(trained, table=table)), table.box[:1] + table.box[1:] / 2
    assert lookup.place(middle, np.ones(1, bool))[0].tolist() == [7]
    with pytest.raises(ValueError, match="another map"):
        structs.replace(trained, table=structs.replace(table, nodes=table.nodes + 23))
