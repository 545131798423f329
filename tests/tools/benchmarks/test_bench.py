"""What the benchmarks report must be consistent. How fast it is, no test decides."""

import json

import pytest

from oksa_daemon.boards import PIXEL_SIZE
from oksa_tools.benchmarks.timing import side_by_side


def test_a_recipe_alone_gives_boards_a_minute_and_metres_a_second(oksa, recipe_file):
    done = oksa("bench", recipe_file, "--width", 320, "--length", 500, "--seconds", 0, "--json")
    figures = json.loads(done.stdout)
    assert figures["rows/s"] == pytest.approx(figures["boards a minute"] / 60 * 500)
    assert figures["m/s"] == pytest.approx(figures["rows/s"] * PIXEL_SIZE.along / 1000)
    assert figures["MB/s"] == pytest.approx(figures["rows/s"] * 320 * 3 / 1e6)


def test_a_stations_workers_run_together_and_its_cameras_share_them(oksa, recipe_file, boards_folder, tmp_path):
    camera = '[[camera]]\nsource = "generated"\nmm_per_pixel = [0.3, 0.35]\n'
    station = tmp_path / "station.toml"
    station.write_text(f'recipe = "{recipe_file}"\n[processes]\nworkers = 2\n{camera}{camera}')
    figures = json.loads(
        oksa("bench", recipe_file, boards_folder, "--station", station, "--seconds", 0, "--json").stdout
    )
    assert (figures["workers"], figures["cameras"]) == (2, 2)
    assert figures["MB/s"] == pytest.approx(2 * figures["rows/s"] * 640 * 3 / 1e6)
    assert figures["m/s"] == pytest.approx(figures["rows/s"] * 0.35 / 1000)
    assert figures["defects a face"] > 1


def test_generated_boards_are_measured_near_their_true_size(oksa, recipe_file):
    rows = [
        json.loads(line) for line in oksa("bench", "sizes", recipe_file, "--boards", 1, "--json").stdout.splitlines()
    ]
    assert len(rows) == 4 and all(row["width, mm"] < 1 and row["length, %"] < 0.2 for row in rows)
    assert [row["wane found"] for row in rows] == [0, 0, 1, 1] and rows[3]["its depth, mm"] < 1


def test_a_misspelled_benchmark_is_named(oksa, tmp_path):
    done = oksa("bench", "recrods", check=False, cwd=tmp_path)
    assert done.returncode == 1
    assert "recrods: cannot read the recipe" in done.stderr


def test_jobs_take_turns_after_a_warm_up():
    calls = []
    times = side_by_side({"a": lambda: calls.append("a"), "b": lambda: calls.append("b")}, 2)
    assert (list(times), "".join(calls)) == (["a", "b"], "ababab")
