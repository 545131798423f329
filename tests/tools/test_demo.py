import re

import pytest
from msgspec import structs
from PIL import Image

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import list_images, read_image
from oksa_fastpath.result import UNKNOWN
from oksa_tools.demo.line import _claim


def test_the_demo_grades_and_cuts_every_piece_and_leaves_its_pictures(oksa, tmp_path):
    printed = oksa("demo", "--pieces", 6, cwd=tmp_path).stdout
    rows = re.findall(r"^ +(\d+)  960 x 1[67]\d x [45]\d +(\w+) +\d+ +([\d.]+)  (.*)", printed, re.MULTILINE)
    ids, grades, values, parts = zip(*rows, strict=True)
    assert list(map(int, ids)) == list(range(1001, 1007))
    assert len(set(grades)) > 1 and any(each.count(",") for each in parts)
    assert "All 6 pieces were sorted" in printed
    assert float(re.search(r"worth ([\d.]+),", printed)[1]) == pytest.approx(sum(map(float, values)), abs=0.04)
    defects, escaped = map(int, re.search(r"Of (\d+) defects, (\d+) escaped", printed).groups())
    assert escaped < 0.1 * defects
    with Image.open(tmp_path / "oksa-demo/map.png") as picture:
        colours = {"#{:02x}{:02x}{:02x}".format(*colour) for count, colour in picture.getcolors(1 << 24) if count > 500}
    outlined = Recipe.load(tmp_path / "oksa-demo/boards.oksa").boundaries.classes[1:]
    assert {each.colour for each in outlined} <= colours
    assert (tmp_path / "oksa-demo/board.png").exists()
    inspector = Inspector(Recipe.load(tmp_path / "oksa-demo/boards.oksa"))
    results = [inspector.inspect(read_image(path)) for path in list_images(tmp_path / "oksa-demo/stained")[:4]]
    assert [any(each.class_name == UNKNOWN for each in result.defects) for result in results] == [False, True] * 2


def test_the_demo_overwrites_nothing_of_the_users(recipe, tmp_path):
    _claim(tmp_path / "demo")
    painted = recipe.replace(boundaries=structs.replace(recipe.boundaries, detection=bytes(recipe.detection.nodes)))
    painted.save(tmp_path / "demo/boards.oksa")
    _claim(tmp_path / "demo")
    assert [path.name for path in tmp_path.glob("demo/*.oksa")] == [f"boards-{painted.revision}.oksa"]
    with pytest.raises(OksaError, match="holds other files"):
        _claim(tmp_path)
