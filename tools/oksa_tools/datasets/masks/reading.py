"""Turns masks into labels, and joins them with the boxes that label files give."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.datasets.entries import Entry, Reading
from oksa_tools.datasets.masks.legends import find_legends
from oksa_tools.datasets.masks.pixels import MaskPaint, read_mask
from oksa_tools.datasets.names import folded, own_words, words_of
from oksa_tools.datasets.shapes import box_fit, joined, shared_area
from oksa_tools.datasets.verdicts import NameVerdict, could_name_defect
from oksa_tools.parallel import parallel_map

_INVERTED = 0.75  # If every mask marks more than this share of its image, it is the sound surface that they mark.
_SAME_BOX = 0.5  # A box and the regions in it are one defect from this intersection over union.


def mask_entry(mask: Path, stem: str) -> Entry:
    """Return the entry by which a mask's image is found. Its shapes are read only once that has been found."""
    # MVTec AD's masks are those of its folder `test`. In MVTec LOCO, a folder named after the image holds its masks.
    truth = next((each for each in mask.parents[:3] if words_of(each.name) == ("gt",)), None)
    is_mvtec = truth is not None and (truth.parent / "test").is_dir()
    if is_mvtec and truth == mask.parent.parent.parent and mask.parent.name.isdecimal():
        return Entry(mask, (f"../../../test/{mask.parent.parent.name}/{mask.parent.name}",))
    return Entry(mask, (stem,), title="test" if is_mvtec else "")


def read_masks(found: Sequence[tuple[Entry, Path]], verdicts: Mapping[Path, NameVerdict]) -> Reading:
    """Fill in the entries of masks, each of which comes with its image. `verdicts` are on the images' folders."""
    masks = list(parallel_map(read_mask, [entry.source for entry, _ in found]))
    legends = find_legends({entry.source.parent for entry, _ in found})
    if masks and not legends and all(mask.marked > _INVERTED for mask in masks):
        raise OksaError(f"{found[0][0].source}: the masks mark nearly all of each image; mark the defects, on black")
    paints = {paint.colour or paint.number for mask in masks for paint in mask.regions}
    reading = Reading([entry for entry, _ in found], helpers={legend.source for legend in legends.values()})
    reading.classes = [name for _, legend in sorted(legends.items()) for name in legend.classes]
    for (entry, image), mask in zip(found, masks, strict=True):
        entry.size, legend = mask.size, legends.get(entry.source.parent)
        by_folder = _class_by_folder(entry.source, image, verdicts)
        for paint, labels in mask.regions.items():
            name = legend.name(paint, entry.source) if legend else by_folder
            if not legend and not name:
                name = UNNAMED if len(paints) == 1 else _numbered(paint)
                if len(paints) > 1:
                    reading.notes = ["no labelmap.txt names the masks' classes, so they are called by their colours"]
            for label in labels if name else []:
                entry.add("a region", replace(label, class_name=name))
    return reading


def with_regions(boxes: list[Label], regions: list[Label]) -> list[Label]:
    """Return an image's labels from its boxes and the regions of its mask.

    Regions that fill a box become its outline. A region in no box of its own class is a further defect.
    """
    labels, free = [], list(regions)
    for box in sorted(boxes, key=lambda box: box.bbox[2] * box.bbox[3]):
        inside = [region for region in free if _belongs(region, box)]
        free = [region for region in free if region not in inside]
        outline = joined(inside)
        fills = outline is not None and box_fit(outline.bbox, box.bbox) >= _SAME_BOX
        labels.append((boxes.index(box), replace(box, polygons=outline.polygons) if outline and fills else box))
    return [label for _, label in sorted(labels, key=lambda each: each[0])] + free


def _belongs(region: Label, box: Label) -> bool:
    named_alike = folded(region.class_name) in (folded(box.class_name), UNNAMED) or region.class_name[:6] == "class_"
    within = shared_area(region.bbox, box.bbox) >= _SAME_BOX * region.bbox[2] * region.bbox[3]
    return (named_alike and within) or box_fit(region.bbox, box.bbox) >= (1 + _SAME_BOX) / 2


def _class_by_folder(mask: Path, image: Path, verdicts: Mapping[Path, NameVerdict]) -> str | None:
    """Return the defect that the image's folder is named after, or the mask's, as in `masks/crack`."""
    verdict, name = verdicts.get(image.parent), mask.parent.name
    if verdict and verdict.flaw_class:
        return verdict.flaw_class
    is_own = folded(name) not in map(folded, image.parts) and len(words_of(name)) == len(own_words(name))
    return name if is_own and could_name_defect(name) else None


def _numbered(paint: MaskPaint) -> str:
    return f"class_{paint.number if paint.number is not None else bytes(paint.colour or ()).hex()}"
