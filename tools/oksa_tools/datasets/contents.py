"""Lists what belongs to a folder of data: the files in it, and the labels and masks that lie beside it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import IMAGE_KINDS, is_image, list_files
from oksa_tools.datasets.formats import may_be_labels
from oksa_tools.datasets.label_files import entries_of
from oksa_tools.datasets.masks.finding import find_masks, is_drawing
from oksa_tools.datasets.names import (
    SPLITS,
    is_image_folder,
    is_label_folder,
    is_layout_folder,
    place_of,
    words_of,
)
from oksa_tools.datasets.notes import Notes

_LEVELS_UP = 3  # from images/train/camera1 to the folder that holds `labels`
_OTHER_PICTURES = {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".jfif", ".tga", ".exr", ".dcm", ".pbm", ".psd"}
_OTHER_PICTURES |= {".raw", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".idb", ".cdb", ".hobj", ".npy", ".mp4", ".avi"}


@dataclass
class Contents:
    """The files of the folder `root`, sorted by what they are."""

    root: Path
    top: Path  # the root, or the folder above it that holds its labels
    images: list[Path]  # of pieces under the root, in natural order
    masks: dict[Path, str]  # under the root or beside it, each with its image's name
    files: list[Path]  # under the root, and no images
    drawings: list[Path]  # images that are neither pieces nor masks
    files_beside: list[Path] = field(default_factory=list)  # outside the root, and perhaps labels of its images
    images_beside: list[Path] = field(default_factory=list)  # of the data set's other parts, which those may label too
    is_part: bool = True  # whether the root is surely a part of `top`, and not one of several data sets in it

    def note_left_out(self, notes: Notes, unused: list[Path] | None) -> None:
        """Note all that is no piece. `unused` are the files that are no labels; None if no labels are wanted."""
        if unused is None:
            notes.count("left out # mask[|s]", *self.masks)
        notes.count("left out # picture[|s] that a labelling tool drew", *self.drawings)
        files = [path for path in self.files if not may_be_labels(path)] if unused is None else unused
        pictures = [path for path in files if path.suffix.lower() in _OTHER_PICTURES]
        notes.count(f"left out # picture[|s] that [is|are] not {IMAGE_KINDS}", *pictures)
        kind = "other than images" if unused is None else "that [holds|hold] neither an image nor labels"
        notes.count(
            f"left out # file[|s] {kind}", *(path for path in files if path.suffix.lower() not in _OTHER_PICTURES)
        )


def no_pieces(path: Path, notes: Notes) -> OksaError:
    """Return the error for data with no image to read, which says what it holds instead."""
    return OksaError("; ".join([f"{path}: holds no {IMAGE_KINDS} image of a piece", *notes.sentences()]))


def list_contents(root: Path, look_beside: bool = True) -> Contents:
    """List a folder. Exports keep images and labels side by side, so the labels of a part are looked for above it."""
    inside, beside, top, is_part = list_files(root), list[Path](), root, False
    for child in _ancestry(root) if look_beside else ():
        entries = [entry for entry in entries_of(child.parent) if entry != child]
        folders = [entry for entry in entries if os.path.isdir(entry)]  # noqa: PTH112 (never raises)
        place = set(place_of(root.relative_to(child.parent).parts))
        for_labels = [each for each in folders if is_label_folder(each.name) and set(place_of([each.name])) <= place]
        laid_out = is_layout_folder(child.name) or is_image_folder(child.name)
        alone = bool(for_labels) and all(is_label_folder(each.name) for each in folders)
        loose = [each for each in set(entries) - set(folders) if _may_label(each, child, laid_out)]
        if found := sorted(loose) + [path for folder in for_labels for path in list_files(folder)]:
            beside += [path for path in found if not _is_of_another_split(path, child.parent, place)]
            top, is_part = child.parent, is_part or laid_out or alone
    others = _other_images(root, top) if beside and is_part else []
    images = [path for path in inside + beside + others if is_image(path)]
    drawings = {image for image in images if is_drawing(image, top)}
    masks = find_masks([image for image in images if image not in drawings], top, root)
    return Contents(
        root,
        top,
        images=[path for path in inside if is_image(path) and path not in masks and path not in drawings],
        masks=masks,
        files=[path for path in inside if not is_image(path)],
        drawings=[path for path in inside if path in drawings],
        files_beside=[path for path in beside if not is_image(path)],
        images_beside=[path for path in others if path not in masks and path not in drawings],
        is_part=is_part or top == root,
    )


def _ancestry(root: Path) -> Iterator[Path]:
    """Yield the root, and then each folder above it for as long as those are a data set's own, such as `images`."""
    for level, folder in enumerate([root, *root.parents][:_LEVELS_UP]):
        if folder.parent == folder or (level and not is_layout_folder(folder.name)):
            return
        yield folder


def _may_label(file: Path, folder: Path, laid_out: bool) -> bool:
    """Tell whether a file may list the images of the folder beside it. Any other folder's files are not even read."""
    named_so = is_label_folder(file.stem) or bool(
        {"result", "instances", *words_of(folder.name)} & {*words_of(file.stem)}
    )
    return may_be_labels(file) and (laid_out or named_so) and file.is_file()


def _is_of_another_split(path: Path, top: Path, place: set[str]) -> bool:
    own = set(place_of(path.relative_to(top).parts[:-1])) | set(words_of(path.stem) if path.suffix == ".json" else ())
    return bool(own & SPLITS and place & SPLITS and not own & place & SPLITS)


def _other_images(root: Path, top: Path) -> list[Path]:
    """Return the images of the other parts, so that their labels are not taken for those of namesakes in the root."""
    parts = [each for each in entries_of(top) if is_layout_folder(each.name) and not is_label_folder(each.name)]
    files = [path for part in parts if part.is_dir() and part != root for path in list_files(part)]
    return [path for path in files if is_image(path) and path.parts[: len(root.parts)] != root.parts]
