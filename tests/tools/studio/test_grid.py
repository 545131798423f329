from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_tools.studio import grid

NODES = 12 * 9
paintings = st.lists(st.integers(0, 2), min_size=NODES, max_size=NODES).map(bytes)


@given(paintings)
def test_the_slider_moves_no_node_against_itself_and_passes_through_the_painting(recipe, painted):
    shifts = [-1, -0.6, -0.2, -1e-9, 0, 1e-9, 0.2, 0.6, 1]
    moved = [np.frombuffer(grid.move_boundary(recipe.detection, painted, shift), np.uint8) for shift in shifts]
    assert all(each.tobytes() == painted for each in moved[3:6])
    assert all((after >= before).all() for before, after in pairwise(moved))
    assert (2 in moved[0]) == (2 in painted) and (0 in moved[-1]) == (0 in painted)


def test_the_slider_moves_the_painted_boundary_even_where_suspicion_says_otherwise(recipe):
    column = recipe.detection.cells % 12
    contrary = structs.replace(recipe.detection, suspicion=(column / 12).astype(np.float32))
    painted = np.where(column < 5, 2, 0).astype(np.uint8)
    one_column = 1 / 12 / grid.SLIDER_RANGE
    for shift, edge in (one_column, 6), (-one_column, 4):
        moved = np.frombuffer(grid.move_boundary(contrary, painted.tobytes(), shift), np.uint8)
        assert (moved == np.where(column < edge, 2, 0)).all()


def test_nodes_are_neighbours_across_empty_cells(recipe):
    full = recipe.detection
    sparse = structs.replace(full, columns=36, cells=full.cells * 3 + 1)
    assert (grid.owners(sparse) == grid.owners(full).repeat(3, axis=1)).all()
    assert (grid.neighbour_pairs(sparse) == grid.neighbour_pairs(full)).all()


def test_a_corner_node_s_distance_is_the_mean_to_its_two_neighbours(recipe):
    codebook = recipe.detection.codebook
    expected = np.linalg.norm(codebook[[1, 12]] - codebook[0], axis=1).mean()
    assert np.isclose(grid.neighbour_distances(recipe.detection)[0], expected)
