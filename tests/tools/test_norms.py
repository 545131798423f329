"""Learning the norms, and widening them from one example."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_fastpath.recipe.norms import describe_unchecked
from oksa_fastpath.result import NO_NODE, SOUND, UNKNOWN
from oksa_tools.benchmarks.spoiled import subject_of
from oksa_tools.benchmarks.spoilers import SPOILERS
from oksa_tools.datasets import Label, Sample, load_dataset
from oksa_tools.training.norms import widen_norms, with_norms
from oksa_tools.training.options import silent
from oksa_tools.training.passes import Passes


@pytest.fixture(scope="module")
def clear():
    return [generate_board(seed, length=480, defects=0).pixels for seed in range(10, 14)]


def spoiled(recipe, image, name, seed=0):
    return SPOILERS[name](subject_of(recipe, image, [seed]))


def findings(recipe, image):
    """The classes that the checks report, which do not depend on the maps."""
    inspector = Inspector(recipe)
    stages, seen = inspector.stages, inspector.inspect_face(image)
    face = stages.conclude(0, seen.blocks, seen.readings, [], {}).face
    return face.fault or {defect.class_name for defect in face.defects}


def saved(folder, images):
    for number, image in enumerate(images):
        Image.fromarray(image.squeeze()).save(folder / f"{number}.png", compress_level=1)
    return [Sample(folder / f"{number}.png", None) for number in range(len(images))]


def test_the_surface_does_not_depend_on_labels_and_survives_a_file(recipe, boards_folder, tmp_path):
    samples = load_dataset(boards_folder).samples[:8]
    labelled, bare = (
        with_norms(recipe, each, Passes(silent)) for each in (samples, [s.without_labels() for s in samples])
    )
    assert np.array_equal(labelled.norms.surface.table, bare.norms.surface.table)
    assert (labelled.norms.image, labelled.norms.shape) == (bare.norms.image, bare.norms.shape)
    assert (len(labelled.norms.classes) > 0, bare.norms.classes) == (True, ())
    for each in labelled, bare:
        each.save(tmp_path / "again.oksa")
        assert Recipe.load(tmp_path / "again.oksa").revision == each.revision


@pytest.mark.parametrize("name", ["paper label", "defocus", "missing edge", "narrow piece", "stain all over"])
def test_five_images_do_and_a_bad_one_among_them_teaches_nothing(recipe, clear, name, tmp_path):
    boards = [generate_board(seed, length=480, defects=2).pixels for seed in range(5)]
    learned = with_norms(recipe, saved(tmp_path, [spoiled(recipe, boards[0], name), *boards[1:]]), Passes(silent))
    assert [findings(learned, image) for image in clear] == [set()] * len(clear)
    assert findings(learned, spoiled(recipe, clear[0], name))


def test_round_pieces_teach_their_own_shape(recipe, clear, tmp_path):
    disc = cv2.circle(np.zeros((480, 640), np.uint8), (320, 240), 210, 1, -1)[..., None]
    discs = [np.where(disc, image, np.uint8([18, 23, 24])) for image in clear]
    learned = with_norms(recipe, saved(tmp_path, discs[:3]), Passes(silent))
    assert findings(learned, discs[3]) == set()
    discs[3][300:] = 18, 23, 24
    assert findings(learned, discs[3])


@pytest.mark.parametrize("name", [SOUND, "crack"])
def test_one_example_teaches_an_unknown_thing(recipe, clear, name, tmp_path):
    def marked(image, x, y, colour):
        return cv2.line(image.copy(), (x, y), (x + 60, y + 25), colour, 9)

    example, alike = marked(clear[0], 200, 100, (30, 60, 190)), marked(clear[1], 400, 300, (32, 62, 188))
    assert findings(recipe, alike) == {UNKNOWN}
    taught = widen_norms(recipe, example, Label(name, (194, 94, 72, 37)))
    assert findings(taught, alike) == {name} - {SOUND}
    assert findings(taught, marked(clear[1], 400, 300, (20, 170, 60))) == {UNKNOWN}
    taught.save(tmp_path / "taught.oksa")
    assert Recipe.load(tmp_path / "taught.oksa").revision == taught.revision != recipe.revision


@pytest.mark.parametrize("name", [SOUND, "resin"])
def test_one_example_teaches_a_stain_over_a_whole_piece(recipe, clear, name):
    example, alike = (spoiled(recipe, image, "stain all over") for image in clear[:2])
    (stain,) = (
        each for each in Inspector(recipe).inspect(example).defects if each.node == NO_NODE and each.bbox[2] > 500
    )
    taught = widen_norms(recipe, example, Label(name, stain.bbox))
    assert findings(taught, alike) == {name} - {SOUND}
    assert findings(taught, clear[2]) == set()


def test_an_example_needs_a_class_and_a_place_on_the_piece(recipe, clear):
    with pytest.raises(OksaError, match="no class 'staple'"):
        widen_norms(recipe, clear[0], Label("staple", (200, 100, 20, 20)))
    for box in (0, 100, 8, 20), (900, 900, 20, 20):
        with pytest.raises(OksaError, match="does not lie on the piece"):
            widen_norms(recipe, clear[0], Label(SOUND, box))


def test_labels_past_the_image_and_images_without_a_piece_do_no_harm(recipe, boards_folder, clear, tmp_path):
    first, *others = load_dataset(boards_folder).samples[:6]
    odd = saved(tmp_path, [np.full((480, 640, 3), 20, np.uint8), clear[0][:8]])
    labels = [Label("crack", (630, 470, 50, 50)), Label("crack", (700, 10, 5, 5)), Label("resin", (10, 2, 0, 0))]
    samples = [*(replace(each, labels=labels) for each in (first, *odd)), *others]
    assert findings(with_norms(recipe, samples, Passes(silent)), clear[1]) == set()


def test_check_says_what_a_recipe_cannot_check(recipe, oksa, tmp_path):
    assert "smear along the belt cannot be checked" in describe_unchecked(recipe.norms)[0]
    recipe.replace(norms=None).save(tmp_path / "old.oksa")
    (tmp_path / "station.toml").write_text('recipe = "old.oksa"\n[[camera]]\nsource = "generated"\n')
    assert "need new training" in oksa("check", tmp_path / "station.toml").stdout


def test_the_benchmark_counts_each_kind(recipe_file, oksa, clear, tmp_path):
    saved(tmp_path, clear[:2])
    printed = oksa("bench", "spoiled", recipe_file, tmp_path, "--count", 2, "--json").stdout
    rows = {row["spoiled by"]: row for row in map(json.loads, printed.splitlines())}
    assert list(rows) == [*SPOILERS, "all"]
    assert (rows["short sliver"]["not inspected %"], rows["hole"]["unknown or missing %"]) == (100, 100)
