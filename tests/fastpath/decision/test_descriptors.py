import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage import draw, measure

from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES, HISTOGRAM_NAMES, SHAPE_NAMES
from oksa_fastpath.decision.pieces.descriptors import describe_defect
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import PixelSize


def describe(pixels, box, mask, size=(1.0, 1.0)):
    packed = describe_defect(pixels, Outline(None, box, np.ascontiguousarray(mask)), PixelSize(*size))
    return dict(zip(DESCRIPTOR_NAMES, np.frombuffer(packed, np.float32).tolist(), strict=True))


def test_there_are_17_shape_and_40_histogram_features():
    assert (len(SHAPE_NAMES), len(HISTOGRAM_NAMES)) == (17, 40)


@given(st.integers(6, 19), st.integers(6, 19), st.floats(0, 3), st.sampled_from([(1.0, 1.0), (0.28, 0.69)]))
def test_against_scikit_image_and_scipy(a, b, angle, size):
    mask = np.zeros((40, 40), bool)
    mask[draw.ellipse(20, 20, a, b, rotation=angle)] = True
    pixels = np.full((60, 60, 1), 255, np.uint8)
    pixels[10:50, 10:50, 0][mask] = np.random.default_rng(a).integers(0, 90, mask.sum())
    contrast = 255.0 - pixels[10:50, 10:50, 0][mask]
    found = describe(pixels, (10, 10, 40, 40), mask, size)
    (region,) = measure.regionprops(mask.astype(int), spacing=size[::-1])
    shape = {"area": region.area, "major_axis": region.axis_major_length, "minor_axis": region.axis_minor_length}
    assert {name: found[name] for name in shape} == pytest.approx(shape, rel=0.02)
    assert found["core_area"] == pytest.approx(region.area, rel=1e-4)
    assert found["longest_caliper"] == pytest.approx(region.feret_diameter_max, rel=0.05)
    moments = {"mean": contrast.mean(), "deviation": contrast.std(), "peak": contrast.max()}
    moments |= {"skewness": stats.skew(contrast), "kurtosis": stats.kurtosis(contrast, fisher=False)}
    assert {name: found[name] for name in moments} == pytest.approx(moments, rel=1e-3, abs=1e-4)
    bins = np.histogram(contrast, 32, (0, 256))[0] / mask.sum()
    assert list(found.values())[-32:] == pytest.approx(bins, abs=1e-6)
    assert found["entropy"] == pytest.approx(stats.entropy(bins, base=2), rel=1e-4)


def test_a_large_defect_with_a_coarse_mask_keeps_its_size_and_ignores_the_exposure():
    pixels = np.full((900, 300, 3), 200, np.uint8)
    pixels[50:850, 100:200] = 140, 100, 60
    bright, dim = (describe(each, (100, 50, 100, 800), np.ones((8, 1), bool)) for each in (pixels, pixels // 2))
    assert (bright["area"], bright["alignment"], bright["brightness"]) == pytest.approx((80_000, 1, -127.5))
    assert bright["redness"] > 0
    assert dim == pytest.approx(bright, rel=0.01)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99), st.sampled_from([1, 3]))
def test_any_box_at_the_border_of_any_image_gives_numbers(width, height, seed, channels):
    random = np.random.default_rng(seed)
    pixels = random.integers(0, 1 + seed % 3 * 127, (height, width, channels), np.uint8)
    found = describe(pixels, (0, 0, width, height), random.random((1 + seed % 4, 2)) < 0.6)
    assert np.isfinite(list(found.values())).all()
