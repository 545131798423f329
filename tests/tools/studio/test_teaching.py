"""Teach: its routes together with Undo, drafts, classes and retraining, and its page in real Chromium."""

import re
import shutil
import threading

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from oksa_daemon.records.record import Query
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import load_dataset
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from oksa_tools.studio import learning
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.server import serving
from tests.daemon.parts import edits
from tests.tools.studio.test_routes import edit, finish
from tests.tools.studio.test_station import push
from tests.tools.teaching.scenes import classes_at, crayoned, first_label, unnamed
from tests.waiting import eventually


def thing(workbench, was, name):
    samples = workbench.images.dataset.samples
    sample, label = first_label(samples, was)
    return {"board": f"{workbench.images.prefix}{samples.index(sample)}", "bbox": label.bbox, "name": name}


def teach(api, *things):
    return api.post("teach/show", json={"things": things, "newClass": True}).raise_for_status().json()


def example_names(workbench):
    examples = workbench.painting.recipe.examples
    return [each.label.class_name for each in examples.shown] if examples else []


def found_at(workbench, shown):
    return classes_at(workbench.painting.recipe, workbench.board(shown["board"]).pixels, shown["bbox"])


def test_examples_outlast_undo_a_rename_retraining_and_a_restart(api, workbench, path, boards_folder):
    pin, passed = thing(workbench, "live_knot", "pin"), thing(workbench, "resin", SOUND)
    teach(api, pin, passed)
    edit(api, type="undo")
    assert example_names(workbench) == [] and "pin" not in workbench.painting.recipe.boundaries.class_names
    edit(api, type="redo")
    edit(api, type="set class", old="pin", name="pin knot", colour="#123456")
    assert "1 of the examples" in api.post("edit", json={"edit": {"type": "remove class", "name": "pin knot"}}).text
    api.post("retrain", json={"map": "detection"}).raise_for_status()
    finish(api)
    assert (found_at(workbench, pin), found_at(workbench, passed)) == (["pin knot"], [])
    revision = workbench.painting.recipe.revision
    workbench.close()
    again = open_workbench(path, boards_folder, None)
    again.close()
    assert again.painting.recipe.revision == revision and example_names(again) == ["pin knot", SOUND]


def test_what_else_changed_is_what_a_fresh_inspector_finds(tmp_path, recipe, boards_folder):
    unnamed(recipe).save(tmp_path / "bare.oksa")
    workbench = open_workbench(tmp_path / "bare.oksa", boards_folder, None)
    with serving(workbench) as address, httpx.Client(base_url=f"{address}api/", timeout=300, trust_env=False) as api:
        finish(api)
        for name in "resin", "dead_knot":  # The second is repainted onto the inspections of the first.
            version = teach(api, thing(workbench, name, name))["version"]
            effects = api.get("teach/effects", params={"version": version}).json()
            inspector = Inspector(workbench.painting.recipe)
            defects = [
                each for own in workbench.images.dataset.samples for each in inspector.inspect(own.read()).defects
            ]
            assert effects["kinds"] == [["defect", name, sum(each.class_name == name for each in defects) - 1]]
        assert api.get("teach/effects", params={"version": version - 1}).json() is None


def test_a_refused_example_changes_nothing(api, workbench, recipe):
    good = thing(workbench, "crack", SOUND)
    for change, cause in (
        ({"name": "gone"}, "no class 'gone'"),
        ({"bbox": (900, 0, 5, 5)}, "does not lie on the image"),
        ({"board": "image/other/0"}, "not in the open folder"),
        ({"polygons": [[]]}, "polygons"),
    ):
        assert cause in api.post("teach/show", json={"things": [good, good | change]}).text
    assert "no such example" in api.post("teach/forget", json={"keys": ["gone"]}).text
    assert "no examples" in api.post("examples/export", json={"path": "out"}).text
    assert workbench.painting.recipe.revision == recipe.revision and not workbench.timeline.past


def test_a_stopped_learn_leaves_the_recipe_and_nothing_is_shown_meanwhile(api, workbench, monkeypatch):
    teach(api, shown := thing(workbench, "crack", SOUND))
    revision, stopped, real = workbench.painting.recipe.revision, threading.Event(), learning.run_training
    monkeypatch.setattr(learning, "run_training", lambda *arguments: stopped.wait(300) and real(*arguments))
    api.post("learn", json={}).raise_for_status()
    assert "wait until" in api.post("teach/show", json={"things": [shown]}).text
    api.post("stop", json={})
    stopped.set()
    assert finish(api) == [] and workbench.painting.recipe.revision == revision


