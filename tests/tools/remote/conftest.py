import pytest

from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation, free_port


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("OKSA_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("OKSA_STATION", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def new_station(recipe_file):
    def make(folder, name="planer", records=None, **tables):
        camera = {"source": "generated", "boards": 4, "length": 480, "rows_per_second": 1e6}
        records = {"keep_free_gb": 0, "metrics_port": free_port()} | (records or {})
        return RunningStation(folder, recipe_file, camera, name=name, records=records, **tables)

    return make


@pytest.fixture(scope="module")
def lasting_station(tmp_path_factory, new_station):
    with new_station(tmp_path_factory.mktemp("station")) as station:
        yield station


@pytest.fixture
def station(lasting_station, recipe):
    """Shared by a module's tests. Each must leave it sorting, with no process restarted."""
    pids = lasting_station.pids()
    with StationClient(lasting_station.file) as client:
        client.push(recipe, force=True)
    yield lasting_station
    with lasting_station.plc() as plc:
        assert plc.sort(1).grade_number > 0
    assert lasting_station.pids() == pids


@pytest.fixture
def client(station):
    with StationClient(station.file) as client:
        yield client
