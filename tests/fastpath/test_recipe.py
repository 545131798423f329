import hashlib
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_fastpath import Calibration, OksaError, Recipe
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE, SurfaceClass
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import pack


def sealed(body):
    body = msgspec.msgpack.encode(body)
    return b"oksa recipe 1\n" + hashlib.sha256(body).digest() + body


def test_a_saved_recipe_loads_the_same(recipe, tmp_path):
    recipe.save(tmp_path / "pine.oksa")
    again = Recipe.load(tmp_path / "pine.oksa")
    assert (again.revision, pack(again)) == (recipe.revision, pack(recipe))
    assert [path.name for path in tmp_path.iterdir()] == ["pine.oksa"]


def test_the_revision_follows_what_judges_a_piece(recipe):
    painted = structs.replace(recipe.boundaries, detection=bytes(recipe.detection.nodes))
    assert recipe.replace(boundaries=painted).revision != recipe.revision
    assert recipe.replace(belt=None).revision != recipe.revision
    assert recipe.replace(trained_on="elsewhere").revision == recipe.revision


def test_boundaries_fit_only_their_own_maps(recipe):
    moved = structs.replace(recipe.detection, codebook=recipe.detection.codebook + 1)
    with pytest.raises(OksaError, match="made for another map"):
        recipe.replace(detection=moved)


@pytest.mark.parametrize("name", ["sound", "unknown"])
def test_kept_class_names_are_refused(recipe, name):
    data = msgspec.msgpack.decode(pack(recipe.boundaries))
    data["classes"].append(structs.asdict(SurfaceClass(name, "#000000")))
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(data, BOUNDARIES_FILE.kind)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_truncated_or_damaged_file_is_refused(recipe_file, where, truncate):
    data = bytearray(recipe_file.read_bytes())
    at = int(where**4 * len(data))
    data[at] ^= 1
    with pytest.raises(OksaError, match=r"^pine\.oksa: "):
        RECIPE_FILE.decode(bytes(data[:at] if truncate else data), "pine.oksa")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (["|O", [1], b"\0" * 8], "not allowed"),
        (["<f4", [1000, 8], b"\0" * 8], "reshape"),
        (["<f4", [2, 1], b"\0" * 8], "codebook is float32"),
    ],
)
def test_arrays_are_checked_before_a_kernel_sees_them(recipe, array, message):
    body = msgspec.msgpack.decode(pack(recipe))
    body["detection"]["codebook"] = array
    with pytest.raises(OksaError, match=message):
        RECIPE_FILE.decode(sealed(body))


def test_other_files_are_named_for_what_they_are_not(recipe_file, tmp_path):
    with pytest.raises(OksaError, match="format 9 is not known here"):
        RECIPE_FILE.decode(recipe_file.read_bytes().replace(b"recipe 2", b"recipe 9", 1))
    with pytest.raises(OksaError, match="not an Oksa calibration file"):
        Calibration.load(recipe_file)
    with pytest.raises(OksaError, match="No such file"):
        Recipe.load(tmp_path / "gone.oksa")
    with (tmp_path / "huge.oksa").open("wb") as file:
        file.truncate(65 << 20)
    with pytest.raises(OksaError, match="limit of 64 MB"):
        Recipe.load(tmp_path / "huge.oksa")


def test_a_calibration_needs_light_in_every_column():
    white = np.full((10, 1), 200, np.float32)
    white[7] = 3
    with pytest.raises(ValueError, match="column 7"):
        Calibration(np.zeros_like(white), white)


def test_loading_a_recipe_imports_no_heavy_library(recipe_file):
    code = "import sys, oksa_fastpath as f; f.Recipe.load(sys.argv[1]); print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, recipe_file], text=True) == "set()\n"
