"""The studio, a real station and a PLC."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from oksa_daemon.api.feedback_calls import (
    DECISION_STATUS,
    DISAGREEMENT,
    FEEDBACK,
    LEARN,
    REVIEW,
    Feedback,
    ReviewRequest,
)
from oksa_daemon.api.protocol import Nothing
from oksa_daemon.records.record import Query
from oksa_fastpath import Recipe
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.server import serving
from tests.daemon.parts import edits
from tests.fastpath.grading.pieces import grading
from tests.waiting import eventually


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
    (tmp_path / "unlabelled/broken.jpg").write_bytes(b"not a picture")
    with studio_command("unlabelled") as address:
        painter = visit(address)
        expect(painter.page.get_by_text("25 images here")).to_be_visible()
        for direction in "across", "along":
            painter.page.get_by_label(f"mm per pixel {direction}").fill("0.3")
        painter.page.get_by_text("More options").click()
        painter.page.get_by_label("Features").select_option("context")
        painter.button("Train").click()
        painter.await_toast("Saved")
        painter.settle()
    expect(painter.page.get_by_text("The studio has ended")).to_be_visible()
    painter.page.close()
    with studio_command("unlabelled") as address:
        painter = visit(address)
        painter.page.get_by_role("button", name="unlabelled.oksa Of these images").click()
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
        expect(painter.page.locator("#result")).to_contain_text("· 0 defects")
        assert "1 of 1 recent piece would change grade" in push(painter)
        painter.await_toast("from its piece 2")
        pushed = plc.sort(2)
        assert (pushed.grade_number, pushed.accept) == (1, True)
        assert pushed["revision"] == int(Recipe.load("unlabelled.oksa").revision[:8], 16) != before["revision"]

        painter.page.locator(".station").click()
        painter.page.get_by_role("button", name="Roll back the last change").click()
        expect(painter.page.locator("dialog[open]")).to_contain_text("This undoes the push by local")
        painter.button("Roll back").click()
        painter.await_toast("from its piece 3")
        after = plc.sort(3)
        assert (after.grade_number, after["revision"]) == (before.grade_number, before["revision"])


@contextmanager
def studio_on_station(tmp_path, recipe_file, visit, **camera):
    """A station, and a studio that has no file: it paints the station's recipe."""
    camera = {"source": "generated", "length": 480} | camera
    with (
        RunningStation(tmp_path / "station", recipe_file, camera) as station,
        StationClient(station.file) as client,
        serving(open_workbench(None, None, str(station.file))) as address,
    ):
        painter = visit(address).settle()
        expect(painter.page.locator(".station")).to_contain_text("runs this painting")
        yield station, client, painter


@pytest.fixture
def line(tmp_path, recipe_file, visit):
    with studio_on_station(tmp_path, recipe_file, visit) as running:
        yield running


def test_a_piece_that_is_picked_before_its_image_is_stored_shows_once_it_is(line):
    station, _, painter = line
    painter.page.route("**/boards/result?*", lambda route: route.fulfill(status=400, body="no image yet"), times=1)
    with station.plc() as plc:
        plc.sort(1)
    painter.tab("Line")
    painter.page.locator(".piece").click()
    expect(painter.page.locator("#board")).to_have_attribute("data-key", "piece/1/0")


def test_the_learned_decision_is_let_to_sort_once_it_agrees_and_is_taken_back(tmp_path, recipe, visit):
    recipe.replace(grading=grading({"measure": "count", "max": 99, "hard": False})).save(lenient := tmp_path / "r.oksa")
    camera = {"seed": 30, "boards": 2}  # a clear board and one with many defects, in turn
    with studio_on_station(tmp_path, lenient, visit, **camera) as (station, client, painter), station.plc() as plc:

        def accepted(*numbers):
            return [result.accept for result in plc.sort_all(numbers)]

        def reject_every_other(numbers):
            assert all(accepted(*numbers))
            eventually(lambda: [each.plc_id for each in client.pieces(Query(count=1))] == [numbers[-1]])
            for number in numbers:
                client.call(FEEDBACK, Feedback(plc_id=number, accept=number % 2 == 1, operator="anna"))
            client.call(LEARN, Nothing())

        def switch(button, mode):
            painter.button(button).click()
            painter.button("Switch").click()
            expect(painter.page.locator(".standing .tag")).to_have_text(mode)

        reject_every_other(range(1, 11))
        painter.tab("Operators")
        expect(painter.page.locator(".standing")).to_contain_text("it needs 50 verdicts")
        expect(painter.button("Let it sort")).to_be_disabled()
        reject_every_other(range(11, 81))
        assert client.call(DECISION_STATUS, Nothing()).agreement.objection is None
        painter.button("Refresh").click()
        switch("Let it sort", "Sorting")
        assert accepted(81, 82) == [True, False]

        painter.press("2")
        painter.drag((0, 0), (11, 0))
        push(painter)
        painter.await_toast("from its piece 83")
        expect(painter.page.locator("dialog[open]")).to_have_count(0)
        assert client.pull().grading.decision.sorts
        painter.tab("Line")
        eventually(lambda: client.pieces(Query(plc_id=82, with_images=True)))
        painter.page.locator(".piece", has_text="#82").click()
        expect(painter.page.locator("#result")).to_contain_text("rejected by the learned decision")
        painter.tab("Operators")
        switch("Back to shadow", "In shadow")
        assert accepted(83, 84) == [True, True]


