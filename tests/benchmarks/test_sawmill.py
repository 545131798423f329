"""The benchmark of a station with four faces can tell a lost board, and times a result by the belt's clock."""

import pytest

from benchmarks.sawmill_line import SawmillLine, _since_last_strip, four_faces
from benchmarks.shared_folder import SOFTWOOD_RULES
from oksa_fastpath import Recipe
from oksa_fastpath.grading import load_rules
from oksa_fastpath.images import list_images, read_image


def test_a_result_is_timed_from_the_end_of_its_boards_last_strip():
    period = 0.29  # 10 ms a strip, of which the 28th is a board's last
    read_at = {number: (700 + number) * period + 0.28 + late for number, late in ((3, 0.004), (4, 0.5), (5, 0.02))}
    assert _since_last_strip(read_at, period) == pytest.approx([4, 500, 20])


def test_a_belt_that_no_machine_keeps_up_with_loses_boards(shared, lumber_recipe_file, tmp_path):
    recipe = Recipe.load(lumber_recipe_file)
    recipe = recipe.replace(grading=recipe.grading.with_rules(load_rules(SOFTWOOD_RULES)))
    faces = four_faces([read_image(path) for path in list_images(shared / "data/boards/images")][:2])
    line = SawmillLine(tmp_path, recipe, faces, {"workers": 1})
    assert line.bare_speed() > 0
    run = line.run(20_000, 2)
    assert run.lost and run.row()["readable p99 ms"] is None
