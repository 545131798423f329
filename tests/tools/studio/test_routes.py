import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from oksa_fastpath import Inspector
from oksa_fastpath.images import read_image
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation import match, score
from oksa_tools.studio.labels import correct
from oksa_tools.studio.painting import Painting
from oksa_tools.training.options import silent
from tests.waiting import eventually


def edit(api, board=None, **details):
    return api.post("edit", json={"edit": details, "board": board}).raise_for_status().json()


def on_nodes(workbench, on, nodes, **details):
    return {"map": on, "hash": workbench.painting.map(on).hash, "nodes": list(nodes), **details}


def finish(api):
    """The notices, once the job has ended and the images are read."""
    notices = []

    def idle():
        state = edit(api, type="look")["state"]
        notices.extend(state["notices"])
        return not state["job"] and not state["data"]["reading"]

    eventually(idle, 300)
    return notices


def nodes_of(workbench, class_name):
    boundaries = workbench.painting.recipe.boundaries
    return [node for node, index in enumerate(boundaries.recognition) if boundaries.class_names[index] == class_name]


def test_after_any_strokes_the_board_shows_what_a_fresh_inspector_finds(api, workbench):
    random, pixels = np.random.default_rng(0), read_image(workbench.images.dataset.samples[0].path)
    seen = set()
    names = workbench.painting.recipe.boundaries.class_names
    for name, classes in [("detection", ["sound", "doubtful", "suspect"]), ("recognition", names)] * 6:
        nodes = random.choice(workbench.painting.map(name).nodes, 15).tolist()
        stroke = on_nodes(workbench, name, nodes, type="paint", name=classes[random.integers(len(classes))])
        board = edit(api, f"{workbench.images.prefix}0", **stroke)["board"]
        result = Inspector(workbench.painting.recipe).inspect(pixels)
        shown = sorted((each["name"], tuple(each["bbox"])) for each in board["defects"])
        assert shown == sorted((defect.class_name, defect.bbox) for defect in result.defects)
        assert (board["grade"], board["reason"]) == (result.grade, result.reason)
        seen.add(str(shown))
    assert len(seen) > 3


def test_a_new_scale_regrades_the_board(api, workbench):
    key = f"{workbench.images.prefix}0"
    assert edit(api, key, type="set scale", across=0.01, along=0.01)["board"]["accept"]
    assert not edit(api, key, type="set scale", across=9, along=9)["board"]["accept"]


def test_rates_equal_the_evaluation_s_and_each_escape_names_the_node_that_dismissed_it(api, workbench):
    dismissed = nodes_of(workbench, "dead_knot")
    edit(api, **on_nodes(workbench, "recognition", dismissed, type="paint", name="sound"))
    inspector, samples = Inspector(workbench.painting.recipe), workbench.images.dataset.samples
    expected = score(
        match(each.labels, inspector.inspect(read_image(each.path)).defects, (640, 480)) for each in samples
    )
    rates = api.get("score").json()
    assert (rates["escapes"]["count"], rates["falseAlarms"]["count"]) == (expected.escapes, expected.false_alarms)
    assert round(100 * rates["escapes"]["share"], 1) == expected.escape > 10
    escapes = api.get("errors", params={"kind": "escapes"}).json()
    knots = [each for each in escapes["items"] if each["caption"] == "dead_knot" and each["cause"] == "recognition"]
    assert escapes["total"] == expected.escapes
    assert len(knots) > 5 and all(each["nodes"]["recognition"] in dismissed for each in knots)


def test_the_pages_of_a_node_s_samples_hold_each_of_its_blocks_once(api, workbench, recipe):
    node, block = int(np.argsort(recipe.detection.hits)[70]), recipe.features.block
    expected = [
        (f"{workbench.images.prefix}{index}", column * block, row * block)
        for index, sample in enumerate(workbench.images.dataset.samples)
        for row, column in np.argwhere(
            Inspector(recipe).inspect_face(read_image(sample.path)).blocks.nodes == node
        ).tolist()
    ]
    found = []
    while page := api.post("samples", json=on_nodes(workbench, "detection", [node], offset=len(found))).json()["items"]:
        found += [(each["board"], *each["bbox"][:2]) for each in page]
    assert expected and sorted(found) == sorted(expected)