def test_a_colleague_s_change_is_taken_in_or_replaced_on_purpose_and_a_lost_station_shows(line, recipe):
    station, client, painter = line
    dialog, badge = painter.page.locator("dialog[open]"), painter.page.locator(".station")
    theirs = edits.retitled(edits.painted(recipe, 50), "theirs")
    client.push(theirs)
    expect(badge).to_contain_text("Changed")
    painter.press("2")
    painter.drag((0, 0), (11, 0))
    painter.button("Push").click()
    expect(painter.page.get_by_role("alert")).to_contain_text("did not start from the push by local")
    painter.button("Take in their change").click()
    painter.await_toast("Took in the station's changes: 1 detection node, rules")
    push(painter)
    expect(badge).to_contain_text("runs this painting")
    merged = client.pull()
    assert merged.boundaries.detection == bytes([1] * 12) + theirs.boundaries.detection[12:]
    assert merged.grading.rules.title == "theirs"

    client.push(edits.painted(merged, 60), based_on=merged.revision)
    painter.drag((0, 1))
    painter.button("Push").click()
    painter.button("Replace it").click()
    expect(dialog).to_contain_text("This replaces the push by local")
    client.push(grading().rules, force=True)
    painter.button("Push").click()
    expect(dialog).to_contain_text("Someone has changed the station in the meantime")
    painter.button("Replace it").click()
    expect(dialog).to_contain_text("Grade 1 would be A, not good")
    painter.button("Push").click()
    assert client.pull().grading.grade_names == ["good", "bad"]
    painter.page.get_by_label("That is meant").check()
    painter.button("Push").click()
    expect(badge).to_contain_text("runs this painting")
    assert client.pull().boundaries.detection[13:] == merged.boundaries.detection[13:]

    painter.tab("Line")
    station.stop()
    expect(badge).to_contain_text("no answer")
    expect(painter.page.locator("#drawer-body")).to_contain_text("does not answer")


def test_history_pages_a_rollback_undoes_what_it_showed_and_an_error_is_reset(line, recipe):
    station, client, painter = line
    dialog = painter.page.locator("dialog[open]")
    for node in range(31):
        pushed = client.push(edits.painted(recipe, node), force=True, note=f"push {node}")
    with station.plc() as plc:
        assert not plc.select_recipe(9)
        plc.sort(1)
    painter.page.locator(".station").click()
    expect(dialog).to_contain_text("Error 9")
    painter.button("Reset").click()
    expect(dialog).not_to_contain_text("Error 9")
    painter.button("Show earlier changes").click()
    expect(dialog).to_contain_text("config: recipe file")

    painter.button("Roll back the last change").click()
    expect(dialog).to_contain_text("push 30")
    client.push(edits.retitled(recipe, "theirs").grading.rules, note="never shown")
    painter.button("Roll back").click()
    expect(dialog).to_contain_text("never shown")
    assert client.pull().grading.rules.title == "theirs"
    client.call(FEEDBACK, Feedback(plc_id=1, accept=False))
    eventually(lambda: client.status().active.who == "feedback")
    painter.button("Roll back").click()
    expect(dialog).to_have_count(0)
    running = client.pull()
    assert (
        running.grading.decision
        and running.replace(grading=running.grading.with_decision(None)).revision == pushed.revision
    )


def test_two_operators_review_the_least_certain_piece_and_their_dispute_shows(line):
    station, client, painter = line
    with station.plc() as plc:
        for number in range(1, 7):  # one by one, as a station that falls behind skips images
            plc.sort(number)
            eventually(lambda number=number: len(client.call(REVIEW, ReviewRequest(with_images=True))) == number)
    doubts = client.call(REVIEW, ReviewRequest(with_images=True))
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

    def verdicts():
        return sum(each.verdicts for each in client.call(DISAGREEMENT, Nothing()).operators)

    # A double click, an arrow key, and a click while the next piece is slow to come give one verdict between them.
    painter.tab("Review")
    first.click()
    expect(painter.button("Reject")).to_be_enabled()
    painter.page.get_by_label("Grade", exact=True).press("ArrowDown")
    held = []
    painter.page.route("**/boards/result?*", lambda route: held.append(route), times=1)
    painter.button("Reject").dblclick()
    expect(painter.page.locator("#result")).to_contain_text("Loading")
    expect(painter.page.locator(".piece")).to_have_count(4)
    expect(painter.button("Reject")).to_be_disabled()
    assert verdicts() == 3
    held[0].continue_()
    painter.button("Withdraw").click()
    expect(painter.page.locator(".piece")).to_have_count(5)
    assert verdicts() == 2
