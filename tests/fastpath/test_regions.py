import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numba import njit
from scipy import ndimage

from oksa_fastpath.regions.blobs import find_blobs
from oksa_fastpath.regions.cells import MAX_CELLS, ROW
from oksa_fastpath.regions.components import FOREST_FIELDS, close_regions
from oksa_fastpath.regions.cracks import join_cracks
from oksa_fastpath.regions.outline import outline_region
from oksa_fastpath.regions.region import FaceImage, Region

zone_grids = arrays(
    np.uint8,
    array_shapes(min_dims=2, max_dims=2, max_side=14),
    elements=st.sampled_from([0, 0, 0, 1, 2]),
    fill=st.nothing(),
)


def outlines_of(pixels, spans, region, block):
    return outline_region(FaceImage(pixels, spans, np.empty(0)), region, block, (0.4, 2.0, 0.25))


@settings(max_examples=200)
@given(zone_grids, st.lists(st.integers(0, 14), max_size=6))
def test_components_across_strips_are_scipys(zones, cuts):
    forest = np.full((*zones.shape, FOREST_FIELDS), -7, np.int32)
    edges = [0, *sorted(min(cut, len(zones)) for cut in cuts), len(zones)]
    found = []
    for step in range(1, len(edges)):
        found += close_regions(zones, forest, edges[step - 1], edges[step], ended=step == len(edges) - 1)
    labels, _ = ndimage.label(zones, np.ones((3, 3)))
    expected = [
        (box[0].start, box[1].start, own.tolist())
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if (own := zones[box] * (labels[box] == label)).max() == 2
    ]
    assert sorted((each.row, each.column, each.zones.tolist()) for each in found) == sorted(expected)


@given(st.sampled_from([8, 16, 32]), st.integers(0, 7), st.integers(0, 7), st.integers(8, 40), st.integers(8, 40))
def test_an_outline_fits_a_dark_patch_well_below_block_size(block, dx, dy, width, height):
    image = np.full((200, 200, 1), 180, np.uint8)
    x, y = 70 + dx, 70 + dy
    image[y : y + height, x : x + width] = 60
    rows, columns = (
        range(start // block, (start + size - 1) // block + 1) for start, size in ((y, height), (x, width))
    )
    region = Region(rows[0], columns[0], np.full((len(rows), len(columns)), 2, np.uint8))
    (outline,) = outlines_of(image, np.tile(np.int32([0, 200]), (200, 1)), region, block)
    left, top, wide, high = outline.bbox
    assert (
        np.abs(np.subtract((left, top, left + wide, top + high), (x, y, x + width, y + height))).max() <= block // 8 + 1
    )


def test_a_faint_knot_beside_a_dark_one_gets_its_own_outline():
    image, spans = np.full((80, 128, 1), 180, np.uint8), np.tile(np.int32([0, 128]), (80, 1))
    image[34:46, 20:44], image[34:46, 82:94] = 20, 150
    outlines = outlines_of(image, spans, Region(2, 1, np.uint8([[2, 2, 1, 1, 2]])), 16)
    assert [outline.bbox for outline in outlines] == [(20, 34, 24, 12), (82, 34, 12, 12)]


def test_a_knot_beside_a_long_crack_keeps_its_size():
    image, spans = np.full((6400, 160, 1), 180, np.uint8), np.tile(np.int32([0, 160]), (6400, 1))
    image[64:6336, 22:26], image[3010:3090, 98:128] = 60, 60
    zones = np.zeros((392, 7), np.uint8)
    zones[:, 0], zones[184:190] = 2, (2, 1, 1, 1, 1, 2, 2)
    _, knot = outlines_of(image, spans, Region(4, 1, zones), 16)
    assert np.abs(np.subtract(knot.bbox, (98, 3010, 30, 80))).max() <= 4


def test_thinness_is_judged_in_mm():
    tall, flat = [(0, 0, 10, 45), (0, 50, 10, 45)], [(0, 0, 50, 10), (55, 0, 50, 10)]
    assert [len(join_cracks(tall, "aa", 32, aspect, 4)) for aspect in (1, 0.25)] == [1, 2]
    assert [len(join_cracks(flat, "aa", 32, aspect, 4)) for aspect in (1, 2.5)] == [1, 2]


def test_a_region_without_contrast_is_outlined_by_its_blocks():
    image, spans = np.full((40, 40, 1), 180, np.uint8), np.tile(np.int32([0, 40]), (40, 1))
    (outline,) = outlines_of(image, spans, Region(1, 1, np.full((2, 2), 2, np.uint8)), 16)
    assert outline.bbox == (16, 16, 24, 24)


def test_the_parts_of_a_crack_are_joined_and_nothing_else():
    crack = [(100, 0, 4, 40), (103, 60, 4, 30), (104, 100, 4, 50)]
    others = [(130, 45, 4, 40), (104, 300, 4, 50), (104, 155, 4, 50), (200, 0, 20, 20), (200, 22, 20, 20)]
    classes = ["crack"] * 5 + ["resin", "knot", "knot"]
    assert sorted(join_cracks(crack + others, classes, 32, 1, 4)) == [[0, 1, 2], [3], [4], [5], [6], [7]]


@njit
def parts_of(contrast):
    return find_blobs(contrast, 1, 1, (0.4, 2.0, 0.25))


@given(st.integers(0, 2**32), st.integers(1, MAX_CELLS), st.integers(1, MAX_CELLS), st.floats(0, 1))
def test_the_parts_of_a_grid_are_scipys(seed, rows, columns, share):
    contrast = np.zeros((rows, ROW), np.int16)
    contrast[:, :columns] = 100 * (np.random.default_rng(seed).random((rows, columns)) < share)
    assert np.array_equal(parts_of(contrast)[0], ndimage.label(contrast)[0])