def test_learn_trains_the_networks_on_with_no_folder_open(learned_file, boards_folder, tmp_path):
    Recipe.load(learned_file).replace(trained_on="").save(tmp_path / "learned.oksa")
    workbench = open_workbench(tmp_path / "learned.oksa", boards_folder, None)
    with serving(workbench) as address, httpx.Client(base_url=f"{address}api/", timeout=300, trust_env=False) as api:
        teach(api, pin := thing(workbench, "live_knot", "pin"))
        pixels = workbench.board(pin["board"]).pixels
        workbench.save(workbench.path)
    workbench = open_workbench(tmp_path / "learned.oksa", None, None)
    with serving(workbench) as address, httpx.Client(base_url=f"{address}api/", timeout=300, trust_env=False) as api:
        api.post("learn", json={"effort": 0.03}).raise_for_status()
        workbench.job.wait()
        assert api.get("learn/comparison").json()["waiting"] == [0, 0]
        (listed,) = api.post("examples", json={}).json()["items"]
        window = dict(zip(["left", "top", "width", "height"], listed["window"], strict=True))
        assert api.get("boards/crop", params={"key": listed["board"], **window}).headers["content-type"] == "image/jpeg"
    learned = workbench.painting.recipe
    assert (
        listed["learned"] and "pin" in learned.features.classes and classes_at(learned, pixels, pin["bbox"]) == ["pin"]
    )


def test_from_no_labels_by_clicks_look_alikes_and_answers_to_learn(visit, recipe, boards_folder, tmp_path):
    unnamed(recipe).save(tmp_path / "bare.oksa")
    workbench = open_workbench(tmp_path / "bare.oksa", boards_folder, None, use_labels=False)
    samples, name = load_dataset(boards_folder).samples, "<img src=x> resin"
    sample, label = first_label(samples, "resin")
    with serving(workbench) as address:
        teacher = visit(address, "teach")
        page, outcome = teacher.page, teacher.page.locator(".taught")
        page.get_by_label("Image number").fill(str(samples.index(sample) + 1))
        page.keyboard.press("Enter")
        expect(page.locator("#board")).to_have_attribute(
            "data-key", f"{workbench.images.prefix}{samples.index(sample)}"
        )
        page.mouse.click(*teacher.on_board(label.bbox))
        x, y, width, height = teacher.outline()["bbox"]
        page.mouse.move(*teacher.on_board((x + width, y, 0, height)))
        page.mouse.down()
        page.mouse.move(*teacher.on_board((x + width + 12, y, 0, height)))
        page.mouse.up()
        eventually(lambda: teacher.outline()["bbox"] == [x, y, width + 12, height])
        page.keyboard.press("n")
        page.keyboard.type(f"{name}\n")
        expect(outcome).to_contain_text(re.compile(f"It acts now.*defect → {name}"))
        assert workbench.painting.recipe.examples.shown[0].label.bbox == (x, y, width + 12, height)

        page.keyboard.press("l")
        tiles = page.locator(".alike .tile")
        for index in 0, 1:
            tiles.nth(index).locator(".crop").click()
        tiles.nth(14).get_by_label("It is not").click()
        tiles.nth(15).hover()
        page.keyboard.press("1")
        page.keyboard.press("Enter")
        expect(outcome).to_contain_text("3 examples added")
        assert example_names(workbench) == [name, name, name, SOUND] and not page.locator("img[src=x]").count()

        page.keyboard.press("a")
        question = teacher.outline()
        page.keyboard.press("1")
        eventually(lambda: teacher.outline() != question)
        page.keyboard.press("Control+z")
        eventually(lambda: teacher.outline() == question)
        page.keyboard.press("s")
        eventually(lambda: teacher.outline() != question)
        page.keyboard.press("c")
        expect(page.get_by_label("All defects are marked")).to_be_checked()
        page.keyboard.press("Control+z")
        expect(page.locator(".example")).to_have_count(4)
        page.get_by_label("Remove the example").first.click()
        expect(page.locator(".example")).to_have_count(3)
        teacher.button("Export").click()
        page.get_by_label("A new folder").press("Enter")
        teacher.await_toast("pictures and their labels")
        assert load_dataset(tmp_path / "oksa-exports/bare-examples").classes == ["defect", name]

        taught = workbench.painting.recipe
        expect(page.locator("dialog[open]")).to_have_count(0)
        teacher.button("Learn").click()
        page.get_by_label("Keep the context features").check()
        teacher.button("Learn").click()
        expect(page.get_by_role("row", name="Examples that act")).to_contain_text("3 of 3")
        learned = workbench.painting.recipe
        assert learned.boundaries.class_names.index(name) in learned.boundaries.recognition
        teacher.button("Undo the learning").click()
        eventually(lambda: workbench.painting.recipe is taught)
        expect(page.locator("dialog[open]")).to_have_count(0)

        page.keyboard.press("x")
        teacher.press("m")
        teacher.drag(divmod(taught.examples.shown[0].node, 8)[::-1], button="right")
        expect(page.locator("#map-note")).to_contain_text(f"{name} example")
        teacher.tab("Samples")
        expect(page.locator(".summary")).to_contain_text("Node")
        expect(page.locator(".example").first).to_contain_text(name)


