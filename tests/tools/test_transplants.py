import numpy as np
import pytest

from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.learned.transplants import transplant

BELT_WIDTH = 60


def picture(channels, flawed):
    """Belt at the left, and maybe a spot that is half as bright as the surface."""
    pixels, owners = np.full((190, 190, channels), 160, np.uint8), np.zeros((190, 190), np.uint8)
    pixels[:, :BELT_WIDTH] = 20
    if flawed:
        pixels[90:102, 120:136], owners[90:102, 120:136] = 80, 1
    boxes, classes, areas = np.array([[120.0, 90, 16, 12]]), np.array([3]), np.array([192.0])
    return Picture(pixels, np.full(channels, 160.0), owners, boxes[:flawed], classes[:flawed], areas[:flawed])


@pytest.mark.parametrize("channels", [1, 3])
def test_transplants_are_labelled_where_they_show_and_stay_off_the_belt(channels):
    real = [picture(channels, 1), picture(channels, 0)]
    made = transplant(real, 1.5, np.random.default_rng(0))
    assert sum(each.weight * len(each.boxes) for each in made) == pytest.approx(1.5)
    assert np.array_equal(real[1].pixels, picture(channels, 0).pixels)
    for each in made:
        darkened = each.pixels[..., 0] / real[1].pixels[..., 0]
        for number, (x, y, width, height) in enumerate(each.boxes.astype(int), 1):
            own = each.owners == number
            assert own[y : y + height, x : x + width].sum() == own.sum() == each.areas[number - 1]
            assert own[:, BELT_WIDTH:].sum() > own[:, :BELT_WIDTH].sum()
            assert own.sum() < 20 or np.median(darkened[own]) < 0.8
        assert set(each.classes) == {3}


def test_nothing_is_made_without_weight_or_sound_surface():
    rng = np.random.default_rng(0)
    assert transplant([picture(1, 1), picture(1, 0)], 0, rng) == transplant([picture(1, 1)], 1, rng) == []
