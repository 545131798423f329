import os
import shutil
import zipfile
from pathlib import Path

import pytest

from oksa_daemon.config.loading import load_station
from oksa_daemon.store.keys import KeyPair, Keyring
from oksa_daemon.store.startup import start_store
from oksa_fastpath import OksaError, Recipe
from oksa_tools.benchmarks.pushing import variant
from oksa_tools.remote import Query, StationClient
from oksa_tools.remote.stations import as_owner_of
from oksa_tools.reports.backup import back_up
from oksa_tools.reports.restore import restore
from tests.waiting import eventually

STATION = """\
# the line's own recipe: "../recipes/pine.oksa"
recipe = '../recipes/pine.oksa'  # keep this comment
other_recipes = {2 = "./kinds/spruce.oksa"}
[[camera]]
source = "generated"
"""


@pytest.fixture
def archive(tmp_path, recipe):
    for name, saved in ("old/recipes/pine.oksa", recipe), ("old/etc/kinds/spruce.oksa", variant(recipe, 1)):
        Path(name).parent.mkdir(parents=True)
        saved.save(name)
    (file := Path("old/etc/line.toml")).write_text(STATION)
    start_store(file.parent / "state", {1: recipe})
    Keyring(file.parent / "state").create()
    back_up(file, tmp_path / "line.zip")
    shutil.rmtree("old")
    return tmp_path / "line.zip"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_spare_box_takes_over_with_the_pushes_keys_and_records(oksa, new_station, recipe, tmp_path):
    with new_station(tmp_path / "old") as station, station.plc() as plc:
        code = Keyring(station.state).invite("Anna", True, station.control_port).code
        anna = StationClient(StationClient.pair("127.0.0.1", code)[0])
        pushed = anna.push(variant(recipe, 1)).revision
        plc.sort(77)
        eventually(lambda: anna.pieces(Query(with_images=True)))
        oksa("backup", station.file, "-o", "line.zip", "--images")
        with pytest.raises(OksaError, match="another station is running here"):
            restore(Path("line.zip"), Path("spare"), station.state, replace=True)
    assert not Path("line.zip").stat().st_mode & 0o077
    shutil.rmtree("old/state")
    oksa("restore", "line.zip", "spare", "--state", "spare-state")
    station.file = tmp_path / "spare/station.toml"
    with anna, station, station.plc() as plc:
        result = plc.sort(78)
        assert result["revision"] == int(pushed[:8], 16) and result["boot_count"] > 1000
        assert [change.who for change in anna.history()] == ["Anna", "config"]
        eventually(lambda: [record.plc_id for record in anna.pieces()] == [78, 77])
        assert anna.image(1) is not None
    assert not Path("old/state").exists()


@pytest.mark.parametrize("state", [None, Path("elsewhere")])
def test_files_from_outside_the_folder_come_into_it(archive, recipe, state):
    file, state_folder = restore(archive, Path("spare"), state)
    station = load_station(file)
    assert station.state == state_folder == (state or Path("spare/state")).absolute()
    assert [Recipe.load(path).revision for path in station.recipes.values()] == [
        recipe.revision,
        variant(recipe, 1).revision,
    ]
    assert all(path.is_relative_to(file.parent) for path in station.recipes.values())
    assert file.read_text().endswith(STATION.replace("'../recipes/pine.oksa'", '"1-pine.oksa"'))
    assert not Keyring(state_folder).folder.stat().st_mode & 0o077


def test_nothing_is_overwritten(archive):
    restore(archive, Path("spare"))
    Path("spare/line.toml").write_text("# mine")
    Path("spare/state/notes").write_text("mine too")
    before = contents("spare")
    with pytest.raises(OksaError, match="exists already"):
        restore(archive, Path("spare"))
    assert contents("spare") == before
    restore(archive, Path("spare"), replace=True)
    assert set(before.values()) <= set(contents("spare").values())
    for other in "spare/1-pine.oksa", shutil.make_archive("photos", "zip", "spare/kinds"):
        with pytest.raises(OksaError, match="is not a backup"):
            back_up(Path("spare/line.toml"), Path(other))
    back_up(Path("spare/line.toml"), archive)


def test_a_damaged_archive_changes_nothing(archive):
    whole = archive.read_bytes()
    with zipfile.ZipFile(archive) as opened:
        recipe = next(member for member in opened.infolist() if member.filename.endswith(".oksa"))
    checksum = whole.rindex(recipe.filename.encode()) - 30  # in the directory, where the packed size follows it
    zeroed = [whole[:place] + bytes(8) + whole[place + 8 :] for place in (recipe.header_offset + 1000, checksum)]
    for data in whole[:-50], *zeroed, b"":
        archive.write_bytes(data)
        with pytest.raises(OksaError, match="not an Oksa backup, or damaged"):
            restore(archive, Path("spare"))
        assert contents("spare") == {}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_what_root_writes_belongs_to_the_stations_user():
    Path("state").mkdir()
    Path().chmod(0o755)
    os.chown("state", 4321, 4321)
    with as_owner_of(Path("state")):
        Keyring(Path("state")).invite("Anna", True, 1)
    assert {path.stat().st_uid for path in Path("state").rglob("*")} == {4321}
    assert os.geteuid() == 0


@pytest.mark.parametrize("by_the_first_release", [False, True])
def test_a_restore_lets_no_revoked_key_in_again_and_lists_the_others(archive, oksa, by_the_first_release):
    file, state = restore(archive, Path("box"))
    keyring = Keyring(state)
    keys = {name: KeyPair.new().public for name in ("Anna", "Ben")}
    for name, key in keys.items():
        keyring.pair(KeyPair.from_secret(keyring.invite(name, True, 1).secret).public, key)
    back_up(file, archive)
    keyring.revoke("Ben")
    if by_the_first_release:
        for mark in keyring.folder.glob("*.revoked"):
            mark.unlink()
    for _ in range(2):
        said = oksa("restore", archive, "box", "--replace").stdout
        assert keyring.grants().keys() == {keys["Anna"]}
        assert "Anna" in said and "Ben" not in said
        for aside in state.glob(".before-restore-*"):
            shutil.rmtree(aside)


def test_a_spare_box_with_an_older_backup_lets_in_those_who_paired_later(archive):
    file, state = restore(archive, Path("box"))
    back_up(file, archive)
    restore(archive, Path("spare"))
    Keyring(state).invite("Anna", True, 1)
    back_up(file, archive)
    _, spare = restore(archive, Path("spare"), replace=True)
    assert [grant.name for grant in Keyring(spare).grants().values()] == ["Anna"]