def test_one_click_mends_from_each_gallery_and_from_the_board(visit, recipe, boards_folder, tmp_path):
    shutil.copytree(boards_folder, folder := tmp_path / "boards")
    labels = (folder / "labels.json").read_text()
    (folder / "labels.json").write_text(labels.replace('"resin"', '"sound"'))  # so each that is found is a false alarm
    numbers = {name: number for number, name in enumerate(recipe.boundaries.class_names)}
    spoiled = bytes.maketrans(bytes([numbers["crack"], numbers["dead_knot"]]), bytes([0, numbers["live_knot"]]))
    edits.with_boundaries(recipe, recognition=recipe.boundaries.recognition.translate(spoiled)).save("spoiled.oksa")
    with serving(workbench := open_workbench(tmp_path / "spoiled.oksa", folder, None)) as address:
        teacher = visit(address, "teach")

        def count(kind):
            eventually(lambda: teacher.read("store.score?.version") == workbench.version)
            return teacher.read(f"store.score.{kind}.count")

        for tab, kind in ("Escapes", "escapes"), ("False alarms", "falseAlarms"), ("Wrong class", "wrongClass"):
            before, examples = count(kind), len(example_names(workbench))
            teacher.tab(tab)
            teacher.page.locator("#drawer .mend").first.click()
            eventually(lambda examples=examples: len(example_names(workbench)) > examples)
            assert count(kind) < before
        teacher.page.keyboard.press("Control+z")
        eventually(lambda: count("wrongClass") == before)
        teacher.page.locator("#drawer .crop").first.click()
        assert teacher.outline()["guess"] == "dead_knot"
        pins = teacher.page.locator(".pins button[title*=dead_knot]")
        wrong = pins.count()
        pins.first.click()
        eventually(lambda: pins.count() < wrong)
        assert list(dict.fromkeys(example_names(workbench))) == ["crack", SOUND, "dead_knot"]


def test_a_new_defect_on_the_line_is_shown_found_again_pushed_and_pulled(visit, recipe_file, tmp_path, oksa):
    (tmp_path / "marked").mkdir()
    boxes = []
    for number in range(3):
        pixels, box = crayoned(10 + number, 200 + 80 * number, 100 + 90 * number)
        Image.fromarray(pixels).save(tmp_path / f"marked/{number}.png", compress_level=1)
        boxes.append(box)
    camera = {"source": "replay", "folder": tmp_path / "marked"}
    with (
        RunningStation(tmp_path / "station", recipe_file, camera, records={"keep_free_gb": 0}) as station,
        StationClient(station.file) as client,
        station.plc() as plc,
    ):

        def sort(*numbers):
            found = set()
            for number in numbers:
                plc.sort(number)
                (record,) = eventually(lambda number=number: client.pieces(Query(plc_id=number, with_images=True)))
                found |= {each.class_name for each in record.result.defects}
            return found

        assert UNKNOWN in sort(1, 2, 3)
        with serving(open_workbench(None, None, str(station.file))) as address:
            teacher = visit(address, "teach")
            page = teacher.page
            teacher.tab("Line")
            page.locator(".piece", has_text="#1").click()
            expect(page.locator("#board")).to_have_attribute("data-key", "piece/1/0")
            page.mouse.click(*teacher.on_board(boxes[0]))
            teacher.outline()
            page.keyboard.press("n")
            page.keyboard.type("crayon\n")
            page.locator(".taught").get_by_label("More like this").click()
            expect(page.locator("#teach-note")).to_contain_text("3 of them the line's")
            page.locator(".alike .tile").first.get_by_label("See it on its board").click()
            expect(page.locator("#board")).to_have_attribute("data-key", re.compile("piece/[23]/0"))
            for index in 0, 1:
                page.locator(".alike .crop").nth(index).click()
            teacher.button("Teach 2").click()
            expect(page.locator(".taught")).to_contain_text("They all act now")
            assert "examples" in push(teacher)
            teacher.await_toast("from its piece 4")
            assert sort(4, 5, 6) == {"crayon"}
        said = oksa("pull", "pulled.oksa", "--images", "pulled", "-n", 2, "-s", station.file).stdout
        assert {each.label.class_name for each in Recipe.load("pulled.oksa").examples.shown} == {"crayon"}
        assert "findings-1.json" in said
        corrected = (tmp_path / "pulled/findings-1.json").read_text().replace("crayon", "chalk")
        (tmp_path / "pulled/findings-1.json").write_text(corrected)
        oksa("pull", "--images", "pulled", "-s", station.file)
    pulled = load_dataset(tmp_path / "pulled").samples
    assert not any(each.fully_labelled for each in pulled)
    assert [{label.class_name for label in each.labels} for each in pulled[3:]] == [{"crayon"}, {"chalk"}, {"chalk"}]
    assert UNKNOWN not in load_dataset(tmp_path / "pulled").classes


@pytest.mark.parametrize("size", [(768, 1024), (1024, 768)])
def test_a_finger_outlines_and_answers_on_a_tablet(visit, address, workbench, size):
    teacher = visit(address, "teach")
    teacher.page.set_viewport_size({"width": size[0], "height": size[1]})
    teacher.page.touchscreen.tap(*teacher.on_board(workbench.images.dataset.samples[0].labels[0].bbox))
    teacher.button("It is sound").tap()
    expect(teacher.page.locator(".taught")).to_contain_text("Shown as sound")
    assert teacher.page.evaluate(
        "[...document.querySelectorAll('.bar, header, #teach-body')].every((e) => e.scrollWidth <= e.clientWidth)"
    )
