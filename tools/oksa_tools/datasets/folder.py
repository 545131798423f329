"""What the readers of label formats share: finding the image that a label means, and checking labels against it."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import image_size, image_turn, is_image, list_files
from oksa_tools.datasets.dataset import Box, Label, bounds

MAX_LABEL_FILE_BYTES = 1 << 30
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's
_MASK_FOLDERS = {"SegmentationClass", "SegmentationObject"}  # Pascal VOC's
_KIND_FOLDERS = {"images", "jpegimages", "labels", "annotations"}


def folded(name: str) -> str:
    """Normalise a name for comparing: macOS stores an accent apart from its letter, and Windows ignores case."""
    return unicodedata.normalize("NFKC", name).casefold()


@dataclass
class Labelling:
    """The labels that the files of one format give to a folder's images."""

    format: str
    classes: list[str] = field(default_factory=list)
    labels: dict[Path, list[Label]] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)  # labelled images that are not there
    presumed_good: list[Path] = field(default_factory=list)  # images that the format calls good by saying nothing
    incomplete: set[Path] = field(default_factory=set)  # images whose labels say nothing of the rest
    _sources: dict[Path, Path] = field(default_factory=dict)

    def add(self, image: Path, labels: list[Label], source: Path) -> None:
        """Take an image's labels from the file `source`. A copy is ignored, and different labels raise OksaError."""
        earlier = self.labels.get(image)
        if earlier and labels and earlier != labels:
            raise OksaError(
                f"{image} is labelled twice, differently: in {self._sources[image]} and in {source}; "
                "remove one, or name the COCO file to use instead of the folder"
            )
        if not earlier:
            self.labels[image], self._sources[image] = labels, source


class Folder:
    """All files under a data set's root, with its images indexed by name."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = list_files(root)
        self.images = [path for path in self.files if is_image(path) and _MASK_FOLDERS.isdisjoint(path.parts)]
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_path = {Path(os.path.normpath(image)): image for image in self.images}
        for image in self.images:
            self._by_stem[folded(image.stem)].append(image)

    def with_suffix(self, suffix: str) -> list[Path]:
        """Return the files with this ending, in any letter case."""
        return [path for path in self.files if path.suffix.lower() == suffix]

    def image_for(self, name: str, source: Path) -> Path | None:
        """Find the image that `source` calls `name`, which may be a path on another machine or have another ending."""
        stated = Path(os.path.normpath(source.parent / name.replace("\\", "/")))
        if stated in self._by_path:
            return self._by_path[stated]
        for spelling in name, unquote(name.rpartition("?d=")[2]):
            written = PureWindowsPath(spelling)  # takes both kinds of slash
            for stem in written.stem, _UPLOAD_PREFIX.sub("", written.stem):
                if images := self._by_stem.get(folded(stem)):
                    return images[0] if len(images) == 1 else _closest(images, written, source)
        return stated if is_image(stated) and os.path.isfile(stated) else None  # noqa: PTH113 (never raises)


def _closest(images: list[Path], written: PureWindowsPath, source: Path) -> Path:
    """Among images of one name, as in train/ and val/, the one whose path has most in common with its label's."""
    words = {folded(part) for part in (*source.parent.parts, *written.parent.parts, *source.stem.split("_", 1))}

    def fit(image: Path) -> tuple[int, int, bool]:
        folders = {folded(part) for part in image.parent.parts} - _KIND_FOLDERS
        return len(folders & words), -len(folders - words), image.name == written.name

    best, second = sorted(images, key=fit, reverse=True)[:2]
    if fit(best) == fit(second):
        raise OksaError(f"{source}: '{written.stem}' could be {best} or {second}; rename or remove one")
    return best


def read_bytes(path: Path) -> bytes:
    """Read a label file, or raise OksaError if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_LABEL_FILE_BYTES:
            raise OksaError(f"{path}: larger than the limit of {MAX_LABEL_FILE_BYTES >> 20} MB; split it")
        return path.read_bytes()
    except OSError as error:
        raise OksaError(f"{path}: cannot read the labels: {error.strerror}") from error


def read_text(path: Path) -> str:
    """Read a label file as UTF-8, with or without a byte order mark."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise OksaError(f"{path}: the text is not in UTF-8; save it as UTF-8") from None


@contextmanager
def blame(where: str) -> Iterator[None]:
    """Turn a ValueError about a bad label into an OksaError that names its place."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise OksaError(f"{where}: {error}; correct or remove it") from error


class Canvas:
    """The coordinates of an image as a labelling tool saw it, given the (width, height) that the tool stated."""

    def __init__(self, image: Path, stated: tuple[float, float] | None = None) -> None:
        self.size = image_size(image)
        self._turn = None
        if stated and all(stated) and stated != self.size:
            self._turn = image_turn(image)
            if not (self._turn[0] and stated == self.size[::-1]):
                raise ValueError(
                    f"labelled at {stated[0]:g} x {stated[1]:g} px, but {image} is {self.size[0]} x {self.size[1]}"
                )

    def place(self, label: Label) -> Label:
        """Check the label, and return it in the px of the image as `read_image` gives it."""
        x, y, width, height = label.bbox
        if not math.isfinite(sum(label.bbox) + sum(sum(point) for polygon in label.polygons for point in polygon)):
            raise ValueError("a coordinate is not a number")
        if 0 < max(label.bbox) < 1:
            raise ValueError("the box is smaller than a pixel; its numbers must be pixels, not fractions")
        if not label.class_name.strip():
            raise ValueError("the class has no name")
        if re.search(r"[\x00-\x1f\x7f]", label.class_name.strip()):
            raise ValueError(f"the class name {label.class_name!r} has a control character")
        polygons = tuple(polygon for polygon in label.polygons if len(polygon) >= 3)
        box = label.bbox
        if self._turn or min(width, height) < 0:  # some tools keep the direction of the drag
            box = bounds(((self._point(x, y), self._point(x + width, y + height)),))
            polygons = tuple(tuple(self._point(*point) for point in polygon) for polygon in polygons)
        return Label(label.class_name.strip(), self._clipped(box), polygons)

    def _point(self, x: float, y: float) -> tuple[float, float]:
        if not self._turn:
            return x, y
        _, flip_rows, flip_columns = self._turn  # the tool ignored an EXIF tag that transposes
        return self.size[0] - y if flip_columns else y, self.size[1] - x if flip_rows else x

    def _clipped(self, box: Box) -> Box:
        left, top = max(box[0], 0), max(box[1], 0)
        right, bottom = min(box[0] + box[2], self.size[0]), min(box[1] + box[3], self.size[1])
        if right < left or bottom < top:
            shown = ", ".join(f"{number:g}" for number in box)
            raise ValueError(f"the box ({shown}) lies outside the image of {self.size[0]} x {self.size[1]} px")
        return left, top, right - left, bottom - top
