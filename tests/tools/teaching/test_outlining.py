import cv2
import numpy as np
import pytest

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, OksaError
from oksa_tools.datasets import Label
from oksa_tools.datasets.shapes import box_fit
from oksa_tools.teaching import outline_at, outline_within
from oksa_tools.teaching.outlining import on_the_image
from tests.daemon.parts import edits
from tests.tools.teaching.scenes import first_label


@pytest.mark.parametrize("found", [True, False])
def test_a_click_outlines_a_knot_whether_or_not_the_recipe_finds_it(recipe, samples, found):
    sample, label = first_label(samples, "dead_knot")
    seeing = recipe if found else edits.with_boundaries(recipe, detection=bytes(recipe.detection.nodes))
    x, y, width, height = label.bbox
    inspection = Inspector(seeing).inspect_face(sample.read())
    outline = outline_at(inspection, x + width / 2, y + height / 2, recipe.features.block)
    assert box_fit(outline.bbox, label.bbox) > 0.6 and outline.polygons
    assert outline_at(inspection, x + width / 2, y + height / 2, recipe.features.block, [label]).bbox == label.bbox


def test_a_dragged_box_stays_as_drawn_and_gets_the_shape_of_what_is_in_it():
    pixels, box = generate_board(10, length=480, defects=0).pixels, (280.0, 180.0, 40.0, 40.0)
    cv2.circle(pixels, (300, 200), 14, (40, 30, 20), -1)
    outline, mask = outline_within(pixels, box), np.zeros((480, 640), np.uint8)
    outline.draw(mask)
    assert outline.bbox == box and 0.9 < mask.sum() / (np.pi * 15**2) < 1.15


def test_places_are_cut_to_the_image_and_refused_off_it(recipe, samples):
    pixels = samples[0].read()
    cut = on_the_image(Label("x", (-10, 470, 30, 30), (((-10, 470), (20, 470), (20, 500)),)), pixels)
    assert cut == Label("x", (0, 470, 20, 10), (((0, 470), (20, 470), (20, 479)),))
    for box in (700, 0, 10, 10), (10, 10, 0, 0), (np.nan, 0, 5, 5):
        with pytest.raises(OksaError, match="does not lie on the image"):
            outline_within(pixels, box)
    with pytest.raises(OksaError, match="does not lie on the image"):
        outline_at(Inspector(recipe).inspect_face(pixels), 640, 10, 8)
