import numpy as np
import pytest

from oksa_tools.training.learned.pictures import BELT, FIRST_DEFECT, SOUND, Mark, Picture
from oksa_tools.training.learned.transplants import Transplanter

BELT_WIDTH = 60


def picture(channels, flawed):
    """Belt at the left, and maybe a spot that is half as bright as the surface."""
    pixels, owners = np.full((190, 190, channels), 160, np.uint8), np.full((190, 190), SOUND, np.uint16)
    pixels[:, :BELT_WIDTH], owners[:, :BELT_WIDTH] = 20, BELT
    if flawed:
        pixels[90:102, 120:136], owners[90:102, 120:136] = 80, FIRST_DEFECT
    return Picture(pixels, np.full(channels, 160.0), owners, [Mark((120, 90, 16, 12), 192, 3, "label")] * flawed)


@pytest.mark.parametrize("channels", [1, 3])
def test_transplants_are_marked_where_they_show_and_stay_off_the_belt(channels):
    transplanter = Transplanter([picture(channels, 1)], "label", 0.5, 0.2, np.random.default_rng(0))
    made = [crop for _ in range(30) if (crop := transplanter.paste(picture(channels, 0))).marks]
    assert 10 < len(made) < 30
    for crop in made:
        [mark], own = crop.marks, crop.owners == FIRST_DEFECT
        x, y, width, height = mark.box
        assert own[y : y + height, x : x + width].sum() == own.sum() == mark.area
        assert not own[:, :BELT_WIDTH].any() and (mark.number, mark.kind) == (3, "made")
        assert mark.area < 20 or np.median(crop.pixels[own]) < 0.8 * 160


def test_nothing_is_pasted_without_marks_of_the_kind():
    transplanter = Transplanter([picture(1, 1)], "proposal", 0, 0.2, np.random.default_rng(0))
    crop = transplanter.paste(picture(1, 0))
    assert not crop.marks and np.array_equal(crop.pixels, picture(1, 0).pixels)
