"""Masks are labels, and never pieces."""

import cv2
import numpy as np
import pytest
from PIL import Image

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.pieces import list_pieces
from tests.tools.datasets.exports import BOX, bare_voc, folder_of, found, mask, said, states, voc

LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncrack:0,128,0::\nknot:128,0,0::\n"
RED, GREEN, ELSEWHERE = (128, 0, 0), (0, 128, 0), (120, 60, 30, 20)


def paletted(indices, *colours):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colours).astype(np.uint8).tobytes())
    return image


LAYOUTS = {
    "CVAT's VOC": (
        "JPEGImages/2.jpg",
        {"Annotations/2.xml": bare_voc(1), "SegmentationClass/2.png": mask(RED), "labelmap.txt": LABELMAP}
        | {"SegmentationObject/2.png": mask(GREEN)},
        "knot",
    ),
    "CVAT's masks as levels": ("2.jpg", {"SegmentationClass/2.png": mask(2), "labelmap.txt": LABELMAP}, "knot"),
    "labelme2voc": (
        "JPEGImages/2.jpg",
        {"SegmentationClass/2.png": paletted(mask(1), (0, 0, 0), RED), "class_names.txt": "_background_\nknot"}
        | {"SegmentationClassVisualization/2.jpg": None},
        "knot",
    ),
    "Roboflow": (
        "2.jpg",
        {"2_mask.png": mask(1), "_classes.csv": "Pixel Value, Class\n0, background\n1, knot"},
        "knot",
    ),
    "Roboflow, from a spreadsheet": (
        "2.jpg",
        {"2_mask.png": mask(1), "_classes.csv": "Class;Value;\nknot;1,0;"},
        "knot",
    ),
    "CamVid": ("train/2.png", {"trainannot/2.png": mask(RED), "label_colors.txt": "0 0 0 Void\n128 0 0 knot"}, "knot"),
    "the lumber set": (
        "Images1/2.bmp",
        {"Semantic Maps/2_segm.bmp": mask(RED), "Semantic Map Specification.txt": "[1]\nName=knot\nColor=800000\n"},
        "knot",
    ),
    "KolektorSDD": ("kos01/2.jpg", {"kos01/2_label.bmp": mask()}, "defect"),
    "KolektorSDD2": ("2.png", {"2_GT.png": mask()}, "defect"),
    "the same name": ("2.jpg", {"2.png": mask()}, "defect"),
    "a prefix": ("2.png", {"mask_2.png": mask(1)}, "defect"),
    "sister folders": ("train_images/2.png", {"train_masks/2.png": mask(), "val_images/2.png": None}, "defect"),
    "masks called labels": ("images/2.png", {"labels/2.png": mask()}, "defect"),
    "one bit": ("images/2.png", {"masks/2.png": mask(True, dtype=bool)}, "defect"),
    "16 bits": ("images/2.png", {"masks/2.png": mask(1000, dtype=np.uint16)}, "defect"),
    "JPEG": ("images/2.png", {"masks/2.jpg": mask()}, "defect"),
    "soft edges": ("images/2.png", {"masks/2.png": cv2.blur(mask(), (3, 3))}, "defect"),
    "black on a clear layer": ("images/2.png", {"masks/2.png": mask((0, 0, 0, 255))}, "defect"),
    "a reordered palette": ("images/2.png", {"masks/2.png": paletted(1 - mask(1), (255,) * 3, (0, 0, 0))}, "defect"),
    "anomalib's folders": ("crack/2.png", {"mask/crack/2.png": mask(), "good/2.png": None}, "crack"),
    "MVTec LOCO": ("test/bent/2.png", {"ground_truth/bent/2/0.png": mask(), "test/good/0.png": None}, "bent"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mask_labels_its_image_and_is_no_piece(tmp_path, layout):
    image, files, name = LAYOUTS[layout]
    dataset = load_dataset(folder_of(tmp_path, files | {image: None}))
    assert found(dataset, tmp_path) == [(image, name, BOX)]
    pieces = {image} | {name for name, content in files.items() if content is None and "Visual" not in name}
    for listed in dataset, load_dataset(tmp_path, labels=False), list_pieces([tmp_path], None):
        assert states(listed, tmp_path).keys() == pieces
    assert "left out 1 mask" in said(list_pieces([tmp_path], None))


def test_mvtec_gives_each_of_its_parts(tmp_path):
    train, test = {"train/good/0.png": "good"}, {"test/good/0.png": "good", "test/bent/0.png": "bent"}
    test |= {"test/glue/0.png": "glue", "test/glue/1.png": "flawed glue"}
    masks = {f"ground_truth/{kind}/0_mask.png": mask() for kind in ("bent", "glue")}
    folder_of(tmp_path, dict.fromkeys(train | test) | masks)
    for part, expected in (
        ("", train | test),
        ("train", train),
        ("test", test),
        ("test/bent", {"test/bent/0.png": "bent"}),
    ):
        assert states(load_dataset(tmp_path / part), tmp_path) == expected
    assert states(load_dataset(tmp_path, purpose="scoring"), tmp_path) == test


def test_a_blank_mask_is_a_good_piece_and_no_mask_says_nothing(tmp_path):
    files = {"masks/1.png": mask(), "masks/2.png": mask(0)} | {f"images/{n}.png": None for n in (1, 2, 3)}
    assert list(states(load_dataset(folder_of(tmp_path, files)), tmp_path).values()) == ["defect", "good", None]


def test_a_mask_outlines_its_box_and_adds_what_has_none(tmp_path):
    pixels = mask(RED) + mask(GREEN, ELSEWHERE)
    pixels[10:20, 20:30] = 0
    pixels[9, 20:60] = 224, 224, 192  # VOC's void
    files = {"2.jpg": None, "2.xml": voc(), "SegmentationClass/2.png": pixels, "labelmap.txt": LABELMAP}
    dataset = load_dataset(folder_of(tmp_path, files))
    assert found(dataset, tmp_path) == [("2.jpg", "knot", BOX), ("2.jpg", "crack", ELSEWHERE)]
    dataset.samples[0].labels[0].draw(drawn := np.zeros((100, 200), np.uint8))
    np.testing.assert_array_equal(drawn, pixels[..., 0] == 128)


def test_classes_without_a_legend_are_told_apart(tmp_path):
    dataset = load_dataset(folder_of(tmp_path / "a", {"2.jpg": None, "2_mask.png": mask(1) + mask(2, ELSEWHERE)}))
    assert dataset.classes == ["class_1", "class_2"]
    assert "no labelmap.txt names the masks' classes" in said(dataset)
    files = {"images/2.jpg": None, "masks/knot/2.png": mask(), "masks/crack/2.png": mask(255, ELSEWHERE)}
    assert states(load_dataset(folder_of(tmp_path / "b", files)), tmp_path) == {"b/images/2.jpg": "crack knot"}


@pytest.mark.parametrize("names", [("2.jpg", "2.png"), ("2.png", "2_label.png"), ("labels/2.png",), ("masks/2.png",)])
def test_a_picture_that_is_named_like_a_mask_is_a_piece(tmp_path, names):
    assert len(load_dataset(folder_of(tmp_path, dict.fromkeys(names))).samples) == len(names)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"masks/2.png": None}, "2.png: lies where masks do, but is a picture"),
        ({"masks/2.png": 255 - mask()}, "the masks mark nearly all of each image"),
        ({"masks/2.png": mask()[:50]}, "labelled at 200 x 50 px"),
        (
            {"masks/2.png": mask((1, 2, 3)), "labelmap.txt": LABELMAP},
            r"colour \(1, 2, 3\), for which .* names no class",
        ),
        ({"masks/2.png": mask(1), "_classes.csv": "Pixel Value,Class\n1,"}, "line 2: the class has no name"),
        ({"masks/2.png": mask(1), "labelmap.txt": "knot:red::"}, "line 1: 'red' is not a colour"),
        ({"masks/2.png": b"x"}, "2.png: not a JPEG"),
    ],
)
def test_a_mask_in_doubt_is_refused(tmp_path, files, message):
    with pytest.raises(OksaError, match=message):
        load_dataset(folder_of(tmp_path, files | {"images/2.jpg": None}))
