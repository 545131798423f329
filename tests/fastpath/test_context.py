import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.features import make_extractor
from oksa_fastpath.features.settings import ContextSettings
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.silhouette import find_silhouette


def features_of(image, block=8, **settings):
    channels = image.shape[2]
    extractor = make_extractor(ContextSettings(block=block, **settings), channels)
    features = extract_features(extractor, find_silhouette(None, image)).values
    return dict(zip(extractor.names, np.moveaxis(features, 2, 0), strict=True))


def upper_median(values):
    return np.sort(values, axis=0)[len(values) // 2]


@given(st.integers(0, 99), st.integers(1, 40), st.integers(1, 20), st.sampled_from([1, 3]))
def test_against_numpy(seed, rows, columns, channels):
    rng = np.random.default_rng(seed)
    brightest = rng.integers(20, 256, (rows, columns, 1)).repeat(8, 0).repeat(8, 1)
    image = rng.integers(0, brightest, (rows * 8, columns * 8, channels)).astype(np.uint8)
    blocks = np.sort(
        image.reshape(rows, 8, columns, 8, channels).transpose(4, 0, 2, 1, 3).reshape(channels, rows, columns, 64)
    )
    median = np.log(blocks[..., 32] + 4.0)
    found = features_of(image)
    measures = {"centile 50": median[channels // 2]}
    if channels == 3:
        measures["blue ratio at centile 50"] = median[2] - median[1]
    for name, own in measures.items():
        for top in range(0, rows, 16):
            band = slice(top, min(top + 16, rows))
            lanes = upper_median(own[max(band.stop - 16, 0) : band.stop])
            board = upper_median(lanes)
            assert found[f"{name} against the lane"][band] == pytest.approx(own[band] - lanes, abs=1e-5)
            assert found[f"{name} against the board"][band] == pytest.approx(own[band] - board, abs=1e-5)
            if name == "centile 50":
                wide = np.pad(own, 2, "edge") - board
                lower, higher = np.minimum(wide[:-4], wide[4:])[:, 2:-2], np.maximum(wide[:, 1:-3], wide[:, 3:-1])[2:-2]
                assert found[f"lower {name} of the neighbours 2 along"][band] == pytest.approx(lower[band], abs=1e-5)
                assert found[f"higher {name} of the neighbours 1 across"][band] == pytest.approx(higher[band], abs=1e-5)


def test_a_tint_hardly_changes_the_features():
    image = np.random.default_rng(0).integers(100, 200, (160, 160, 3), np.uint8)
    image[60:90, 60:90] //= 2
    plain, tinted = features_of(image, 16), features_of(np.rint(image * [1.2, 0.8, 0.9]).astype(np.uint8), 16)
    assert max(np.abs(plain[name] - tinted[name]).max() for name in plain) < 0.04
    assert plain["centile 50 against the board"].min() < -0.5


def test_a_selection_gives_the_same_values():
    image = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    every, some = features_of(image), features_of(image, selected=(1, 12, 30))
    assert len(some) == 3
    assert all(np.array_equal(values, every[name]) for name, values in some.items())
