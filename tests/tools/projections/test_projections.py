import numpy as np
import pytest
from minisom import MiniSom
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import list_images, read_image
from oksa_tools.datasets import load_dataset
from oksa_tools.projections import LATTICES, PROJECTIONS, SCATTERS, mds, project
from oksa_tools.projections.measures import places_on_map, separation
from oksa_tools.training import TrainingOptions, train


def sheet(count=3000):
    """Points of a gently curved sheet in 6 dimensions, and where they lie on it."""
    rng = np.random.default_rng(0)
    flat = rng.random((count, 2)) * [3, 2]
    curved = np.c_[flat, 0.2 * np.sin(flat), rng.normal(0, 0.01, (count, 2))]
    return np.float32(curved @ np.linalg.qr(rng.normal(size=(6, 6)))[0]), flat


def places(vectors, projection, columns):
    return places_on_map(cdist(vectors, projection.codebook).argmin(1), projection.cells, columns)


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("size", [(15, 10), (10, 15)])
def test_a_sheet_is_laid_out_in_order_and_repeatably(name, size):
    vectors, flat = sheet()
    found, again = (project(name, vectors, None, *size, 3) for _ in range(2))
    assert all(np.array_equal(a, b) for a, b in zip(found, again, strict=True))
    assert spearmanr(pdist(flat[:200]), pdist(places(vectors[:200], found, size[0])))[0] > 0.85
    assert cdist(vectors, found.codebook).min(1).mean() < 0.16


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize(
    ("count", "different", "dimensions"), [(1, 1, 3), (50, 1, 3), (9, 3, 40), (7, 7, 2), (300, 300, 1)]
)
@pytest.mark.parametrize("size", [(2, 2), (9, 6), (12, 1)])
def test_few_or_equal_samples_still_give_a_valid_map(name, count, different, dimensions, size):
    vectors = np.random.default_rng(0).normal(size=(different, dimensions))[np.arange(count) % different]
    codebook, cells = project(name, vectors, None, *size, 0)
    assert (codebook.dtype, cells.dtype, codebook.shape) == (np.float32, np.int32, (len(cells), dimensions))
    assert np.isfinite(codebook).all()
    assert (np.diff([-1, *cells, size[0] * size[1]]) > 0).all()


@pytest.mark.parametrize("name", PROJECTIONS)
def test_weight_wins_a_share_of_the_map(name):
    vectors, flat = sheet()
    corner = flat[:, 0] < 0.5
    plain, weighted = (project(name, vectors, weights, 12, 8, 0) for weights in (None, 1 + 30 * corner))
    shares = [corner[cdist(each.codebook, vectors).argmin(1)].mean() for each in (plain, weighted)]
    assert shares[1] > 1.8 * shares[0]


@pytest.mark.parametrize("name", sorted(SCATTERS.keys() - {"lle"}))
def test_one_outlier_stands_apart_where_distances_are_kept(name):
    vectors, _ = sheet()
    vectors[0] += 4
    found = project(name, vectors, None, 18, 12, 0)
    at = places(vectors, found, 18)
    assert cdist(at[:1], at[1:]).min() >= 3


def test_each_stress_is_lowest_where_it_was_minimised():
    points = np.random.default_rng(0).normal(size=(60, 4)) * [3, 2, 1, 0.5]
    methods = mds.by_kruskal, mds.by_sammon, mds.by_relative_error
    errors = [(pdist(method(points, np.random.default_rng(0))) - pdist(points)) ** 2 for method in methods]
    assert [np.argmin([(each / pdist(points) ** power).sum() for each in errors]) for power in range(3)] == [0, 1, 2]


def test_the_som_quantises_as_well_as_minisom():
    vectors, _ = sheet()
    theirs = MiniSom(9, 6, 6, random_seed=0)
    theirs.train(vectors, 10_000, random_order=True)
    ours = project("som", vectors, None, 9, 6, 0).codebook
    assert cdist(vectors, ours).min(1).mean() <= theirs.quantization_error(vectors)


@pytest.mark.parametrize(
    ("name", "vectors", "cause"),
    [("umap", [[0]], "use one of"), ("som", np.zeros((0, 2)), "no samples"), ("pca", [[np.nan]], "not finite")],
)
def test_what_cannot_be_mapped_is_explained(name, vectors, cause):
    with pytest.raises(OksaError, match=cause):
        project(name, np.array(vectors), None, 4, 4, 0)


@pytest.mark.parametrize("name", ["gtm", "isomap"])
def test_a_lattice_and_a_scatter_each_give_a_recipe_that_finds_defects(name, boards_folder, tmp_path):
    options = TrainingOptions(features="context", projection=name, detection_size=(12, 9), recognition_size=(8, 6))
    train(load_dataset(boards_folder), options).save(tmp_path / "r.oksa")
    recipe = Recipe.load(tmp_path / "r.oksa")
    assert (recipe.detection.nodes == 108) == (name in LATTICES)
    assert sum(len(Inspector(recipe).inspect(read_image(path)).defects) for path in list_images(boards_folder)[:5]) > 5


def test_r_and_c_tell_a_good_layout_from_a_shuffled_one():
    rng = np.random.default_rng(0)
    classes = np.arange(600) % 3
    vectors = 10 * np.eye(3)[classes] + rng.normal(size=(600, 3))
    good, bad = (separation(vectors, at, classes) for at in (vectors[:, :2].round(), rng.integers(0, 9, (600, 2))))
    assert good.correct_in_features == 100
    assert good.reduction == 0
    assert 55 < bad.reduction < 75
    assert good.clustering < 0.01 < 0.95 < bad.clustering
    assert separation(vectors, vectors[:, :2], np.zeros(600)) is None


def test_c_is_the_product_over_the_eigenvalues_of_the_scatter_matrices():
    rng = np.random.default_rng(1)
    classes = rng.integers(0, 4, 200)
    at = rng.normal(size=(200, 2)) + rng.normal(size=(4, 2))[classes]
    within = sum(np.cov(at[classes == c].T, ddof=0) * (classes == c).sum() for c in range(4))
    eigenvalues = np.linalg.eigvals(np.linalg.solve(within, np.cov(at.T, ddof=0) * 200 - within))
    assert separation(at, at, classes).clustering == pytest.approx(np.prod(1 / (1 + eigenvalues)))
