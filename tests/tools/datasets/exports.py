"""Small label files as the tools write them. Each has one knot at BOX, on an image of 200 x 100 px."""

import json

import numpy as np
import pytest
from PIL import Image

from oksa_fastpath.recipe.labels import box_window

BOX = (20, 10, 40, 30)
YOLO = "1 0.2 0.25 0.2 0.3\n"
NAMES = "crack\nknot\n"
VOC = """<annotation><folder>x</folder><filename>{name}</filename><path>C:\\old\\{name}</path>
<size><width>200</width><height>100</height><depth>3</depth></size>
<object><name>knot</name><difficult>0</difficult>
<bndbox><xmin>20</xmin><ymin>10.0</ymin><xmax>60</xmax><ymax>40</ymax></bndbox>{more}</object></annotation>"""
CVAT_BOX = '<box label="knot" occluded="0" xtl="20.00" ytl="10.00" xbr="60.00" ybr="40.00" z_order="0"/>'
STUDIO_BOX = {"x": 10, "y": 10, "width": 20, "height": 30, "rotation": 0, "rectanglelabels": ["knot"]}
PIECE = np.random.default_rng(0).integers(60, 200, (100, 200, 3), np.uint8)


def voc(name="2.jpg", more=""):
    return VOC.format(name=name, more=more)


def bare_voc(segmented=0):
    return f"<annotation><filename>x.jpg</filename><segmented>{segmented}</segmented></annotation>"


def coco(name="2.jpg", size=(200, 100), categories=({"id": 1, "name": "knot"},), good=(), info=None, **annotation):
    names = [name, *good]
    return json.dumps(
        {
            "images": [
                {"id": n, "file_name": each, "width": size[0], "height": size[1]} for n, each in enumerate(names)
            ],
            "annotations": [{"id": 0, "image_id": 0, "category_id": 1, "bbox": BOX, "segmentation": []} | annotation],
            "categories": categories,
            "info": info or {},
        }
    )


def cvat(shapes=CVAT_BOX, name="2.jpg", subset=""):
    return f"""<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>
<meta><job><labels><label><name>knot</name></label></labels></job></meta>
<image id="0" name="{name}" subset="{subset}" width="200" height="100">{shapes}</image></annotations>"""


def labelme(shape_type="rectangle", points=((60, 40), (20, 10)), name="2.jpg", shapes=None, flags=None, **shape):
    shape = {"label": "knot", "points": points, "group_id": None, "shape_type": shape_type, "flags": {}} | shape
    file = {"version": "5.4.1", "flags": flags or {}, "shapes": [shape] if shapes is None else shapes}
    return json.dumps(file | {"imagePath": name, "imageData": None, "imageHeight": 100, "imageWidth": 200})


def region(value=STUDIO_BOX, kind="rectanglelabels", key="a1"):
    sizes = {"original_width": 200, "original_height": 100, "image_rotation": 0}
    return sizes | {"id": key, "from_name": "label", "to_name": "image", "type": kind, "value": value}


def label_studio(*results, name="/data/upload/1/0a1b2c3d-2.jpg", annotations=None):
    annotations = [{"result": results or [region()], "was_cancelled": False}] if annotations is None else annotations
    return json.dumps([{"id": 1, "annotations": annotations, "predictions": [], "data": {"image": name}}])


def mask(value=255, box=BOX, dtype=np.uint8):
    pixels = np.zeros((100, 200, *np.shape(value)), dtype)
    pixels[box_window(box)] = value
    return pixels


def folder_of(root, files):
    """Write the files. None is an image of a piece."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        else:
            content = PIECE if content is None else content
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
    return root


def found(dataset, root, within=1e-4):
    return [
        (str(sample.path.relative_to(root)), label.class_name, pytest.approx(label.bbox, abs=within))
        for sample in dataset.samples
        for label in sample.labels or []
    ]


def states(dataset, root):
    """Return, by each image's path: good, None, the classes of its labels, or flawed and its class."""

    def state(sample):
        if sample.flawed:
            assert sample.labels is None
            return f"flawed {sample.flaw_class or ''}".strip()
        return "good" if sample.good else sample.labels and " ".join(label.class_name for label in sample.labels)

    return {str(sample.address.relative_to(root)): state(sample) for sample in dataset.samples}


def said(dataset):
    return "\n".join(dataset.notes)
