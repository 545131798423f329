"""Nothing passes unseen, and nothing strange passes as sound."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_daemon.plc.result_block import class_numbers
from oksa_fastpath import Inspector, OksaError, PixelSize, Recipe
from oksa_fastpath.grading import Grading
from oksa_fastpath.images import list_images, read_image
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_fastpath.result import MISSING, NO_NODE, UNKNOWN
from oksa_tools.benchmarks.spoiled import subject_of
from oksa_tools.benchmarks.spoilers import SPOILERS

BELT = 18, 23, 24
FAULTS = {
    "lamp fails on one side": "dark",
    "overexposed": "overexposed",
    "one row repeated": "repeats",
    "short sliver": "sliver",
    "narrow sliver": "sliver",
    "grey image": "grey",
}
# Generated wood has no fine detail along the belt that it could lose.
DRAWABLE = [name for name in SPOILERS if name not in ("belt stands still", "smear along the belt")]


@pytest.fixture(scope="module")
def clear():
    return [generate_board(seed, length=600, defects=0).pixels for seed in range(4)]


@pytest.fixture(scope="module")
def inspector(recipe):
    return Inspector(recipe)


@pytest.fixture(scope="module")
def released(recipe):
    """The recipe as Oksa 0.1 would have stored it."""
    return Inspector(recipe.replace(norms=None, exposure=structs.replace(recipe.exposure, narrowest=0.85)))


def spoiled(recipe, image, name, seed):
    return SPOILERS[name](subject_of(recipe, image, [seed]))


def painted_over(image, x, y, width, length, colour):
    image = image.copy()
    image[y : y + length, x : x + width] = colour
    return image


def classes(result):
    return [defect.class_name for defect in result.defects]


@pytest.mark.parametrize("name", FAULTS)
def test_a_spoiled_image_is_not_inspected_with_or_without_norms(inspector, released, clear, name):
    for seed, image in enumerate(clear):
        for each in inspector, released:
            result = each.inspect(spoiled(each.recipe, image, name, seed))
            assert not result.inspected
            assert FAULTS[name] in result.reason


def test_blur_is_seen_through_the_sensors_noise(inspector, clear):
    for seed, image in enumerate(clear):
        assert "blurred" in inspector.inspect(spoiled(inspector.recipe, image, "defocus", seed)).reason


@pytest.mark.parametrize("name", ["staple", "paper label", "stain all over", "stain in part", "red and blue swapped"])
def test_what_was_never_taught_is_unknown_whatever_is_painted(recipe, clear, name):
    nothing = structs.replace(recipe.boundaries, detection=bytes(recipe.detection.nodes))
    for inspector in Inspector(recipe), Inspector(recipe.replace(boundaries=nothing)):
        for seed, image in enumerate(clear):
            assert UNKNOWN in classes(inspector.inspect(spoiled(recipe, image, name, seed)))


@pytest.mark.parametrize("colour", [(140, 140, 145), (255, 255, 255)])
def test_an_unknown_thing_has_its_own_box(inspector, clear, colour):
    (staple,) = inspector.inspect(painted_over(clear[0], 301, 255, 50, 7, colour)).defects
    assert staple.class_name == UNKNOWN
    assert staple.bbox == pytest.approx((301, 255, 50, 7), abs=12)


@pytest.mark.parametrize("name", ["missing edge", "missing corner", "hole"])
def test_what_a_piece_lacks_is_a_defect_and_no_fault(inspector, released, clear, name):
    for seed, image in enumerate(clear):
        for each in inspector, released:
            result = each.inspect(spoiled(each.recipe, image, name, seed + 1))  # The first hole is as small as a knot.
            assert (result.inspected, result.accept) == (True, False)
            assert MISSING in classes(result)


def test_a_hole_is_not_the_nearest_class(inspector, clear):
    (hole,) = inspector.inspect(painted_over(clear[0], 250, 200, 140, 230, BELT)).defects
    assert (hole.class_name, hole.node) == (MISSING, NO_NODE)
    assert hole.bbox_mm[2:] == pytest.approx((42, 69), abs=2)


@pytest.mark.parametrize("colour", [(52, 38, 24), (95, 62, 38)])
def test_bark_along_a_whole_edge_is_no_class(inspector, clear, colour):
    edge = int(inspector.inspect_face(clear[0]).blocks.image.spans[300, 0]) - 5
    result = inspector.inspect(painted_over(clear[0], edge, 0, 70, 600, colour))
    assert result.inspected
    assert {MISSING, UNKNOWN} & set(classes(result))


def test_a_stick_lacks_material_but_a_narrow_face_on_its_own_camera_does_not(inspector, clear):
    stick = painted_over(clear[0], 200, 0, 440, 600, BELT)
    assert classes(inspector.inspect(stick)) == [MISSING]
    assert inspector.inspect(stick[:, :230]).accept
    shifted = painted_over(np.roll(clear[0], 150, axis=1), 0, 0, 150, 600, BELT)
    assert "outside the image" in inspector.inspect(shifted).reason


def test_a_defect_far_larger_than_its_class_is_unknown(recipe):
    board = generate_board(1, length=900, defects=9).pixels
    tiny = tuple(structs.replace(each, area=1.0) for each in recipe.norms.classes)
    assert UNKNOWN not in classes(Inspector(recipe).inspect(board))
    strict = recipe.replace(norms=structs.replace(recipe.norms, classes=tiny))
    assert set(classes(Inspector(strict).inspect(board))) == {UNKNOWN}


@given(st.lists(st.floats(0.8, 1.2), min_size=3, max_size=3))
def test_a_change_of_light_is_no_stain(inspector, clear, gains):
    result = inspector.inspect((clear[1] * np.float32(gains)).clip(0, 255).astype(np.uint8))
    assert result.inspected
    assert all(defect.node != NO_NODE for defect in result.defects)


def test_a_tint_that_spares_the_belt_is_a_stain(inspector, clear):
    tinted = (clear[1] * np.float32([0.8, 0.9, 1.15])).clip(0, 255).astype(np.uint8)
    assert UNKNOWN in classes(inspector.inspect(np.where(clear[1][..., :1] > 60, tinted, clear[1])))


def test_long_boards_of_tiled_or_mirrored_frames_pass(inspector, clear):
    for frames in [clear[0]] * 6, [clear[0], clear[0][::-1]] * 3:
        assert inspector.inspect(np.vstack(frames)).accept


@given(st.sampled_from(DRAWABLE), st.integers(0, 99), st.lists(st.integers(0, 400), max_size=12))
def test_the_checks_do_not_depend_on_the_strips(inspector, clear, name, seed, heights):
    image = spoiled(inspector.recipe, clear[seed % 4][: 200 + 4 * seed + seed % 8], name, seed)
    whole, scan = inspector.inspect_face(image), inspector.begin()
    for strip in np.split(image, np.cumsum(heights, dtype=int)):
        scan.feed(strip)
        scan.catch_up()
    assert (scan.finish(), scan.inspection().shape) == (whole.face, whole.shape)
    for streamed, at_once in zip(scan.inspection().readings, whole.readings, strict=True):
        assert np.array_equal(streamed, at_once)


def test_a_pixel_size_far_from_the_recipes_is_refused(recipe, clear):
    for size in (0.2, 0.3), (0.3, 0.4):
        with pytest.raises(OksaError, match=r"trained on 0\.3 x 0\.3"):
            Inspector(recipe, PixelSize(*size))
    assert Inspector(recipe, PixelSize(0.3, 0.35)).inspect(clear[0]).accept


@pytest.mark.parametrize("taken_by", ["class", "group"])
def test_a_recipe_with_its_own_use_for_the_name_keeps_it(recipe, clear, taken_by, tmp_path):
    painted, rules = recipe.boundaries, recipe.grading.rules
    if taken_by == "class":
        painted = structs.replace(painted, classes=(*painted.classes, SurfaceClass(MISSING, "#000000")))
        assert class_numbers(painted.class_names)[MISSING] == len(painted.classes) - 1
    else:
        rules = structs.replace(rules, groups={MISSING: ("crack",)})
    recipe.replace(boundaries=painted, grading=Grading(rules=rules)).save(tmp_path / "own.oksa")
    result = Inspector(Recipe.load(tmp_path / "own.oksa")).inspect(painted_over(clear[0], 0, 100, 120, 300, BELT))
    assert set(classes(result)) == {UNKNOWN}


def test_the_plc_numbers_of_a_recipes_classes_stay():
    assert class_numbers(["sound", "knot"]) == {"knot": 1, MISSING: 254, UNKNOWN: 255}
    assert MISSING not in class_numbers(["sound", *map(str, range(254))])


def test_no_spoiled_case_of_real_lumber_passes_and_whole_boards_are_inspected(shared, lumber_recipe_file):
    inspector = Inspector(Recipe.load(lumber_recipe_file))
    for path in list_images(shared / "cases/images"):
        result = inspector.inspect(read_image(path))
        assert result.inspected == (path.name.startswith("board") or "label" in path.name), path.name
        assert not result.inspected or {MISSING, UNKNOWN} & set(classes(result)), path.name
        assert "resin" not in classes(result), path.name
    for path in list_images(shared / "data/boards/images"):
        board = read_image(path)
        for face in board, *(board[:, left : left + 200].copy() for left in (0, 100, 250, 400, 500)):  # such as edges
            assert inspector.inspect(face).inspected
        assert "blurred" in inspector.inspect(spoiled(inspector.recipe, face, "smear along the belt", 0)).reason


def test_prepare_leaves_no_kernel_for_the_first_flawed_piece(recipe_file):
    code = """
import sys
from numba.core.dispatcher import Dispatcher
from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, Recipe
from oksa_tools.benchmarks.spoiled import subject_of
from oksa_tools.benchmarks.spoilers import SPOILERS

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("oksa_fastpath")]
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    return {(each.__name__, str(signature)) for each in kernels for signature in each.signatures}

inspector, board = Inspector(Recipe.load(sys.argv[1])), generate_board(1, length=600, defects=4).pixels
inspector.prepare()
before = compiled()
for spoil in SPOILERS.values():
    scan = inspector.begin()
    scan.feed(spoil(subject_of(inspector.recipe, board, [0])))
    scan.finish()
print(sorted(compiled() - before))
"""
    assert subprocess.run([sys.executable, "-c", code, recipe_file], capture_output=True, text=True).stdout == "[]\n"
