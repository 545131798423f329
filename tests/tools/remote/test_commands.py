import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from oksa_daemon.boards import generate_board
from oksa_fastpath import Recipe
from oksa_fastpath.images import list_images, read_image
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE
from oksa_tools.benchmarks.pushing import variant
from oksa_tools.remote import Query, stations
from tests.waiting import eventually

RULES = """
[[grade]]
name = "all"
accept = true
limit = [{measure = "count", max = 999}]

[[grade]]
name = "out"
accept = false
"""


def pair(oksa, station, name, *options):
    invitation = oksa("keys", "invite", station.file, name, *options).stdout
    command = shlex.split(next(line for line in invitation.splitlines() if "oksa keys pair" in line))[1:]
    assert f"as {name}" in oksa(*command).stdout
    return command


def refusal(oksa, *arguments):
    done = oksa(*arguments, check=False)
    assert done.returncode == 1
    return done.stderr


def test_an_engineer_pairs_pulls_paints_pushes_and_rolls_back(oksa, station, recipe, home):
    command = pair(oksa, station, "Anna")
    assert "has been used or has expired" in refusal(oksa, *command)
    assert not any(path.stat().st_mode & 0o077 for path in (home / "stations").iterdir())
    oksa("pull", "pine.oksa")
    (painted := variant(Recipe.load("pine.oksa"), 1)).save("pine.oksa")
    with station.plc() as plc:
        before = plc.sort(1)
        answer = json.loads(oksa("push", "pine.oksa", "-m", "calm\x1b[2J", "--json").stdout)
        after = [plc.sort(2) for _ in range(4)]
        assert answer["revision"] == painted.revision
        assert {(result["revision"], result["defect_count"]) for result in after} == {
            (int(painted.revision[:8], 16), 0)
        }
        assert f"{recipe.revision} judges from piece {answer['first_piece'] + 4} on" in oksa("rollback").stdout
        assert plc.sort(3)["revision"] == before["revision"]
    _, undone, pushed, *_ = oksa("history").stdout.splitlines()
    assert undone.split()[2:4] == ["Anna", "rollback"]
    assert painted.revision in pushed and pushed.endswith("calm [2J")
    variant(recipe, 2).save("pine.oksa")
    oksa("push", "pine.oksa")  # her own rollback has not made her copy stale
    assert "Anna" in oksa("keys", "list", station.file).stdout
    oksa("keys", "revoke", station.file, "anna")
    assert "has revoked it" in refusal(oksa, "status")
    oksa("keys", "forget", "planer")
    assert "oksa keys invite" in refusal(oksa, "status")


def test_a_stale_copy_is_refused_by_default_and_pull_keeps_its_work(oksa, station, client, recipe, monkeypatch):
    monkeypatch.setenv("OKSA_STATION", str(station.file))
    oksa("pull", "mine.oksa")
    (mine := variant(recipe, 1)).save("mine.oksa")
    theirs = client.push(variant(recipe, 2), force=True).revision
    assert f"is based on revision {recipe.revision}" in refusal(oksa, "push", "mine.oksa")
    kept = Path(oksa("pull", "mine.oksa").stdout.split()[-1])
    assert (Recipe.load("mine.oksa").revision, Recipe.load(kept).revision) == (theirs, mine.revision)
    assert "was not pulled from this station" in refusal(oksa, "push", kept)
    assert mine.revision in oksa("push", kept, "--based-on", theirs[:8]).stdout
    assert theirs in oksa("pull", "theirs.oksa", "--revision", theirs[:8]).stdout
    Path("notes.txt").write_text("mine")
    assert "not an Oksa recipe" in refusal(oksa, "pull", "notes.txt")


def test_rules_and_boundaries_are_pushed_alone(oksa, station, client, recipe):
    Path("rules.TOML").write_text(RULES)
    BOUNDARIES_FILE.save(variant(recipe, 1).boundaries, "calm.boundaries")
    variant(recipe, 3, new_maps=True).save("other.oksa")
    assert "(rules)" in oksa("push", "rules.TOML", "--yes", "-s", station.file).stdout
    oksa("push", "calm.boundaries", "-s", station.file, "--force")
    running = client.pull()
    assert (running.grading.grade_names, running.boundaries) == (["all", "out"], variant(recipe, 1).boundaries)
    assert "another map" in refusal(oksa, "push", "other.oksa", "--boundaries", "-s", station.file, "--force")


def test_one_call_reports_on_each_station(oksa, station, new_station, recipe, tmp_path):
    variant(recipe, 1).save("pine.oksa")
    with new_station(tmp_path / "second", "edger") as second:
        targets = "-s", "nowhere", "-s", station.file, "-s", second.file
        done = oksa("push", "pine.oksa", "--force", "--json", *targets, check=False)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1 and "no key for 'nowhere'" in lines[0]["error"]
    revision = variant(recipe, 1).revision
    assert [(line["station"], line["revision"]) for line in lines[1:]] == [("planer", revision), ("edger", revision)]


def test_status_shows_the_line_and_keeps_watching(oksa, station, recipe):
    text = oksa("status", "-s", station.file).stdout
    assert "planer, online" in text and recipe.revision in text
    assert all(str(pid) in text for pid in station.pids().values())
    command = [sys.executable, "-m", "oksa_tools", "status", "--watch", "--json", "-s", station.file]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as watch:
        try:
            pieces = json.loads(watch.stdout.readline())["line"]["pieces"]
            with station.plc() as plc:
                plc.sort(1)
            eventually(lambda: json.loads(watch.stdout.readline())["line"]["pieces"] == pieces + 1)
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 0


@pytest.mark.parametrize("command", [["status"], ["push", "pine.oksa"]])
def test_push_and_status_import_no_heavy_library(oksa, client, recipe, command):
    recipe.save("pine.oksa")
    stations.remember(client.address)
    imports = oksa(*command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "zmq" in packages and not packages & {"numba", "sklearn", "numpy"}


def test_a_watched_station_gives_its_hits_and_the_very_pixels_of_its_latest_pieces(oksa, station, client, recipe):
    client.hits()
    with station.plc() as plc:
        for plc_id in 501, 502:
            plc.sort(plc_id)
            eventually(lambda: client.pieces(Query(plc_id=plc_id, with_images=True)))  # noqa: B023
    oksa("pull", "--images", "recent", "-n", 2, "-s", station.file)
    for record, path in zip(client.pieces(Query(count=2))[::-1], list_images("recent"), strict=True):
        board = generate_board((record.piece - 1) % 4, length=480).pixels
        assert (read_image(path) == board).all() and (client.image(record.id) == board).all()
    hits = client.hits()
    assert (hits.detection_map, len(hits.detection)) == (recipe.detection.hash, recipe.detection.nodes)
    assert sum(hits.detection) > 100 * hits.pieces


def test_the_plc_selects_a_recipe_and_the_history_says_so(oksa, new_station, recipe, tmp_path):
    (other := variant(recipe, 1)).save("other.oksa")
    with new_station(tmp_path / "two", other_recipes={2: tmp_path / "other.oksa"}) as station, station.plc() as plc:
        assert (plc.select_recipe(3), plc.select_recipe(2)) == (False, True)
        change = json.loads(oksa("history", "--json", "-n", 1, "-s", station.file).stdout)
    assert (change["who"], change["number"], change["revision"]) == ("PLC", 2, other.revision)
