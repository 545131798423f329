"""The formats of label files: one table of how each is recognised, and of its reader or what to export instead."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets.entries import Reading
from oksa_tools.datasets.formats.coco import read_coco
from oksa_tools.datasets.formats.cvat import read_cvat
from oksa_tools.datasets.formats.label_studio import read_label_studio
from oksa_tools.datasets.formats.labelme import read_labelme
from oksa_tools.datasets.formats.text_boxes import read_dota, read_lumber, read_oulu
from oksa_tools.datasets.formats.voc import read_voc
from oksa_tools.datasets.formats.yolo import read_yolo
from oksa_tools.datasets.label_files import read_bytes
from oksa_tools.datasets.names import is_label_folder

_HEAD_BYTES = 4096  # of a file of lines, which is recognised by its first ones
_WHOLE = (".json", ".xml")  # These are searched whole, as their keys come in any order.
_NUMBER = r"-?[\d.,][\d.,eE+-]*"


@dataclass(frozen=True)
class Format:
    """A format of label files. One with no reader is only recognised, so that its labels are not lost in silence."""

    name: str
    endings: tuple[str, ...]  # of the file's name, in lower case
    marks: tuple[str, ...] = ()  # regular expressions, which a file of the format all holds
    read: Callable[[Sequence[Path]], Reading] | None = None
    instead: str = "COCO"  # what to export, if there is no reader
    lists_images: bool = False  # whether one file labels many images, and so can be given as DATA


def _keys(*names: str) -> tuple[str, ...]:
    return tuple(rf'"(?:{name})"\s*:' for name in names)


COCO = Format("COCO", (".json",), _keys("images|image_id", "annotations|categories"), read_coco, lists_images=True)
CVAT = Format("CVAT", (".xml",), (r"<annotations[\s>]", r"<(image|meta)\b"), read_cvat, lists_images=True)
LABEL_STUDIO = Format(
    "Label Studio", (".json",), _keys("annotations|completions", "result"), read_label_studio, lists_images=True
)
LABELME = Format("labelme", (".json",), _keys("shapes", "imagePath"), read_labelme)
VOC = Format("Pascal VOC", (".xml",), (r"<annotation[\s>/]",), read_voc)
LUMBER = Format("the lumber set's _anno.txt", ("_anno.txt",), (), read_lumber)
DOTA = Format("DOTA", (".txt",), (rf"(?m)^\s*({_NUMBER}\s+){{8}}[^\d\s.,+-]",), read_dota)
OULU = Format(
    "Oulu's manlabel.txt", (".txt",), (r"\A\s*[^\s#]+([ \t]+\d+){4}[ \t]+[A-Za-z_]+\s",), read_oulu, lists_images=True
)
# A line has a class number and four more numbers. With a name in place of the class, they must at least be fractions.
_YOLO_LINE = rf"(?m)^\W{{0,4}}(\d[\d.e+]*([ \t,;]+{_NUMBER}){{4}}|\w+([ \t,;]+0[.,]\d+){{4}})"
YOLO = Format("YOLO", (".txt",), (_YOLO_LINE,), read_yolo)

# Where several formats label one image, the earliest of these counts. The later ones hold fewer kinds of shape.
READ_FORMATS = COCO, CVAT, LABEL_STUDIO, LABELME, VOC, DOTA, YOLO, LUMBER, OULU
_CSV = (".csv", ".tsv")
_FOREIGN_FORMATS = (
    Format("CVAT for video", (".xml",), (r"<annotations[\s>]", r"<track\s"), instead="CVAT for images or COCO"),
    Format("dlib's imglab", (".xml",), (r"<dataset[\s>]", r"<image\s+file=")),
    Format("COCO panoptic", (".json",), _keys("segments_info"), instead="COCO instances"),
    Format("COCO results", (".json",), (r"\A\s*\[", *_keys("image_id", "category_id", "bbox"))),
    Format("Label Studio's JSON-MIN", (".json",), _keys("annotation_id", "annotator"), instead="JSON or COCO"),
    Format("CreateML", (".json",), _keys("image|imagefilename", "annotations?", "label", "coordinates")),
    Format("Datumaro", (".json",), _keys("items", "categories", "label_id")),
    Format("VGG Image Annotator", (".json",), _keys("regions", "shape_attributes")),
    Format("VoTT", (".json",), _keys("asset", "regions"), instead="Pascal VOC"),
    Format("Supervisely", (".json",), _keys("objects", "classTitle")),
    Format("Darwin", (".json",), _keys("item|image", "annotations", "bounding_box")),
    Format("Labelbox", (".json", ".ndjson"), _keys("data_row|Labeled Data")),
    Format("SageMaker Ground Truth", (".manifest", ".jsonl"), _keys("source-ref")),
    Format("TFRecord", (".tfrecord", ".record")),
    Format("KITTI", (".txt",), (rf"\A\s*[A-Za-z]\S*([ \t]+{_NUMBER}){{14}}",)),
    Format("Keras YOLO", (".txt",), (r"(?m)^.*\.\w{3,4} (\d+,){4}\d+",)),
    Format("MOT", ("gt.txt",), (r"\A\s*\d+,\d+(,-?[\d.]+){7}",)),
    Format("Label Studio's CSV", _CSV, (r"annotation_id", r"annotator"), instead="JSON or COCO"),
    Format("VGG Image Annotator", _CSV, (r"region_shape_attributes",)),
    Format("CSV with run-length masks", _CSV, (r"(?i)encoded_?pixels",)),
    Format("CSV with boxes", _CSV, (r"(?i)\b(x_?min|x1|xtl|bbox\w*)\b", r"(?i)\b(y_?min|y1|ytl|bbox\w*)\b")),
    Format("CSV with boxes", _CSV, (r"(?im)^.*\.(jpe?g|png|bmp|tiff?)\"?([,;]\d+){4}[,;]\"?[^\d\s]",)),
)
# A foreign format's marks go first, as they are narrower, and so do the tools whose files share keys with COCO.
_RECOGNISED = *_FOREIGN_FORMATS, LABELME, LABEL_STUDIO, COCO, CVAT, VOC, LUMBER, DOTA, OULU, YOLO
_ENDINGS = tuple({ending for each in _RECOGNISED for ending in each.endings})
_CAPTIONS = re.compile(r"(captions|person_keypoints|image_info)_")  # COCO's files for other tasks than finding things


def may_be_labels(path: Path) -> bool:
    """Tell by its ending whether a file could be of any of the formats."""
    return path.name.lower().endswith(_ENDINGS)


def format_of(path: Path) -> Format | None:
    """Return the format of a file by its content, or None if it is no label file."""
    name = path.name.lower()
    if not may_be_labels(path) or _CAPTIONS.match(name):
        return None
    # The marks are ASCII, which this finds in any encoding.
    text = _ascii(read_bytes(path, None if name.endswith(_WHOLE) else _HEAD_BYTES))
    for each in _RECOGNISED:
        if name.endswith(each.endings) and all(re.search(mark, text) for mark in each.marks):
            return each
    return COCO if name.endswith(".json") and _is_cut_short(text) else None


def sort_files(files: Sequence[Path], has_namesake: Callable[[str], bool]) -> dict[Format | None, list[Path]]:
    """Return the files by their formats; None has those that are no labels. `has_namesake` knows the images' names."""
    formats = {path: format_of(path) for path in files}
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in texts:
        by_folder[path.parent].append(path)
    anywhere = next((each for path in texts if (each := formats[path]) in (YOLO, DOTA)), None)
    has_names = any(path.name.lower() == "classes.txt" or path.suffix.lower() in (".names", ".yaml") for path in files)
    for folder, own in by_folder.items():
        named = [path for path in own if has_namesake(path.name)]
        if len(own) == 1 and not named and formats[own[0]] in (YOLO, DOTA) and not is_label_folder(folder.name):
            formats[own[0]] = None  # a lone table of numbers, such as a calibration
        # Cameras leave notes beside their images. So a text that shows no format takes that of the files around it.
        beside = next((formats[path] for path in named if formats[path]), None)
        beside = beside or (anywhere or YOLO if is_label_folder(folder.name) else None)
        for path in named:
            if formats[path] is None:
                empty = beside is None and _is_empty(path)
                formats[path] = (anywhere or (YOLO if has_names else None)) if empty else beside
    sorted_files: dict[Format | None, list[Path]] = defaultdict(list)
    for path, each in formats.items():
        if each is None and path.suffix.lower() == ".json" and not has_namesake(path.name) and _is_empty(path):
            raise OksaError(f"{path}: not a valid COCO file: it is empty; export it again, or remove it")
        sorted_files[each].append(path)
    return sorted_files


def _ascii(data: bytes) -> str:
    return data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")


def _is_empty(path: Path) -> bool:
    return not _ascii(read_bytes(path, _HEAD_BYTES)).strip()


def _is_cut_short(text: str) -> bool:
    """Tell whether text starts as a COCO file, and breaks off before the keys that would show it."""
    if not all(re.search(mark, text) for mark in _keys("images|annotations|categories", "file_name|image_id|name")):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.MsgspecError, RecursionError):
        return True
    return False
