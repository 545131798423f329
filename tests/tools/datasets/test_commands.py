"""The commands say what they read, and read it alike."""

import json

import numpy as np
import pytest
from PIL import Image, ImageColor
from typer.testing import CliRunner

from oksa_daemon.cameras.replay import ReplayCamera
from oksa_daemon.config.cameras import ReplaySettings
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import PALETTE
from oksa_tools.cli.main import build_app
from oksa_tools.datasets import Label, Sample, load_dataset
from oksa_tools.pictures.contact_sheet import choose_samples
from tests.tools.datasets.exports import BOX, PIECE, folder_of, mask

SMALL = "--features", "context", "--map", "4x3", "--recognition-map", "3x2", "--no-belt"


def oksa(command, *arguments):
    return CliRunner().invoke(build_app(command), [command, *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def mvtec(tmp_path):
    names = "train/good/0.png", "test/good/0.png", "test/bent/0.png", "test/bent/1.png"
    return folder_of(tmp_path / "set", dict.fromkeys(names) | {"ground_truth/bent/0_mask.png": mask(), "a.gif": None})


def test_data_says_what_it_read_and_draws_it(mvtec, tmp_path):
    printed = oksa("data", mvtec, "--sheet", tmp_path / "sheet.png").stdout.splitlines()
    assert [" ".join(line.split()) for line in printed[1:7]] == [
        "format masks, folder names",
        "images 4",
        "good 2",
        "defective 1, fully labelled",
        "flawed 1, with no place given: 1 bent",
        "labels 1: 1 bent",
    ]
    assert printed[7].startswith("note: left out 1 picture that is not JPEG")
    drawn = (np.array(Image.open(tmp_path / "sheet.png")) == ImageColor.getrgb(PALETTE[1])).all(axis=2)
    assert drawn[:, : drawn.shape[1] // 4].any() and not drawn[:, drawn.shape[1] // 4 :].any()
    with pytest.raises(OksaError, match="would lie among the images"):
        oksa("data", mvtec, "--sheet", mvtec / "sheet.png")


def test_a_sheet_shows_the_rare_too():
    samples = [Sample(number, [Label("stain" if number == 77 else "knot", BOX)]) for number in range(1000)]
    samples[501] = Sample(501, [])
    assert {77, 501} < {sample.path for sample in choose_samples(samples, 3)}


def test_evaluate_and_inspect_leave_masks_out_and_say_so(mvtec, recipe_file):
    done = oksa("evaluate", recipe_file, mvtec, "--json")
    assert [json.loads(done.stdout)["images"][kind] for kind in ("good", "defective")] == [1, 2]  # one has no mask
    assert "masks, folder names" in done.stderr
    Image.fromarray(PIECE).save(mvtec / "stack.tif", save_all=True, append_images=[Image.fromarray(PIECE)])
    done = oksa("inspect", recipe_file, mvtec, "--json")
    assert [json.loads(line).get("page") for line in done.stdout.splitlines()] == [None, 1, None, None, None, None]
    assert "left out 1 mask" in done.stderr and "a.gif" in done.stderr


def test_training_leaves_bad_pieces_out_and_keeps_the_bit_depth(tmp_path):
    random, data = np.random.default_rng(0), tmp_path / "data"
    for name in [f"good/{number}.png" for number in range(4)] + ["bad/0.png"]:
        pixels = random.integers(500, 600, (100, 200), np.uint16)
        pixels[mask(True, dtype=bool) & name.startswith("bad")] = 100
        folder_of(data, {name: pixels})
    with pytest.raises(OksaError, match="10 or 12 bits; say which with --bit-depth"):
        oksa("train", data, "-o", tmp_path / "r.oksa", "--good", *SMALL)
    done = oksa("train", data, "-o", tmp_path / "r.oksa", "--good", "--bit-depth", 10, *SMALL)
    assert done.stderr.startswith(f"Read {data}") and "read as 10 bits" in done.stderr
    assert "left out" in done.stderr
    assert Recipe.load(tmp_path / "r.oksa").bit_depth == 10
    result = json.loads(oksa("inspect", tmp_path / "r.oksa", data / "bad/0.png", "--json").stdout)
    assert result["defects"] and not result["accept"]


def test_a_replay_camera_reads_files_as_training_does(tmp_path):
    pages = [Image.fromarray(np.uint16([[801, level]])) for level in (803, 805)]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    with pytest.raises(OksaError, match="the camera's key bit_depth"):
        ReplaySettings(folder=tmp_path, mm_per_pixel=(1, 1)).check()
    camera = ReplayCamera(ReplaySettings(folder=tmp_path, mm_per_pixel=(1, 1), bit_depth=10), triggered=False)
    trained_on = [sample.read().tolist() for sample in load_dataset(tmp_path, bit_depth=10).samples]
    assert [camera.make_image(index).tolist() for index in (0, 1)] == trained_on == [[[200, 200]], [[200, 201]]]
