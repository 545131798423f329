"""Labels are found wherever exports put them, and land only on their own image."""

import pytest

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import load_dataset
from tests.tools.datasets.exports import (
    BOX,
    NAMES,
    YOLO,
    bare_voc,
    coco,
    cvat,
    folder_of,
    found,
    label_studio,
    labelme,
    mask,
    said,
    states,
    voc,
)

SISTERS = {
    "COCO": ("train2017", {"annotations/instances_train2017.json": coco(), "val2017/2.jpg": None}),
    "COCO with another split broken": ("val", {"annotations/val.json": coco(), "annotations/train.json": coco()[:-9]}),
    "NEU-DET": (
        "Validation_Images",
        {"Validation_Annotations/2.xml": voc(), "ANNOTATIONS/2.xml": bare_voc(), "IMAGES/2.jpg": None},
    ),
    "NEU-DET's training part": (
        "IMAGES",
        {"ANNOTATIONS/2.xml": voc(), "Validation_Annotations/2.xml": bare_voc(), "Validation_Images/2.jpg": None},
    ),
    "a file beside images": ("images", {"annotations.xml": cvat()}),
    "a file that states the folder": ("pine", {"labels.json": coco("pine/2.jpg"), "oak/2.jpg": None}),
    "the only two folders": ("boards", {"xmls/2.xml": voc()}),
    "folders of one name": ("pine", {"pine_labels/2.xml": voc(), "oak_labels/2.xml": bare_voc(), "oak/2.jpg": None}),
    "Ultralytics, deeper": ("images/train/cam1", {"labels/train/cam1/2.txt": YOLO, "classes.txt": NAMES}),
    "Roboflow": ("valid/images", {"valid/labels/2.txt": YOLO, "data.yaml": "val: ../valid/images\nnames: [a, knot]"}),
    "the lumber set": ("Images1", {"Bouding Boxes/2_anno.txt": "knot 0.1 0.1 0.3 0.4", "Images2/3.jpg": None}),
    "masks": ("images", {"masks/knot/2.png": mask()}),
}


@pytest.mark.parametrize("layout", SISTERS)
def test_labels_beside_the_folder_are_found(tmp_path, layout):
    folder, files = SISTERS[layout]
    dataset = load_dataset(folder_of(tmp_path, files | {f"{folder}/2.jpg": None}) / folder)
    assert found(dataset, tmp_path) == [(f"{folder}/2.jpg", "knot", BOX)]
    assert (len(dataset.samples), dataset.notes) == (1, [])


def test_labels_that_may_be_of_another_data_set_are_only_pointed_out(tmp_path):
    dataset = load_dataset(folder_of(tmp_path, {"pine/2.jpg": None, "oak/2.jpg": None, "labels/2.xml": voc()}) / "pine")
    assert not dataset.labelled
    assert "labels beside this folder has labels for images of these names" in said(dataset)


def test_a_folders_own_labels_go_before_those_beside_it(tmp_path):
    files = {"train/2.jpg": None, "train/2.xml": voc(), "export.json": coco("train/2.jpg", bbox=[1, 2, 3, 4])}
    assert found(load_dataset(folder_of(tmp_path, files) / "train"), tmp_path) == [("train/2.jpg", "knot", BOX)]


# In each, the labelled image 2 is missing, and the first image is its namesake.
NAMESAKES = {
    "side by side": (["oak/2.jpg", "pine/1.jpg"], {"pine/2.xml": voc(), "pine/1.xml": bare_voc()}),
    "side by side, alone": (["oak/2.jpg", "pine/1.jpg"], {"pine/2.xml": voc()}),
    "below": (["old/2.jpg", "1.jpg"], {"2.xml": voc(), "1.xml": bare_voc()}),
    "splits": (["images/val/2.jpg", "images/train/1.jpg"], {"labels/train/2.txt": YOLO}),
    "a split that is gone": (["images/val/2.jpg"], {"labels/train/2.txt": YOLO}),
    "a heap": (["unsorted/2.jpg", "images/1.jpg"], {"labels/2.txt": YOLO}),
    "a stated folder": (["oak/2.jpg", "pine/1.jpg"], {"a.json": coco("pine/2.jpg")}),
    "a stated folder that is gone": (["oak/2.jpg"], {"a.json": coco("pine/2.jpg", good=["oak/2.jpg"])}),
    "a series": (["day2/2.jpg"], {"a.json": coco("D:\\wood\\day1\\2.jpg")}),
    "verdicts": (["good/2.jpg"], {"a.json": coco("bad/2.jpg")}),
    "a split in the file's name": (["val2017/2.jpg"], {"annotations/instances_train2017.json": coco()}),
    "a file in its split": (["valid/2.jpg", "train/1.jpg"], {"train/_annotations.coco.json": coco(good=["1.jpg"])}),
    "a stale name": (["1.jpg"], {"2.xml": voc("1.jpg"), "1.xml": bare_voc()}),
    "a date before the name": (["2.jpg"], {"a.json": coco("20240131-2.jpg")}),
    "labelme": (["oak/2.jpg", "pine/1.jpg"], {"pine/2.json": labelme()}),
    "Label Studio": (["oak/2.jpg", "pine/1.jpg"], {"a.json": label_studio(name="/data/local-files/?d=pine/2.jpg")}),
    "a mask": (["test/good/2.jpg", "test/bent/1.jpg"], {"ground_truth/bent/2_mask.png": mask()}),
    "a mask whose kind is gone": (["test/good/2.jpg"], {"ground_truth/bent/2_mask.png": mask()}),
}