def test_labels_are_corrected_by_node_and_exported_as_coco(api, workbench, boards_folder, tmp_path):
    shutil.copytree(boards_folder, tmp_path / "boards")
    api.post("data", json={"path": "boards"}).raise_for_status()
    api.post("labels/correct", json=on_nodes(workbench, "recognition", nodes_of(workbench, "dead_knot"), name="resin"))
    finish(api)
    assert api.get("score").json()["wrongClass"]["count"] > 10
    exported = api.get("files").json()["labels"]
    api.post("labels/export", json={"path": exported}).raise_for_status()
    assert "exists already" in api.post("labels/export", json={"path": exported}).text

    def count(dataset, name):
        return sum(label.class_name == name for sample in dataset.samples for label in sample.labels or [])

    before, after = load_dataset(boards_folder), load_dataset(exported)
    assert count(after, "dead_knot") < 0.2 * count(before, "dead_knot")
    assert count(after, "resin") > count(before, "resin") + 0.8 * count(before, "dead_knot")
    assert count(after, "crack") == count(before, "crack")


def test_labelling_one_class_in_bare_images_leaves_no_other_defect_unlabelled(api, workbench, boards_folder):
    api.post("data", json={"path": str(shutil.copytree(boards_folder / "images", "bare"))}).raise_for_status()
    api.post("labels/correct", json=on_nodes(workbench, "recognition", nodes_of(workbench, "crack"), name="live_knot"))
    finish(api)
    rates = api.get("score").json()
    assert 0 < rates["wrongClass"]["count"] < rates["labels"] / 2
    assert rates["falseAlarms"]["count"] == rates["escapes"]["count"] == 0
    assert rates["selfLabelled"] == rates["images"] == api.get("files").json()["labelled"] < 24


def test_an_image_with_an_unknown_look_elsewhere_stays_without_labels(workbench, recipe, boards_folder):
    library, everywhere = workbench.open_images(Path(shutil.copytree(boards_folder / "images", "bare"))), range(48)
    blinkered = structs.replace(
        recipe.recognition, novelty_threshold=np.full_like(recipe.recognition.novelty_threshold, 1e-12)
    )
    boundaries = structs.replace(recipe.boundaries, recognition_map=blinkered.hash)
    painting = Painting.of(recipe.replace(recognition=blinkered, boundaries=boundaries))
    first, *others = {each.node for each in library.new_board(0).inspect_face(Inspector(painting.recipe)).candidates}
    image = library.correction_key(str(library.dataset.samples[0].path))
    assert others and image not in correct(library, painting, {first}, "resin", silent)[0]
    assert image in correct(library, painting, everywhere, "resin", silent)[0]


def test_labels_on_an_image_that_cannot_be_inspected_escape_as_in_evaluation(api, workbench):
    with workbench.changing() as timeline:
        recipe = timeline.present.recipe
        exposure = structs.replace(recipe.exposure, darkest=250)
        timeline.advance(timeline.present.replace(recipe=recipe.replace(exposure=exposure)))
    assert api.get("score").json()["escapes"]["share"] == 1


def test_retraining_gives_weighted_nodes_room_carries_classes_over_and_can_be_undone(api, workbench):
    edit(api, type="set class", old=None, name="pitch", colour="#123456")
    edit(api, **on_nodes(workbench, "recognition", nodes_of(workbench, "resin"), type="paint", name="pitch"))
    edit(api, **on_nodes(workbench, "recognition", nodes_of(workbench, "pitch"), type="weigh", weight=25))
    old, room = workbench.painting.recipe, len(nodes_of(workbench, "pitch"))
    api.post("retrain", json={"map": "detection"}).raise_for_status()
    assert not any(failed for _, failed in finish(api))
    assert workbench.painting.recipe.detection.hash != old.detection.hash
    assert len(nodes_of(workbench, "pitch")) > 1.5 * room
    assert api.get("score").json()["escapes"]["share"] < 0.15
    stale = {"type": "paint", "map": "detection", "hash": old.detection.hash, "nodes": [0], "name": "sound"}
    assert "retrained in the meantime" in api.post("edit", json={"edit": stale}).text
    assert edit(api, type="undo")["state"]["recipe"]["revision"] == old.revision


