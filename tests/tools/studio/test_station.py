"""The studio, a real station and a PLC."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from oksa_daemon.control.protocol import Nothing
from oksa_daemon.feedback.calls import DISAGREEMENT, REVIEW, Review
from oksa_fastpath import Recipe
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.painting import Painting
from oksa_tools.studio.server import serving


@contextmanager
def studio_command(*arguments):
    command = [sys.executable, "-m", "oksa_tools", "studio", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


def push(painter):
    painter.button("Push").click()
    expect(painter.button("Push")).to_be_enabled()
    headline = painter.page.locator("dialog[open]").inner_text()
    painter.button("Push").click()
    return headline


def test_train_without_labels_paint_push_and_roll_back(visit, boards_folder, tmp_path):
    shutil.copytree(boards_folder / "images", tmp_path / "unlabelled")
    with studio_command("unlabelled") as address:
        painter = visit(address)
        expect(painter.page.get_by_text("24 images here")).to_be_visible()
        for direction in "across", "along":
            painter.page.get_by_label(f"mm per pixel {direction}").fill("0.3")
        painter.button("Train").click()
        painter.settle().page.close()
    trained = Recipe.load(shutil.copy("unlabelled.oksa", tmp_path / "station.oksa"))

    camera = {"source": "generated", "seed": 1, "boards": 1}
    with (
        RunningStation(tmp_path / "station", tmp_path / "station.oksa", camera) as station,
        station.plc() as plc,
        studio_command("unlabelled.oksa", "--station", station.file) as address,
    ):
        painter = visit(address).settle()
        expect(painter.page.locator(".station")).to_contain_text("runs this painting")
        before = plc.sort(1)
        assert before.grade_number > 1 and before["revision"] == int(trained.revision[:8], 16)
        painter.page.get_by_label("View").select_option("live")
        expect(painter.page.locator(".ramp")).to_be_visible()
        painter.tab("Line")
        painter.page.locator(".piece").click()
        expect(painter.page.locator("#board")).to_have_attribute("data-key", "piece/1/0")

        painter.press("1")
        painter.lasso_all()
        expect(painter.page.locator("#verdict")).to_contain_text("0 defects")
        assert "1 of 1 recent piece would change grade" in push(painter)
        expect(painter.toast("from its piece 2")).to_be_visible()
        pushed = plc.sort(2)
        assert (pushed.grade_number, pushed.accept) == (1, True)
        assert pushed["revision"] == int(Recipe.load("unlabelled.oksa").revision[:8], 16) != before["revision"]

        painter.page.locator(".station").click()
        painter.page.get_by_role("button", name="Roll back the last change").click()
        expect(painter.toast("from its piece 3")).to_be_visible()
        after = plc.sort(3)
        assert (after.grade_number, after["revision"]) == (before.grade_number, before["revision"])


@pytest.fixture
def line(tmp_path, recipe_file, visit):
    """A station, and a studio that has no file: it paints the station's recipe."""
    camera = {"source": "generated", "length": 480}
    with (
        RunningStation(tmp_path / "station", recipe_file, camera) as station,
        StationClient(station.file) as client,
        serving(open_workbench(None, None, str(station.file))) as address,
    ):
        painter = visit(address).settle()
        expect(painter.page.locator(".station")).to_contain_text("runs this painting")
        yield station, client, painter


def test_a_colleague_s_push_is_replaced_only_on_purpose_and_a_lost_station_shows(line, recipe):
    station, client, painter = line
    theirs = client.push(Painting.of(recipe).with_boundaries(detection=bytes(recipe.detection.nodes)).recipe)
    painter.press("2")
    painter.drag((0, 0), (11, 0))
    push(painter)
    expect(painter.page.get_by_role("alert")).to_contain_text("did not start from")
    assert client.status().active.revision == theirs.revision
    painter.button("Replace it").click()
    expect(painter.page.locator(".station")).to_contain_text("runs this painting")
    assert client.pull().boundaries.detection[:12] == bytes([1] * 12)
    station.stop()
    expect(painter.page.locator(".station")).to_contain_text("no answer")


def test_two_operators_review_the_least_certain_piece_and_their_dispute_shows(line):
    station, client, painter = line
    with station.plc() as plc:
        list(plc.sort_all(range(1, 7)))
    while len(doubts := client.call(REVIEW, Review(with_images=True))) < 6:
        painter.page.wait_for_timeout(50)
    piece = min(doubts, key=lambda doubt: doubt.certainty).record.plc_id
    painter.tab("Review")
    first = painter.page.locator(".piece").first
    expect(first).to_contain_text(f"#{piece}")
    first.click()
    for operator, verdict in ("early shift", "Accept"), ("late shift", "Reject"):
        painter.page.get_by_placeholder("Your name").fill(operator)
        painter.page.get_by_placeholder("Your name").blur()
        painter.page.locator(".piece", has_text=f"#{piece}").click()
        painter.button(verdict).click()
        expect(painter.page.locator(".piece")).to_have_count(5)
    (dispute,) = client.call(DISAGREEMENT, Nothing()).disputes
    assert {(each.operator, each.accept, each.plc_id) for each in dispute} == {
        ("early shift", True, piece),
        ("late shift", False, piece),
    }
    painter.tab("Operators")
    expect(painter.page.get_by_role("row", name="early shift and late shift")).to_contain_text("1 of 1")
    painter.button(f"#{piece}").click()
    expect(painter.page.locator("#board-bar")).to_contain_text(f"Piece {piece}")
