"""Pascal VOC: one XML file an image."""

from pathlib import Path
from xml.etree import ElementTree

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets.dataset import Label, bounds, pairs
from oksa_tools.datasets.folder import Canvas, Folder, Labelling, blame, read_bytes


def read_voc(folder: Folder) -> Labelling:
    """Read every Pascal VOC file in the folder."""
    labelling = Labelling("Pascal VOC")
    for source in folder.with_suffix(".xml"):
        image = folder.image_for(source.name, source)  # renamed files keep a stale <filename>
        root = _parse(source, is_label=image is not None)
        if root is None:
            continue
        image = image or folder.image_for(root.findtext("filename", "").strip(), source)
        if image is None:
            labelling.absent.append(str(source))
            continue
        with blame(str(source)):
            canvas = Canvas(image, (float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0)))
        labels = []
        for number, element in enumerate(root.iterfind("object"), 1):
            with blame(f"{source}: object {number}"):
                labels.append(canvas.place(_label(element)))
        labelling.add(image, labels, source)
    labelling.classes = sorted({label.class_name for labels in labelling.labels.values() for label in labels})
    return labelling


def _parse(source: Path, is_label: bool) -> ElementTree.Element | None:
    data = read_bytes(source)
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if is_label or b"<annotation" in data:
            raise OksaError(f"{source}: not valid XML: {error}; export it again") from error
        return None
    return root if root.tag == "annotation" else None


def _label(element: ElementTree.Element) -> Label:
    # Roboflow writes <x1>, <y1>, <x2>...; others wrap each pair in an element.
    numbers = [float(part.text or "") for part in element.iterfind("polygon//*") if part.tag[0] in "xy"]
    polygons = (pairs(numbers),) if numbers else ()
    name = element.findtext("name", "")
    corners = [element.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
    if all(corners):
        left, top, right, bottom = (float(str(corner)) for corner in corners)
        return Label(name, (left, top, right - left, bottom - top), polygons)
    if not polygons:
        raise ValueError("it has no <bndbox> with xmin, ymin, xmax and ymax")
    return Label(name, bounds(polygons), polygons)