def test_retraining_says_what_these_images_could_not_carry_over(api, workbench, tmp_path):
    write_boards(tmp_path / "clear", 4, length=240, defects=0)
    api.post("data", json={"path": "clear"}).raise_for_status()
    api.post("retrain", json={"map": "detection"}).raise_for_status()
    assert any("may now pass" in text and failed for text, failed in finish(api))


def test_without_suspects_retraining_keeps_the_recognition_map(api, workbench, recipe):
    edit(api, **on_nodes(workbench, "detection", range(recipe.detection.nodes), type="paint", name="sound"))
    api.post("retrain", json={"map": "detection"}).raise_for_status()
    assert not any(failed for _, failed in finish(api))
    new = workbench.painting.recipe
    assert (new.detection.hash == recipe.detection.hash, new.recognition.hash) == (False, recipe.recognition.hash)


def test_a_job_holds_off_strokes_and_can_be_stopped(api, workbench):
    def endless(progress):
        while True:
            progress("Waiting", 0.5)
            time.sleep(0.01)

    workbench.start_job("Training", endless)
    assert "wait until" in api.post("edit", json={"edit": {"type": "shift", "shift": 1}}).text
    api.post("stop")
    assert finish(api) == []
    assert edit(api, type="shift", shift=1)["state"]["painting"]["shift"] == 1


def test_a_damaged_image_is_named_and_the_rest_are_used(api, workbench, boards_folder, tmp_path):
    shutil.copytree(boards_folder / "images", tmp_path / "mixed")
    (tmp_path / "mixed/00000.jpg").write_bytes(b"not a picture")
    (tmp_path / "mixed/00001.jpg").rename(tmp_path / os.fsdecode(b"mixed/00001 m\xe4nty.jpg"))
    api.post("data", json={"path": "mixed"}).raise_for_status()
    assert any("00000.jpg" in text and failed for text, failed in finish(api))
    assert len(workbench.images.held) == 23
    assert api.get("boards/result", params={"key": f"{workbench.images.prefix}1"}).json()["name"] == "00001 m?nty.jpg"
    assert "00000.jpg" in api.get("boards/result", params={"key": f"{workbench.images.prefix}0"}).text
    api.post("labels/correct", json=on_nodes(workbench, "recognition", nodes_of(workbench, "crack"), name="crack"))
    assert any("00000.jpg" in text for text, _ in finish(api)) and workbench.painting.corrections
    old = workbench.painting.recipe.recognition.hash
    api.post("retrain", json={"map": "recognition"}).raise_for_status()
    assert any("00000.jpg" in text for text, _ in finish(api)) and workbench.painting.recipe.recognition.hash != old


def test_labels_follow_a_renamed_class_also_when_another_takes_its_name(api, workbench):
    before = api.get("score").json()
    for old, name in ("crack", "shake"), ("resin", "crack"):
        edit(api, type="set class", old=old, name=name, colour="#123456")
        assert api.get("score").json()["wrongClass"] == before["wrongClass"]
    api.post("labels/correct", json=on_nodes(workbench, "recognition", nodes_of(workbench, "crack"), name="crack"))
    finish(api)
    assert api.get("score").json()["wrongClass"]["count"] <= before["wrongClass"]["count"]
    api.post("labels/export", json={"path": "out.json"}).raise_for_status()
    assert {"shake", "crack"} <= set(classes := load_dataset("out.json").classes) and "resin" not in classes


def test_an_export_never_spoils_its_data_set_or_lands_on_other_images(api, workbench, boards_folder):
    shutil.copytree(boards_folder, "DATA")
    write_boards(Path("other"), 3, length=240)
    api.post("data", json={"path": "DATA/images"}).raise_for_status()
    api.post("labels/correct", json=on_nodes(workbench, "recognition", nodes_of(workbench, "crack"), name="resin"))
    finish(api)
    assert "labelled twice" in api.post("labels/export", json={"path": "DATA/images-labels.json"}).text
    for path in api.get("files").json()["labels"], "other/images/labels.json":
        if api.post("labels/export", json={"path": path}).is_success:
            assert {sample.path.resolve().parent for sample in load_dataset(path).samples} == {
                Path("DATA/images").resolve()
            }
        else:
            assert "other" in path and not Path(path).exists()
    assert [each.labels for each in load_dataset("DATA").samples] == [
        each.labels for each in load_dataset(boards_folder).samples
    ]


