"""Each tool's shapes land where they were drawn."""

import base64
import json
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from oksa_tools.datasets import load_dataset
from tests.tools.datasets.exports import (
    BOX,
    CVAT_BOX,
    NAMES,
    STUDIO_BOX,
    coco,
    cvat,
    folder_of,
    found,
    label_studio,
    labelme,
    region,
    said,
    states,
    voc,
)

TURNED = (25, 5, 30, 40)  # BOX after a quarter turn about its centre
TRIANGLE = [(20, 10), (60, 10), (60, 40)]
# Two rows of 40 px from (20, 10), as Label Studio's own mask2rle packs them.
BRUSH = list(bytes.fromhex("00013880391bff1f8f00d3fffc09fc034ffffffff00e2a5e00"))


def png(pixels):
    Image.fromarray(pixels).save(file := BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def voc_turned(degrees):
    return voc(more=f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>")


def studio(kind, **value):
    return label_studio(region(value | {kind: ["knot"]}, kind))


SHAPES = {
    "COCO turned": ("a.json", coco(attributes={"rotation": 90.0}), TURNED),
    "COCO outline that is turned already": (
        "a.json",
        coco(attributes={"rotation": 90}, segmentation=[np.ravel(TRIANGLE).tolist()]),
        BOX,
    ),
    "VOC turned": ("2.xml", voc_turned(270), TURNED),
    "CVAT turned": ("a.xml", cvat(CVAT_BOX.replace("z_order", 'rotation="90.00" z_order')), TURNED),
    "CVAT ellipse": ("a.xml", cvat('<ellipse label="knot" cx="40" cy="25" rx="20" ry="15" rotation="90"/>'), TURNED),
    "CVAT polygon": ("a.xml", cvat('<polygon label="knot" points="20,10;60,10;60,40"/>'), BOX),
    "CVAT line": ("a.xml", cvat('<polyline label="knot" points="25,15;55,15;55,35"/>'), BOX),
    "CVAT point": ("a.xml", cvat('<points label="knot" points="25,15"/>'), (20, 10, 10, 10)),
    "CVAT mask": (
        "a.xml",
        cvat('<mask label="knot" rle="0, 4, 4" left="20" top="10" width="4" height="2"/>'),
        (20, 10, 4, 1),
    ),
    "labelme polygon": ("2.json", labelme("polygon", TRIANGLE), BOX),
    "labelme before shape types": ("2.json", labelme(None, TRIANGLE), BOX),
    "labelme circle": ("2.json", labelme("circle", [(40, 25), (49, 37)]), (25, 10, 30, 30)),
    "labelme line": ("2.json", labelme("line", [(25, 15), (55, 15)]), (20, 10, 40, 10)),
    "labelme mask": ("2.json", labelme("mask", [(20, 10), (59, 39)], mask=png(np.ones((30, 40), np.uint8))), BOX),
    "labelme group": (
        "2.json",
        labelme(
            shapes=[
                {"label": "knot", "group_id": 1, "shape_type": "point", "points": [at]} for at in [(25, 15), (55, 35)]
            ]
        ),
        BOX,
    ),
    "Label Studio turned": ("a.json", studio("rectanglelabels", x=30, y=10, width=15, height=40, rotation=90), BOX),
    "Label Studio ellipse": ("a.json", studio("ellipselabels", x=20, y=25, radiusX=10, radiusY=15), BOX),
    "Label Studio polygon": ("a.json", studio("polygonlabels", points=[[10, 10], [30, 10], [30, 40]]), BOX),
    "Label Studio point": ("a.json", studio("keypointlabels", x=12.5, y=15, width=0.3), (20, 10, 10, 10)),
    "Label Studio brush": ("a.json", studio("brushlabels", format="rle", rle=BRUSH), (20, 10, 40, 2)),
    "Label Studio label apart": (
        "a.json",
        label_studio(
            region(STUDIO_BOX | {"rectanglelabels": []}, "rectangle"),
            region(STUDIO_BOX | {"rectanglelabels": [], "labels": ["knot"]}, "labels"),
        ),
        BOX,
    ),
    "YOLO box, confidence, track": ("2.txt", "1 0.2 0.25 0.2 0.3 0.87 12", BOX),
    "YOLO box, confidence, first track": ("2.txt", "1 0.2 0.25 0.2 0.3 0.87 1", BOX),
    "YOLO box, track": ("2.txt", "1 0.2 0.25 0.2 0.3 12", BOX),
    "YOLO polygon, confidence": ("2.txt", "1 0.1 0.1 0.3 0.1 0.3 0.4 0.87", BOX),
    "YOLO polygon, confidence, track": ("2.txt", "1 0.1 0.1 0.3 0.1 0.3 0.4 0.87 2", BOX),
    "YOLO polygon on the edge": ("2.txt", "1 0.1 0.9 0.3 0.9 0.3 1 0.1 1", (20, 90, 40, 10)),
}


@pytest.mark.parametrize("case", SHAPES)
def test_a_shape_gives_its_box(tmp_path, case):
    name, text, box = SHAPES[case]
    dataset = load_dataset(folder_of(tmp_path, {"2.jpg": None, name: text, "classes.txt": NAMES}))
    assert found(dataset, tmp_path) == [("2.jpg", "knot", box)]


def test_a_box_turns_clockwise(tmp_path):
    text = coco(bbox=[50, 48, 100, 4], attributes={"rotation": 30})
    [label] = load_dataset(folder_of(tmp_path, {"2.jpg": None, "a.json": text})).samples[0].labels
    label.draw(drawn := np.zeros((100, 200), np.uint8))
    assert (drawn[70, 135], drawn[30, 135]) == (1, 0)


def test_keypoints_after_a_box_are_no_polygon(tmp_path):
    files = {"2.txt": "0 0.2 0.25 0.2 0.3 0.9 0.9 2", "data.yaml": "kpt_shape: [1, 3]\nnames: [knot]", "2.jpg": None}
    assert found(load_dataset(folder_of(tmp_path, files)), tmp_path) == [("2.jpg", "knot", BOX)]


@pytest.mark.parametrize("orientation", [6, 8])
@pytest.mark.parametrize(
    "text",
    [
        label_studio(),
        coco(size=(100, 200), info={"contributor": "Label Studio"}),
        # Its converter scales a polygon's percentages by the size of the stored pixels.
        coco(
            size=(100, 200),
            info={"contributor": "Label Studio"},
            bbox=[10, 20, 20, 60],
            segmentation=[[10, 20, 30, 20, 30, 80]],
        ),
    ],
)
def test_label_studio_draws_on_the_upright_image(tmp_path, orientation, text):
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (100, 200)).save(tmp_path / "2.jpg", exif=exif)
    assert found(load_dataset(folder_of(tmp_path, {"a.json": text})), tmp_path) == [("2.jpg", "knot", BOX)]


def choice(name):
    return {"type": "choices", "from_name": "verdict", "value": {"choices": [name]}}


@pytest.mark.parametrize(
    ("name", "text", "state"),
    [
        ("a.xml", cvat(""), "good"),
        ("a.xml", cvat('<tag label="OK"/>'), "good"),
        ("a.xml", cvat('<tag label="NG"/>'), "flawed"),
        ("a.xml", cvat('<tag label="scratch"/>'), "flawed scratch"),
        ("a.xml", cvat('<tag label="oksa"/>'), None),
        ("2.json", labelme(shapes=[], flags={"bad": False}), "good"),
        ("2.json", labelme(shapes=[], flags={"bad": True}), "flawed"),
        ("2.json", labelme(label="__ignore__"), None),
        ("a.json", label_studio(annotations=[{"result": []}]), "good"),
        ("a.json", label_studio(choice("Defective")), "flawed"),
        ("a.json", label_studio(annotations=[{"result": [], "was_cancelled": True}]), None),
        (
            "a.json",
            label_studio(annotations=[]).replace(
                '"predictions": []', '"predictions": ' + json.dumps([{"result": [region()]}])
            ),
            None,
        ),
        ("a.json", label_studio({"type": "vectorlabels", "value": {"vertices": []}}), None),
        ("a.json", label_studio(annotations=[{"result": []}, {"result": [choice("bad")]}]), "flawed"),
        ("a.json", label_studio(annotations=[{"result": []}, {"result": [region()]}]), "knot"),
        ("a.json", label_studio(annotations=[{"result": [], "ground_truth": True}, {"result": [region()]}]), "good"),
        ("a.json", '{"images": [{"id": 1, "file_name": "2.jpg"}], "categories": []}', None),
    ],
)
def test_an_image_with_no_shape_is_good_only_if_someone_saw_nothing(tmp_path, name, text, state):
    assert states(load_dataset(folder_of(tmp_path, {"2.jpg": None, name: text})), tmp_path) == {"2.jpg": state}


def test_two_people_give_each_defect_once(tmp_path):
    file = json.loads(coco(good=["2.jpg"]))
    file["annotations"] += [{"image_id": 1, "category_id": 1, "bbox": box} for box in ([21, 10, 40, 31], [90, 9, 9, 9])]
    dataset = load_dataset(folder_of(tmp_path, {"2.jpg": None, "result.json": json.dumps(file)}) / "result.json")
    assert [label.bbox for label in dataset.samples[0].labels] == [BOX, (90, 9, 9, 9)]
    assert "kept every defect that anyone marked in 1 image" in said(dataset)
