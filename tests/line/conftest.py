import pytest
from PIL import Image

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector
from oksa_tools.simulators.station import RunningStation


@pytest.fixture(scope="session")
def boards():
    """Clear and defective ones in turn."""
    return [generate_board(seed, length=320, defects=12 * (seed % 2)).pixels for seed in range(4)]


@pytest.fixture(scope="session")
def expected(recipe, boards):
    results = [Inspector(recipe).inspect(board) for board in boards]
    assert {result.accept for result in results} == {True, False}
    return results


@pytest.fixture(scope="session")
def replay(made_once, boards):
    """A camera's table."""

    def save(folder):
        folder.mkdir()
        for index, board in enumerate(boards):
            Image.fromarray(board).save(folder / f"{index}.ppm")

    return {"source": "replay", "folder": made_once("line-boards", save), "rows_per_second": 1e6, "strip_rows": 100}


@pytest.fixture
def station_with(tmp_path, recipe_file, replay):
    return lambda camera=replay, **tables: RunningStation(tmp_path, recipe_file, camera, **tables)
