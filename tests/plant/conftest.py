import shutil

import pytest

from benchmarks import node_client
from oksa_daemon.boards import PIXEL_SIZE
from oksa_fastpath.grading import parse_rules
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation, free_port
from tests.waiting import eventually

RULES = """
version = 2
nominal = { thicknesses_mm = [47.5] }

[[grade]]
name = "A"
accept = true
price_per_m3 = %d
limit = [{ measure = "count", max = 0 }]

[[grade]]
name = "B"
accept = true
price_per_m3 = 2111
limit = [{ measure = "count", max = 2 }]

[[grade]]
name = "reject"
accept = false
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("OKSA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def new_plant(tmp_path_factory, recipe):
    """Makes a station with two priced products, pine and spruce, and these listeners."""

    def make(*listeners, **tables):
        folder = tmp_path_factory.mktemp("plant")
        for name, price in ("pine", 3333), ("spruce", 4567):
            recipe.replace(grading=recipe.grading.with_rules(parse_rules(RULES % price, name))).save(
                folder / f"{name}.oksa"
            )
        camera = {"source": "generated", "boards": 8, "length": 320, "rows_per_second": 1e6}
        camera["mm_per_pixel"] = [PIXEL_SIZE.across, PIXEL_SIZE.along]
        tables = {"records": {"keep_free_gb": 0}, "other_recipes": {2: folder / "spruce.oksa"}} | tables
        tables |= {name: {"port": free_port()} for name in listeners}
        return RunningStation(folder, folder / "pine.oksa", camera, name="planer", **tables)

    return make


@pytest.fixture
def client(station):
    with StationClient(station.file) as client:
        yield client


@pytest.fixture(scope="session")
def node(missing):
    if not node_client.is_installed():
        missing("Node.js, and `make node-client`" if not shutil.which("node") else "`make node-client`")
    return node_client.NodeClient


def await_up(station, name, times=1):
    eventually(lambda: station.log.count(f"{name} is up") >= times, 300)