@pytest.mark.parametrize("layout", NAMESAKES)
def test_a_missing_images_labels_do_not_go_to_its_namesake(tmp_path, layout):
    images, files = NAMESAKES[layout]
    try:
        dataset = load_dataset(folder_of(tmp_path, dict.fromkeys(images) | files))
    except OksaError as error:
        assert "has this name; add the labelled images" in str(error)
    else:
        assert not dataset.labelled
        assert "missing" in said(dataset)


@pytest.mark.parametrize("stated", ["../elsewhere/2.jpg", "{}/elsewhere/2.jpg", "elsewhere/2.jpg"])
def test_a_stated_path_goes_before_a_match_by_name(tmp_path, stated):
    where = "set/" * (stated[0] == "e") + "elsewhere/2.jpg"
    source = "set/annotations/a.json" if stated[0] == "e" else "set/a.json"
    folder_of(tmp_path, {"set/2.jpg": None, where: None, source: coco(stated.format(tmp_path))})
    assert found(load_dataset(tmp_path / "set"), tmp_path) == [(where, "knot", BOX)]


def test_a_renamed_folder_does_no_harm_and_two_namesakes_are_refused(tmp_path):
    folder_of(tmp_path, {"pine/2.jpg": None, "a.json": coco("wood/2.jpg")})
    assert found(load_dataset(tmp_path), tmp_path) == [("pine/2.jpg", "knot", BOX)]
    with pytest.raises(OksaError, match=r"could be .*oak.* or .*pine"):
        load_dataset(folder_of(tmp_path, {"oak/2.jpg": None}))


OTHER = "train: ../coco128/images\nnames: [person, bicycle]"


@pytest.mark.parametrize(
    "files",
    [
        {"coco128.yaml": OTHER, "wood.yaml": "train: images\nnames: [crack, knot]"},
        {"coco128.yaml": OTHER, "wood.yaml": "path: /content/wood\ntrain: images\nnames: [crack, knot]"},
        {"coco128.yaml": OTHER, "classes.txt": NAMES},
        {"a.yaml": "train: oak\nnames: [a, b]", "oak/3.jpg": None, "wood.yaml": "train: gone\nnames: [crack, knot]"},
        {"DATA.YAML": "names: [crack, knot]"},
        {"Classes.TXT": NAMES},
        {"labels/classes.txt": "\n", "data.yaml": "names: []", "obj.names": NAMES},
    ],
)
def test_the_classes_are_named_by_the_file_that_is_for_these_labels(tmp_path, files):
    dataset = load_dataset(folder_of(tmp_path, files | {"images/2.jpg": None, "labels/2.txt": YOLO}))
    assert (states(dataset, tmp_path)["images/2.jpg"], dataset.classes) == ("knot", ["crack", "knot"])


def test_names_in_doubt_are_refused_and_no_names_are_noted(tmp_path):
    dataset = load_dataset(folder_of(tmp_path, {"images/2.jpg": None, "labels/2.txt": YOLO, "classes.txt": ""}))
    assert dataset.classes == ["class_1"]
    assert "no data.yaml or classes.txt names the YOLO classes" in said(dataset)
    folder_of(tmp_path, {"a.yaml": "train: images\nnames: [a, b]", "b.yaml": "train: images\nnames: [c, d]"})
    with pytest.raises(OksaError, match=r"a.yaml and .*b.yaml name different classes.* give the right YAML file"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path / "b.yaml").classes == ["c", "d"]


@pytest.mark.parametrize(
    ("text", "train", "val"),
    [
        ("path: ../datasets/wood\ntrain: images/train\nval: images/val\ntest:", "images/train", "images/val"),
        ("train: ../train/images\nval: ../valid/images\ntest: ../test/images", "train/images", "valid/images"),
        ("train: [C:\\wood\\images\\a]\nval: /content/wood/images/b", "images/a", "images/b"),
        ("path: .\nTrain: train.txt\nValidation: val.txt", "images/a", "images/b"),
    ],
)
def test_a_yaml_file_gives_the_split_for_the_purpose(tmp_path, text, train, val):
    files = {f"{train}/2.jpg": None, f"{val}/2.jpg": None, "data.yaml": f"{text}\nnames: [crack, knot]"}
    files |= {f"{train}/2.txt".replace("images", "labels"): YOLO, f"{val}/2.txt".replace("images", "labels"): YOLO * 2}
    folder_of(tmp_path, files | {"train.txt": "./images/a/2.jpg\n", "val.txt": "data/images/b/2.jpg\n"})
    training, scoring = {f"{train}/2.jpg": "knot"}, {f"{val}/2.jpg": "knot knot"}
    for purpose, expected in ("training", training), ("scoring", scoring), (None, training | scoring):
        dataset = load_dataset(tmp_path / "data.yaml", purpose=purpose)
        assert states(dataset, tmp_path) == expected
        assert purpose is None or "and left out" in said(dataset)


@pytest.mark.parametrize(("name", "text"), [("a.xml", cvat()), ("a.json", label_studio())])
def test_a_file_of_many_images_gives_only_those(tmp_path, name, text):
    dataset = load_dataset(folder_of(tmp_path, {"1.jpg": None, "2.jpg": None, name: text}) / name)
    assert states(dataset, tmp_path) == {"2.jpg": "knot"}
