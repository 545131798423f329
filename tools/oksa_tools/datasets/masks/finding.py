"""Tells masks from pieces: by where they lie, by how they are named, and by what they show."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets.masks.pixels import read_mask
from oksa_tools.datasets.names import folded, is_label_folder, is_mask_folder

_AFFIX = re.compile(r"[_. -](masks?|gt|labels?|segm?|segmentation)$|^(mask|gt)[_-]", re.IGNORECASE)
# These are drawn from labels, but add nothing to them: VOC's instances, labelme's overlays, Label Studio's layers.
_DRAWING_FOLDER = re.compile(r"segmentationobject.*|(segmentationclass|annotations)visualization", re.IGNORECASE)
_BRUSH_LAYER = re.compile(r"task-[0-9]+-annotation-[0-9]+-by-")


def is_drawing(image: Path, top: Path) -> bool:
    """Tell whether an image under the folder `top` is one that labelling tools draw beside their labels."""
    folders = image.parts[len(top.parts) : -1]
    return any(map(_DRAWING_FOLDER.fullmatch, folders)) or bool(_BRUSH_LAYER.match(image.name))


def find_masks(images: Sequence[Path], top: Path, root: Path) -> dict[Path, str]:
    """Return the masks among the images under the folder `top`, each with the name of its image, less the ending.

    `root` is the folder that was given as the pieces', so its own name does not count.
    """
    parents = {image.parent for image in images}
    folders = {each: each.relative_to(root if each.is_relative_to(root) else top).parts for each in parents}
    for_labels = {folder for folder, parts in folders.items() if any(map(is_label_folder, parts))}
    not_png = {(image.parent, folded(image.stem)) for image in images if image.suffix.lower() != ".png"}
    groups: dict[tuple[Path, str], dict[Path, str]] = defaultdict(dict)
    stems = set()  # of the images that are surely pieces
    for image in images:
        stem = _AFFIX.sub("", image.stem)
        if image.parent in for_labels:
            groups[image.parent, "folder"][image] = stem or image.stem
        elif stem and stem != image.stem:
            groups[image.parent, "affix"][image] = stem
        elif image.suffix.lower() == ".png" and (image.parent, folded(stem)) in not_png:
            groups[image.parent, "twin"][image] = stem
        else:
            stems |= {folded(stem), folded(image.name)}
    masks: dict[Path, str] = {}
    for (folder, clue), group in groups.items():
        paired = any(folded(stem) in stems for stem in group.values())
        surely = clue == "folder" and paired and any(map(is_mask_folder, folders[folder]))
        if surely or ((paired or clue == "folder") and _look_like_masks(list(group), clue != "twin")):
            masks |= group
    return masks


def _look_like_masks(images: list[Path], blank_will_do: bool) -> bool:
    """Tell by the first image that is not black: a mask has a few flat colours, and a background."""
    for image in images:
        try:
            mask = read_mask(image)
        except OksaError:
            return False
        if mask.regions and mask.marked < 1:
            return True
        if any(paint.number != 255 for paint in mask.regions):
            return False
    return blank_will_do
