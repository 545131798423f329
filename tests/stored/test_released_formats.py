"""Files as each release stored them, made from generated boards. Add a folder for a new version; never change one."""

import json
import shutil
import zipfile
from pathlib import Path

import msgspec
import pytest

from oksa_daemon.config.loading import load_station
from oksa_daemon.processes.recorder.lighting import LightingMonitor
from oksa_daemon.store.keys import GRANT_FILE, KEY_PAIR_FILE, KeyPair, Keyring
from oksa_daemon.store.packed_repaint import PACKED_REPAINT_FILE
from oksa_daemon.store.repaint import REPAINT_FILE
from oksa_fastpath import Calibration, Inspector, OksaError, Recipe
from oksa_fastpath.images import read_image
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE
from oksa_tools.remote import stations
from oksa_tools.remote.bases import BASE_FILE, BaseRevisions
from oksa_tools.reports.backup import MANIFEST_FILE
from oksa_tools.simulators.station import RunningStation

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda f: f.name)


@pytest.mark.parametrize("kind", ["classic", "context", "learned"])
def test_a_recipe_keeps_its_revision_and_judges_the_same(folder, kind, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())[kind]
    Recipe.load(folder / f"{kind}.oksa").save(tmp_path / "again.oksa")
    result = Inspector(Recipe.load(tmp_path / "again.oksa")).inspect(read_image(folder / "board.png"))
    assert result.revision == expected["revision"]
    assert [[each.class_name, list(each.bbox)] for each in result.defects] == expected["defects"]


def test_boundaries_and_a_calibration_open(folder):
    assert BOUNDARIES_FILE.load(folder / "context.boundaries") == Recipe.load(folder / "context.oksa").boundaries
    assert Calibration.load(folder / "camera.calibration").white[5].tolist() == [205, 205, 205]


def test_a_backup_restores_with_its_records_and_what_it_learned(folder, oksa, tmp_path):
    oksa("restore", folder / "station.zip", tmp_path, "--state", tmp_path / "state")
    with RunningStation(tmp_path, tmp_path / "context.oksa") as station, station.plc() as plc:
        assert plc.sort(7).grade_number
        history = oksa("history", "--station", station.file).stdout
        report = json.loads(oksa("report", "--station", station.file, "--since", "2020-01-01", "--json").stdout)
        running = oksa("status", "--station", station.file).stdout
    assert "learn" in history
    assert report["total"]["accepted"] >= 4
    assert json.loads((folder / "expected.json").read_text())["learned revision"] in running


def test_a_pairing_holds_on_both_sides(folder, monkeypatch):
    """The secrets in these files are plain words, and open nothing."""
    monkeypatch.setenv("OKSA_HOME", str(folder / "engineer"))
    keyring, address = Keyring(folder / "state"), stations.find("planer-1")
    grant = keyring.grant_for(KeyPair.from_secret(address.secret).public)
    assert (address.station_key, grant.name, grant.may_push) == (keyring.own().public, "Anna", True)
    assert BaseRevisions(address.station_key).get(Path("/recipes/pine.oksa")) == "0123456789abcdef"


def small_files(folder):
    """The format and the bytes of each kind of file that a station or an engineer's machine keeps."""
    with zipfile.ZipFile(folder / "station.zip") as archive:
        yield MANIFEST_FILE, archive.read("manifest")
        for name in (name for name in archive.namelist() if name.endswith(".revision")):
            yield REPAINT_FILE, archive.read(name)
            yield PACKED_REPAINT_FILE, archive.read(name)
    for file_format, pattern in (
        (KEY_PAIR_FILE, "state/keys/station.key"),
        (GRANT_FILE, "state/keys/*.grant"),
        (stations.ADDRESS_FILE, "engineer/stations/*.key"),
        (BASE_FILE, "engineer/bases/*"),
    ):
        yield file_format, next(folder.glob(pattern)).read_bytes()


def test_small_files_keep_their_bytes_and_refuse_an_unknown_field_by_name(folder):
    for file_format, stored in small_files(folder):
        checksum_and_body = stored.partition(b"\n")[2]
        assert file_format.encode(file_format.decode(stored)).partition(b"\n")[2] == checksum_and_body
        later = msgspec.msgpack.decode(checksum_and_body[32:]) | {"shift": 2}
        with pytest.raises(OksaError, match="has a field `shift` that is not known here"):
            file_format.decode(file_format.encode(later))


def test_the_lighting_keeps_its_reference(folder, tmp_path):
    lighting = LightingMonitor(Path(shutil.copy(folder / "state/lighting", tmp_path)), window=1)
    lighting.observe(0, "maps calibration", 75)
    assert lighting.ratios() == {0: 0.5}


def test_station_files_load(folder):
    sawmill, tiles = (load_station(folder / f"{name}.toml") for name in ("sawmill", "tiles"))
    assert (len(sawmill.cameras), sawmill.pieces.by, sawmill.plc.allow) == (2, "gate", ("192.168.0.10",))
    assert (tiles.ejector.baud, tiles.ejector.outputs[0].delay_counts) == (115_200, 5200)
