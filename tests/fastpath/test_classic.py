import numpy as np
import pytest

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.classic import FEATURE_SETS, LBP_CODES, ClassicExtractor, classic_settings
from oksa_fastpath.features.settings import ClassicSettings
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.silhouette import find_silhouette


def features_of(settings, image):
    extractor = ClassicExtractor(settings, image.shape[2])
    values = extract_features(extractor, find_silhouette(None, image)).values
    return dict(zip(extractor.names, values.transpose(2, 0, 1), strict=True))


@pytest.mark.parametrize(
    ("name", "centiles", "channels", "bins"), [("default", 30, 3, 32), ("thesis-1", 32, 1, 32), ("thesis-2", 30, 3, 0)]
)
def test_the_sets_are_those_of_the_thesis(name, centiles, channels, bins):
    settings = classic_settings(32, 3, name)
    assert len(set(settings.centiles)) == centiles
    assert len({channel for channel, _ in settings.centiles}) == channels
    assert len(set(settings.lbp_codes)) == bins


@pytest.mark.parametrize("name", FEATURE_SETS)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_difference_is_what_its_name_says_and_the_bins_follow(name, channels):
    image = np.random.default_rng(0).integers(0, 256, (40, 50, channels), np.uint8)
    settings = classic_settings(16, channels, name)
    found, plain = features_of(settings, image), features_of(classic_settings(16, channels), image)
    differences = [feature for feature in found if " - " in feature]
    assert len(differences) == len(settings.differences)
    assert bool(differences) == (name == "differences")
    assert all(np.array_equal(found[each], np.subtract(*map(found.get, each.split(" - ")))) for each in differences)
    assert all(np.array_equal(found[each], plain[each]) for each in found if each.startswith("LBP"))


def test_lbp_bins_alone_will_do_and_a_flat_surface_has_one_code():
    found = features_of(ClassicSettings(block=8, centiles=(), lbp_codes=LBP_CODES), np.full((5, 3, 1), 9, np.uint8))
    assert {name: values.item() for name, values in found.items() if values.any()} == {"LBP 255": 1}


def test_mistakes_are_explained():
    with pytest.raises(OksaError, match="use one of default"):
        classic_settings(32, 3, "thesis")
    with pytest.raises(OksaError, match="not among the features"):
        ClassicExtractor(ClassicSettings(block=8, centiles=((0, 0.5),), differences=((0, 1),)), 1)
