"""Pascal VOC: one XML file an image."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import pairs
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import number, read_xml
from oksa_tools.datasets.shapes import between, outlined, rectangle


def read_voc(sources: Sequence[Path]) -> Reading:
    """Read Pascal VOC files."""
    reading = Reading()
    from_cvat = {folder for folder in {each.parent for each in sources} if (folder.parent / "labelmap.txt").is_file()}
    if from_cvat:
        reading.loses = "CVAT leaves lines, points and tags out of Pascal VOC; export CVAT for images"
    for source in sources:
        root = read_xml(source)
        written = (root.findtext("filename") or "").strip()
        # A renamed file keeps its stale <filename>, so the file's own name goes first.
        entry = Entry(source, (source.stem + (PureWindowsPath(written).suffix or source.suffix), written))
        with blame(str(source)):
            entry.size = number(root.findtext("size/width") or "0"), number(root.findtext("size/height") or "0")
        for count, element in enumerate(root.iterfind("object"), 1):
            if (element.findtext("deleted") or "").strip() != "1":  # as in the files of MIT's LabelMe
                with blame(f"{source}: object {count}"):
                    entry.add(f"object {count}", _label(element))
        # CVAT writes a polygon only into the mask. Others give each region of the mask a box here as well.
        segmented = (root.findtext("segmented") or "").strip() == "1"
        entry.needs_mask = segmented and (not entry.shapes or source.parent in from_cvat)
        reading.entries.append(entry)
    return reading


def _label(element: Any) -> Label:
    name = element.findtext("name") or ""
    # Roboflow writes <x1>, <y1>, <x2>...; others wrap each pair in an element.
    numbers = [number(part.text) for part in element.iterfind("polygon//*") if part.tag[0] in "xy"]
    corners = [element.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
    if all(corners):
        box = between(*map(number, corners))
        degrees = element.findtext("attributes/attribute[name='rotation']/value") or "0"  # CVAT's
        return Label(name, box, (pairs(numbers),)) if numbers else rectangle(name, box, number(degrees))
    if not numbers:
        raise ValueError("it has no <bndbox> with xmin, ymin, xmax and ymax")
    return outlined(name, [pairs(numbers)])