def test_a_folder_of_good_pieces_has_false_alarms(api, workbench, tmp_path):
    write_boards(tmp_path / "clear", 4, length=240, defects=0)
    api.post("data", json={"path": "clear"}).raise_for_status()
    for name, nodes, value in ("detection", range(108), "suspect"), ("recognition", range(48), "crack"):
        state = edit(api, **on_nodes(workbench, name, nodes, type="paint", name=value))["state"]
    finish(api)
    rates = api.get("score").json()
    assert state["data"]["labelled"] and rates["good"]["images"] == 4
    assert rates["falseAlarms"]["count"] >= rates["good"]["flagged"] > 0 and rates["escapes"]["share"] is None


def test_each_tab_gets_each_notice_once(api, workbench):
    def look(shown):
        state = api.post("edit", json={"edit": {"type": "look"}, "notices": shown}).json()["state"]
        return [text for text, _ in state["notices"]], state["noticeCount"]

    _, shown = look(None)
    workbench.tell("Saved")
    assert [look(each) for each in (shown, shown, shown + 1, None)] == [(["Saved"], shown + 1)] * 2 + [
        ([], shown + 1)
    ] * 2


BAD_REQUESTS = [
    ("edit", b"{"),
    ("edit", b'{"edit": {"type": "erase"}}'),
    ("edit", b'{"edit": {"type": "shift", "shift": 2}}'),
    ("edit", b'{"edit": {"type": "paint", "map": "detection", "hash": "HASH", "nodes": [108], "name": "sound"}}'),
    ("edit", b'{"edit": {"type": "paint", "map": "detection", "hash": "HASH", "nodes": [-1], "name": "sound"}}'),
    ("edit", b'{"edit": {"type": "paint", "map": "detection", "hash": "HASH", "nodes": [1], "name": "crack"}}'),
    ("edit", b'{"edit": {"type": "look"}, "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
    ("edit", b'{"edit": {"type": "look"}, "board": "\xff"}'),
    ("edit", b" " * (1 << 20) + b'{"edit": {"type": "look"}}'),
    ("save", b'{"path": "a\\u0000b"}'),
    ("save", b'{"path": "no/such/folder.oksa"}'),
    ("save", b'{"path": "' + b"x" * 5000 + b'"}'),
    ("data", b'{"path": "~no-such-user"}'),
    ("train", b'{"path": "."}'),
    ("line/rollback", b'{"seen": 1}'),
    ("open", b'{"path": "pine.oksa"}'),
    ("boards/result?key=../../pine.oksa", None),
    ("boards/result?key=PREFIX24", None),
    ("boards/result?key=7", None),
    ("boards/crop?key=PREFIX0&left=9999&top=0&width=5&height=5", None),
    ("maps/other", None),
    ("maps/detection/values?view=feature-9999", None),
    ("maps/detection/loupe?node=108", None),
    ("folders?path=pine.oksa", None),
]


def test_bad_requests_get_a_reason_and_change_nothing(api, workbench, recipe):
    for route, body in BAD_REQUESTS:
        content = body and body.replace(b"HASH", recipe.detection.hash.encode())
        answer = api.request(
            "POST" if body else "GET", route.replace("PREFIX", workbench.images.prefix), content=content
        )
        assert answer.status_code == 400 and answer.text, (route, body and body[:80])
    assert not workbench.timeline.past


@pytest.mark.parametrize("name", ["detection", "recognition"])
def test_every_feature_has_a_name_and_a_view(api, workbench, name):
    features, typical = api.get(f"maps/{name}").json()["features"], workbench.painting.map(name).typical
    assert len(set(features)) == typical.shape[1] and "feature 1" not in features
    assert api.get(f"maps/{name}/values", params={"view": "feature-3"}).json() == typical[:, 3].tolist()
