"""One knot on image 2 of three, as each tool exports it."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import read_image
from oksa_fastpath.recipe.labels import box_window
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset, write_coco
from oksa_tools.datasets.shapes import joined, mask_of_runs, regions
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
    region,
    said,
    states,
    voc,
)

ROBOFLOW_CLASSES = [
    {"id": 0, "name": "wood", "supercategory": "none"},
    {"id": 1, "name": "knot", "supercategory": "wood"},
]
EXPORTS = {
    "CVAT COCO": ("images/default/2.jpg", {"annotations/instances_default.json": coco(attributes={"occluded": False})}),
    "COCO splits": ("val2017/2.jpg", {"annotations/instances_val2017.json": coco(), "train2017/2.jpg": None}),
    "Label Studio COCO": ("images/2.jpg", {"result.json": coco("images\\/0a1b2c3d-2.jpg")}),
    "Label Studio local files": ("a b.jpg", {"result.json": coco("/data/local-files/?d=wood%5Ca%20b.jpg")}),
    "Roboflow COCO": (
        "valid/2.jpg",
        {"valid/_annotations.coco.json": coco(categories=ROBOFLOW_CLASSES), "train/2.jpg": None, "README.txt": "Hi"},
    ),
    "COCO from Windows": ("images/2.JPG", {"LABELS.JSON": "\ufeff" + coco("D:\\wood\\2.jpg"), "camera.json": "{}"}),
    "COCO beside images from macOS": ("ma\u0308nty.jpg", {"a.json": coco("mänty.jpg")}),
    "COCO with text for numbers": ("2.jpg", {"a.json": coco(bbox=["20", "10", "40", "30"], category_id="1")}),
    "COCO dragged backwards": ("2.jpg", {"a.json": coco(bbox=[60, 40, -40, -30])}),
    "COCO polygon alone": ("2.jpg", {"a.json": coco(bbox=[], segmentation=[[20, 10, 60, 10, 60, 40]])}),
    "labelImg YOLO": ("2.jpg", {"2.txt": YOLO, "classes.txt": NAMES}),
    "YOLO from Windows": (
        "2.jpg",
        {"2.TXT": "\ufeff\r\n1\t0,2 0,25  0,2 0,3 \r\n\r\n", "classes.txt": "\ufeffcrack\r\nknot"},
    ),
    "YOLO with confidence": ("2.jpg", {"2.txt": "1.0 0.2 0.25 0.2 0.3 0.91", "classes.txt": NAMES}),
    "CVAT YOLO": (
        "obj_train_data/2.jpg",
        {"obj_train_data/2.txt": YOLO, "obj.names": NAMES, "train.txt": "data/obj_train_data/2.jpg"},
    ),
    "Label Studio YOLO": ("images/2.jpg", {"labels/0a1b2c3d-2.txt": YOLO, "classes.txt": NAMES, "notes.json": "{}"}),
    "Ultralytics": (
        "images/val/2.jpg",
        {"labels/val/2.txt": YOLO, "images/train/2.jpg": None, "wood.yaml": "path: x\nnames:\n  0: no\n  1: knot\n"},
    ),
    "Roboflow YOLO polygon": (
        "train/images/2.jpg",
        {"train/labels/2.txt": "1 0.1 0.1 0.3 0.1 0.3 0.4", "data.yaml": "nc: 2\nnames: ['crack', 'knot']"},
    ),
    "labelImg VOC, renamed": ("2.jpg", {"2.xml": voc("1.jpg"), "settings.xml": "<camera/>"}),
    "CVAT VOC": ("JPEGImages/2.png", {"Annotations/2.xml": voc(), "ImageSets/Main/default.txt": "2\n"}),
    "CVAT VOC with masks": (
        "JPEGImages/2.png",
        {"Annotations/2.xml": voc(), "SegmentationClass/2.png": mask(), "SegmentationObject/2.png": mask(1)},
    ),
    "VOC under another name": ("2.jpg", {"first.xml": voc()}),
    "VOC in UTF-16": ("2.jpg", {"2.xml": (voc() + "\n").encode("utf-16")}),
    "VOC with decimal commas": ("2.jpg", {"2.xml": voc().replace("10.0", "10,0").replace("200", "200,0")}),
    "CVAT": ("images/2.jpg", {"annotations.xml": cvat()}),
    "CVAT project": ("images/Test/2.jpg", {"annotations.xml": cvat(subset="Test"), "images/Train/2.jpg": None}),
    "labelme": ("2.jpg", {"2.json": labelme()}),
    "labelme from Windows": ("pine/2.jpg", {"json/2.json": labelme(name="..\\pine\\2.jpg"), "oak/2.jpg": None}),
    "labelme, renamed": ("2.jpg", {"2.json": labelme(name="1.jpg")}),
    "Label Studio": ("2.jpg", {"project-1-at-2024.json": label_studio()}),
    "Label Studio from a bucket": ("2.jpg", {"a.json": label_studio(name="https://example.org/wood/2.jpg?key=a/b")}),
    "Label Studio with its downloads": ("images/12ab34cd__0a1b2c3d-2.jpg", {"a.json": label_studio()}),
    "the lumber set": ("Images1/2.bmp", {"Bouding Boxes/2_anno.txt": "knot\t0,1\t0,1\t0,3\t0,4\r\n"}),
    "DOTA": ("images/2.jpg", {"labelTxt/2.txt": "imagesource:x\ngsd:1\n20 10 60 10 60 40 20 40 knot 0"}),
    "Oulu": ("2.ppm", {"manlabel.txt": "2   10   20   40   60 knot\n2   50  100  90  160 sound\n"}),
    "YOLO named after the whole file": ("2.jpg", {"2.jpg.txt": YOLO, "classes.txt": NAMES}),
    "YOLO beside a camera's files": (
        "images/2.jpg",
        {"labels/2.txt": YOLO, "classes.txt": NAMES, "images/2.txt": "roi 0 0 200 100", "lens/k.txt": "1 0 0 0 1 0"},
    ),
    "COCO beside a camera's files": (
        "2.jpg",
        {"a.json": coco(), "2.json": '{"file_name": "2.jpg", "category_id": 3}', "1.json": "", "10.json": "{'a'"},
    ),
    "COCO beside its captions": (
        "2.jpg",
        {"a.json": coco(), "captions_a.json": '{"images": [], "annotations": [{"image_id": 0, "caption": "wood"}]}'},
    ),
    "a copy of the labels": ("2.jpg", {"a.json": coco(), "a - Copy.json": coco()}),
    "two formats": ("2.jpg", {"a.json": coco(), "2.txt": YOLO, "classes.txt": NAMES}),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_gives_the_same_label(tmp_path, tool):
    image, files = EXPORTS[tool]
    others = {str(Path(image).with_stem(stem)): None for stem in ("1", "10")}
    dataset = load_dataset(folder_of(tmp_path, files | others | {image: None}))
    assert found(dataset, tmp_path) == [(image, "knot", BOX)]
    assert dataset.labelled
    assert dataset.classes[-1] == "knot"
    assert "wood" not in dataset.classes


@pytest.mark.parametrize(
    ("files", "counts", "note"),
    [
        ({"labels/2.txt": YOLO}, [1, 0, 0, None], "2 images have no label file and count as good"),
        ({"labels/2.txt": YOLO, "labels/3.txt": ""}, [1, 0, None, None], "2 of 4 images are not labelled"),
        ({"labels/2.txt": YOLO, "labels/classes.txt": NAMES}, [1, None, None, None], "3 of 4 images are not"),
        ({"labels/2.txt": YOLO, "labels/renamed.txt": YOLO}, [1, None, None, None], "labels of 1 missing image"),
        ({"labels/2.txt": "1 0.2 0.25 0.2 0.3 0.9"}, [1, None, None, None], "3 of 4 images are not labelled"),
        ({"images/2.txt": YOLO}, [1, None, None, None], "3 of 4 images are not labelled"),
        ({"images/2.xml": voc(), "images/4.xml": voc("4.jpg")}, [1, None, None, None], "labels of 1 missing image"),
    ],
)
def test_an_image_without_a_file_is_good_only_by_ultralytics_custom(tmp_path, files, counts, note):
    images = dict.fromkeys(["images/10.jpg", "images/2.jpg", "images/3.jpg", "unsorted/1.jpg"])
    dataset = load_dataset(folder_of(tmp_path, images | files))
    assert [None if sample.labels is None else len(sample.labels) for sample in dataset.samples] == counts
    assert note in said(dataset)


@pytest.mark.parametrize(
    ("files", "part"),
    [
        ({"labels/train/2.txt": YOLO, "labels/val/2.txt": YOLO * 2, "classes.txt": NAMES}, "images/train"),
        ({"annotations/instances_train.json": coco(), "annotations/instances_val.json": coco()}, "images/train"),
        ({"annotations/instances_train.json": coco()}, "annotations/instances_train.json"),
    ],
)
def test_one_part_of_a_split_can_be_used_alone(tmp_path, files, part):
    folder_of(tmp_path, files | {"images/train/2.jpg": None, "images/val/2.jpg": None})
    dataset = load_dataset(tmp_path / part)
    assert (found(dataset, tmp_path), len(dataset.samples)) == ([("images/train/2.jpg", "knot", BOX)], 1)
    assert dataset.notes == []
    assert "both train and val" in said(load_dataset(tmp_path))


def test_a_cameras_notes_are_not_labels(tmp_path):
    dataset = load_dataset(folder_of(tmp_path, {"2.jpg": None, "2.txt": "Exposure: 5 ms", "2.json": '{"gain": 1}'}))
    assert (dataset.samples[0].labels, dataset.labelled) == (None, False)
    assert "left out 2 files that hold neither an image nor labels" in said(dataset)


def test_polygons_are_kept(tmp_path):
    corners = "<polygon><x1>20</x1><y1>10</y1><x2>60</x2><y2>10</y2><x3>60</x3><y3>40</y3></polygon>"
    files = {
        "a.json": coco(segmentation=[[20, 10, 60, 10, 60, 40]]),
        "2.xml": voc(more=corners),
        "2.txt": "0 0.1 0.1 0.3 0.1 0.3 0.4",
    }
    for name, text in files.items():
        [label] = load_dataset(folder_of(tmp_path / name, {"2.jpg": None, name: text})).samples[0].labels
        np.testing.assert_allclose(label.polygons, [[(20, 10), (60, 10), (60, 40)]])


@given(arrays(bool, (9, 7)))
def test_run_lengths_give_the_mask_with_its_holes_filled(mask):
    changes = np.flatnonzero(np.diff(np.r_[False, mask.T.ravel()]))
    label = joined(regions("", mask_of_runs(np.diff([0, *changes, mask.size]).tolist(), *mask.shape[::-1]).T))
    drawn = np.zeros(mask.shape, np.uint8)
    if mask.any():
        label.draw(drawn)
        assert box_window(label.bbox) == ndimage.find_objects(mask.astype(int))[0]
    np.testing.assert_array_equal(drawn, ndimage.binary_fill_holes(mask))


@pytest.mark.parametrize(
    "counts",
    [
        [2010, *[30, 70] * 39, 30, 14060],
        "jn1n0V200000000000000000000000000000000000000000000000000000000000000000000000000000Ve=",
    ],
)  # plain; by pycocotools
def test_a_mask_alone_gives_the_box(tmp_path, counts):
    text = coco(bbox=None, iscrowd=1, segmentation={"size": [100, 200], "counts": counts})
    assert found(load_dataset(folder_of(tmp_path, {"2.jpg": None, "a.json": text})), tmp_path) == [
        ("2.jpg", "knot", BOX)
    ]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_drawn_without_regard_to_exif_follow_the_pixels(tmp_path, orientation):
    pixels, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    pixels[box_window(BOX)], exif[274] = 255, orientation
    Image.fromarray(pixels).save(tmp_path / "2.png", exif=exif)
    [sample] = load_dataset(folder_of(tmp_path, {"a.json": coco()})).samples
    assert box_window(sample.labels[0].bbox) == ndimage.find_objects(read_image(sample.path) // 255)[0]


def test_specks_among_large_labels_are_debris_but_a_class_of_pinholes_is_not(tmp_path):
    Image.new("L", (2800, 1000)).save(tmp_path / "2.png")
    lines = ["0 0.5 0.5 0.05 0.1"] * 2 + ["0 0.2 0.2 0.001 0.002"] + ["1 0.7 0.7 0.001 0.002"] * 2
    dataset = load_dataset(folder_of(tmp_path, {"2.txt": "\n".join(lines), "classes.txt": "knot\npinhole"}))
    assert [label.class_name for label in dataset.samples[0].labels] == ["knot", "knot", "pinhole", "pinhole"]
    assert "1 label of a few pixels" in dataset.notes[0]


def test_the_real_line_scan_loses_only_its_debris(shared):
    sizes = [
        max(label.bbox[2:]) for sample in load_dataset(shared / "data/linescan").samples for label in sample.labels
    ]
    assert (len(sizes), min(sizes) > 12) == (46, True)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": coco()[:-20]}, "a.json: not a valid COCO file"),
        ({"a.json": coco().encode("utf-16")}, "a.json: .*save it as UTF-8"),
        ({"a.json": coco(category_id=7)}, r"a.json: annotations\[0\] of 2.jpg: category 7 is not listed"),
        ({"a.json": coco(), "b.json": coco(bbox=[1, 2, 3, 4])}, "labelled twice, differently"),
        ({"a.json": ""}, "a.json: not a valid COCO file"),
        ({"a.json": "// knots\n" + coco()}, "a.json: not a valid COCO file"),
        ({"2.xml": voc().replace("knot", "kn\not")}, "control character"),
        ({"a.json": coco(image_id=7)}, "names image 7"),
        ({"a.json": coco(bbox=[1, 2, 3])}, "bbox is not"),
        ({"a.json": coco(bbox=[500, 2, 3, 4])}, "outside the image"),
        ({"a.json": coco(bbox=[0.1, 0.1, 0.2, 0.3])}, "pixels, not fractions"),
        ({"a.json": coco(size=(400, 200))}, "labelled at 400 x 200 px"),
        ({"a.json": coco("3.jpg")}, "3.jpg: no image under"),
        ({"a.json": coco(segmentation={"size": [100, 200], "counts": [5]})}, "do not add up"),
        ({"2.txt": YOLO + "1 0.5 0.5"}, "2.txt: line 2: 2 numbers"),
        ({"2.txt": "1 40 25 40 30"}, "line 1: coordinates must be fractions"),
        ({"2.txt": "1;0.2;0.25;0.2;0.3"}, "with spaces"),
        ({"2.txt": "knot 0.2 0.25 0.2 0.3"}, "'knot' is not a class number"),
        ({"2.txt": YOLO + "1 nan 0.5 0.1 0.1"}, "line 2"),
        ({"2.txt": YOLO, "classes.txt": "crack"}, "class 1 is not among the 1 named in .*classes.txt"),
        ({"2.txt": YOLO, "data.yaml": "names: [a"}, "data.yaml: cannot read the class names"),
        ({"2.txt": YOLO, "2.png": None}, "could be .* rename or remove one"),
        ({"2.xml": voc()[:-20]}, "2.xml: not valid XML"),
        ({"2.xml": voc().replace("<xmax>60", "<xmax>wide")}, "2.xml: object 1"),
        ({"2.xml": voc().replace("knot", "")}, "the class has no name"),
        ({"a.json": coco()[:70]}, "a.json: not a valid COCO file"),
        ({"2.json": labelme()[:-20]}, "2.json: not a valid labelme file"),
        ({"2.json": labelme("cuboid")}, r"shapes\[0\]: a 'cuboid' of 2 points outlines no defect"),
        ({"a.json": label_studio()[:-20]}, "a.json: not a valid Label Studio file"),
        ({"a.json": label_studio(region({"rle": [0, 1], "brushlabels": ["a"]}))}, "region a1 of .* cut short"),
        ({"a.xml": cvat('<skeleton label="a"/>')}, "a.xml: line 3: a <skeleton> outlines no defect"),
        ({"2_anno.txt": "knot 20 10 60 40"}, "line 1: .*in fractions of the image"),
        ({"2.txt": "0 0.1 0.1 0.3 0.1 0.3 0.4 0.9 1"}, "could be a track's number, or a corner"),
        ({"2.xml": voc().replace("knot", "äkä").encode("cp1252")}, "2.xml: not valid XML"),
        ({"2.xml": bare_voc(segmented=1)}, "2.xml: says that the image is segmented, but its mask is missing"),
        ({"2.txt": "", "obj.names": NAMES}, "no image has a label. CVAT and Label Studio leave"),
        ({"2.jpg": b"", "2.txt": YOLO}, "2.jpg: not a JPEG"),
    ],
)
def test_a_broken_label_is_named_unless_labels_are_ignored(tmp_path, files, message):
    with pytest.raises(OksaError, match=message):
        load_dataset(folder_of(tmp_path, {"2.jpg": None} | files))
    assert {sample.labels for sample in load_dataset(tmp_path, labels=False).samples} == {None}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", coco()),
        ("2.xml", voc()),
        ("2.txt", YOLO * 3),
        ("2.json", labelme()),
        ("a.xml", cvat()),
        ("a.json", label_studio()),
        ("2_anno.txt", "knot 0.1 0.1 0.3 0.4"),
    ],
)
@given(st.integers(0, 400), st.integers(0, 6), st.text('019-.,e"<>/[]{} \nax', max_size=4))
def test_a_garbled_label_is_read_or_refused(tmp_path, name, text, place, removed, added):
    place %= len(text)
    folder_of(tmp_path, {"2.jpg": None, name: text[:place] + added + text[place + removed :]})
    try:
        labels = load_dataset(tmp_path).samples[0].labels
    except OksaError as error:
        assert name in str(error)
    else:
        assert all(min(label.bbox) >= 0 for label in labels or [])


def test_what_is_written_loads_the_same_wherever_it_is_put(boards_folder, tmp_path):
    dataset = load_dataset(boards_folder)
    write_coco(dataset, tmp_path / "export.json")
    again = load_dataset(tmp_path / "export.json")
    assert [(each.path.resolve(), each.labels) for each in again.samples] == [
        (each.path.resolve(), each.labels) for each in dataset.samples
    ]
    assert again.classes == dataset.classes


def test_examples_and_sound_places_survive_coco(tmp_path):
    paths = [folder_of(tmp_path, {f"{number}.jpg": None}) / f"{number}.jpg" for number in range(5)]
    knot, sound = [Label("knot", BOX)], (Label("sound", (100, 50, 20, 20)),)
    samples = [
        Sample(paths[0], knot, complete=False),
        Sample(paths[1], None, complete=False, sound=sound),
        Sample(paths[2], knot, sound=sound),
        Sample(paths[3], [], sound=sound),
        Sample(paths[4], None, flawed=True, flaw_class="knot"),
    ]
    write_coco(Dataset(samples, ["knot"]), tmp_path / "labels.json")
    again = load_dataset(tmp_path)
    assert (again.samples, again.classes) == (samples, ["knot"])
    assert [(each.fully_labelled, each.good) for each in samples] == [(0, 0), (0, 0), (1, 0), (1, 1), (0, 0)]


def test_the_pages_of_a_file_are_pieces_and_keep_their_own_labels(tmp_path):
    Image.fromarray(mask(1)).save(tmp_path / "2.tif", save_all=True, append_images=[Image.fromarray(mask(2))])
    dataset = load_dataset(folder_of(tmp_path, {"2.xml": voc()}))
    assert states(dataset, tmp_path) == {"2.tif": "knot", "2.tif#2": None}
    assert [sample.read().max() for sample in dataset.samples] == [1, 2]
    samples = [Sample(tmp_path / "2.tif", []), Sample(tmp_path / "2.tif", [Label("knot", BOX)], page=1)]
    write_coco(Dataset(samples, []), tmp_path / "a.json")
    assert load_dataset(tmp_path / "a.json").samples == samples


def test_a_piece_whose_only_label_is_debris_is_not_taken_for_good(tmp_path):
    files = {"1.txt": "0 0.5 0.5 0.2 0.2\n" * 2, "2.txt": "0 0.2 0.2 0.001 0.002", "1.jpg": None, "2.jpg": None}
    assert states(load_dataset(folder_of(tmp_path, files)), tmp_path) == {"1.jpg": "class_0 class_0", "2.jpg": None}


def test_a_class_in_another_letter_case_is_the_same_class(tmp_path):
    files = {f"{n}.xml": voc().replace("knot", name) for n, name in enumerate(["Knot", "knot", "knot"])}
    dataset = load_dataset(folder_of(tmp_path, files | dict.fromkeys(["0.jpg", "1.jpg", "2.jpg"])))
    assert (set(states(dataset, tmp_path).values()), dataset.classes) == ({"knot"}, ["knot"])
    assert dataset.notes == ["took the class Knot for knot"]


def test_a_no_break_space_in_a_class_is_a_space(tmp_path):
    files = {"2.xml": voc().replace("knot", "dead&#160;knot"), "2.jpg": None}
    assert load_dataset(folder_of(tmp_path, files)).classes == ["dead knot"]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("gb2312", "裂纹"), ("Shift_JIS", "節"), ("utf8", "ä"), ("windows-1252", "ä"), ("utf-16", "節")],
)
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding, name):
    text = f"<?xml version='1.0' encoding='{encoding}'?>" + voc().replace("knot", name)
    assert load_dataset(folder_of(tmp_path, {"2.jpg": None, "2.xml": text.encode(encoding)})).classes == [name]


def test_xml_cannot_take_in_another_file(tmp_path):
    text = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{tmp_path}/name.md">]>' + voc().replace("knot", "&x;")
    with pytest.raises(OksaError, match="not valid XML"):
        load_dataset(folder_of(tmp_path, {"2.jpg": None, "2.xml": text, "name.md": "knot"}))


BOXES = {"label": "knot", "coordinates": {"x": 40, "y": 25, "width": 40, "height": 30}}
FOREIGN = {
    "CreateML": ("2.json", json.dumps([{"image": "2.jpg", "annotations": [BOXES]}])),
    "CVAT for video": ("a.xml", '<annotations><meta/><track id="0" label="knot"><box/></track></annotations>'),
    "CSV with boxes": ("_annotations.csv", "filename;class;XMin;YMin;XMax;YMax\n2.jpg;knot;20;10;60;40"),
    "CSV with run-length masks": ("train.csv", "ImageId,ClassId,EncodedPixels\n2.jpg,1,29 12"),
    "VGG Image Annotator": ("via.json", '{"2.jpg1": {"regions": [{"shape_attributes": {}}]}}'),
    "VoTT": ("a-asset.json", '{"asset": {"name": "2.jpg"}, "regions": []}'),
    "Supervisely": ("ann/2.jpg.json", '{"objects": [{"classTitle": "knot"}]}'),
    "Datumaro": ("default.json", '{"categories": {}, "items": [{"annotations": [{"label_id": 0}]}]}'),
    "Label Studio's JSON-MIN": ("a.json", '[{"image": "2.jpg", "annotator": 1, "annotation_id": 1}]'),
    "COCO results": ("a.json", '[{"image_id": 2, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]'),
    "KITTI": ("2.txt", "knot 0.00 0 0.00 20.00 10.00 60.00 40.00 0 0 0 0 0 0 0"),
    "Keras YOLO": ("_annotations.txt", "2.jpg 20,10,60,40,0"),
    "TFRecord": ("wood.tfrecord", "x"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_format_that_is_not_read_is_named(tmp_path, name):
    folder_of(tmp_path, {"2.jpg": None} | dict([FOREIGN[name]]))
    with pytest.raises(OksaError, match=f"in the format {name}, .* export them as"):
        load_dataset(tmp_path)
    dataset = load_dataset(folder_of(tmp_path, {"own.json": coco()}))
    assert dataset.labelled
    assert f"left out 1 file in the format {name}" in said(dataset)


def test_pictures_of_other_kinds_are_named(tmp_path):
    folder_of(tmp_path, {"1.gif": None, "2.HEIC": b"", "Thumbs.db": b""})
    with pytest.raises(OksaError, match=r"holds no .* left out 2 pictures that are not JPEG"):
        load_dataset(tmp_path)
    dataset = load_dataset(folder_of(tmp_path, {"3.webp": None}))
    assert (len(dataset.samples), len(dataset.notes)) == (1, 1)
