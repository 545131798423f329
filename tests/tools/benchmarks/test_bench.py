"""What the benchmarks report must be consistent. How fast it is, no test decides."""

import json

import numpy as np
import pytest

from oksa_daemon.boards import PIXEL_SIZE
from oksa_tools.benchmarks.searches import Trial, against_blas, approximate_row, exact_rows
from oksa_tools.benchmarks.timing import side_by_side


def test_a_recipe_alone_gives_boards_a_minute_and_metres_a_second(oksa, recipe_file):
    done = oksa("bench", recipe_file, "--width", 320, "--length", 500, "--seconds", 0, "--json")
    figures = json.loads(done.stdout)
    assert figures["rows/s"] == pytest.approx(figures["boards a minute"] / 60 * 500)
    assert figures["m/s"] == pytest.approx(figures["rows/s"] * PIXEL_SIZE.along / 1000)
    assert figures["MB/s"] == pytest.approx(figures["rows/s"] * 320 * 3 / 1e6)


def test_a_stations_workers_run_together_and_its_cameras_share_them(oksa, recipe_file, boards_folder, tmp_path):
    camera = '[[camera]]\nsource = "generated"\nmm_per_pixel = [1, 2]\n'
    station = tmp_path / "station.toml"
    station.write_text(f'recipe = "{recipe_file}"\n[processes]\nworkers = 2\n{camera}{camera}')
    figures = json.loads(
        oksa("bench", recipe_file, boards_folder, "--station", station, "--seconds", 0, "--json").stdout
    )
    assert (figures["workers"], figures["cameras"]) == (2, 2)
    assert figures["MB/s"] == pytest.approx(2 * figures["rows/s"] * 640 * 3 / 1e6)
    assert figures["m/s"] == pytest.approx(figures["rows/s"] * 2 / 1000)
    assert figures["defects a face"] > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["serach"], "serach: cannot read the recipe"), (["peers", "--shared", "."], "peers.py does not exist")],
)
def test_a_mistake_is_named(oksa, tmp_path, arguments, cause):
    done = oksa("bench", *arguments, check=False, cwd=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr


def test_jobs_take_turns_after_a_warm_up():
    calls = []
    times = side_by_side({"a": lambda: calls.append("a"), "b": lambda: calls.append("b")}, 2)
    assert (list(times), "".join(calls)) == (["a", "b"], "ababab")


def test_the_search_tables_count_what_the_searches_skip_and_miss():
    vectors = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32)
    trial = Trial(vectors, vectors[:300], (12, 8), 6)
    assert np.array_equal(trial.by_blas(), trial.search("fastest").nearest(trial.vectors)[0])
    assert against_blas(trial)["map"] == "12x8"
    excluded = {row["search"]: row["nodes excluded, %"] for row in exact_rows(trial)}
    assert excluded["exhaustive"] == 0 < excluded["dhss"] < excluded["fastest"]
    narrow, wide = (
        approximate_row(trial, name)["not the best node (O), %"] for name in ("mean-tree:1", "mean-tree:16")
    )
    assert narrow > wide
