"""Gives each image what the label files, the masks and the names of folders say of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import Page, list_pages, read_header
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.canvas import place_shapes
from oksa_tools.datasets.contents import Contents
from oksa_tools.datasets.entries import Entry, Reading
from oksa_tools.datasets.formats import READ_FORMATS, YOLO, Format, sort_files
from oksa_tools.datasets.formats.yolo import read_yolo
from oksa_tools.datasets.formats.yolo_project import YoloProject
from oksa_tools.datasets.image_index import Doubt, ImageIndex, Match
from oksa_tools.datasets.masks.reading import mask_entry, read_masks, with_regions
from oksa_tools.datasets.names import is_label_folder
from oksa_tools.datasets.notes import Notes
from oksa_tools.datasets.shapes import box_fit
from oksa_tools.datasets.verdicts import NameVerdict

_SAME_DEFECT = 0.5  # Two people have labelled one defect from this intersection over union.
# Exports keep these beside their labels, and they add nothing to them.
_COMPANIONS = {"notes.json", "obj.data", "train.txt", "val.txt", "valid.txt", "test.txt", "labelmap.txt", "classes.txt"}


@dataclass
class ImageLabels:
    """What is known of one image from label files and masks."""

    entry: Entry  # the first that spoke of it
    labels: list[Label]  # with those that show sound places
    complete: bool


@dataclass
class Labelling:
    """What the label files and masks of one folder say of its images."""

    contents: Contents
    pages: dict[Path, list[Page]]  # of each image
    verdicts: dict[Path, NameVerdict]  # on the folders of images
    notes: Notes
    project: YoloProject | None = None  # the YAML file that was given as the data

    known: dict[tuple[Path, int], ImageLabels] = field(default_factory=dict)  # by image and page
    listed: set[Path] = field(default_factory=set)  # every image that a label file names, even outside the folder
    good_by_custom: set[Path] = field(default_factory=set)  # folders in which an image with no label file is good
    formats: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)  # the files that were read

    def __post_init__(self) -> None:
        self._index = ImageIndex([*self.contents.images, *self.contents.images_beside], self.contents.top)
        self._absent: list[Entry] = []
        self._loses = ""

    def read(self, sources: Sequence[Path], masks: bool = True) -> None:
        """Read the label files among `sources`, or else those beside the folder, and then the masks."""
        foreign = self._read_files(sources)
        if not self.listed and not foreign:
            foreign = self._read_beside()
        if masks:
            self._read_masks()
        if foreign and not self.known:
            each, path = foreign[0]
            raise OksaError(
                f"{path}: these labels are in the format {each.name}, which Oksa does not read; export them as "
                f"{each.instead}, or give --no-labels to do without them"
            )
        for each, path in foreign:
            self.notes.count(f"left out # file[|s] in the format {each.name}, which Oksa does not read", path)
            self.used.add(path)
        self._check()

    def _read_files(self, sources: Sequence[Path]) -> list[tuple[Format, Path]]:
        """Read the label files, and return those of formats that are not read."""
        by_format = sort_files(sources, self._index.has_namesake)
        for each in READ_FORMATS:
            if each.read and (own := by_format.get(each)):
                reading = read_yolo(own, self.project) if each is YOLO else each.read(own)
                self.used |= {*own, *reading.helpers}
                self._take(each.name, reading)
        return [(each, path) for each, own in by_format.items() if each and not each.read for path in own]

    def _read_beside(self) -> list[tuple[Format, Path]]:
        try:
            foreign = self._read_files(self.contents.files_beside)
        except OksaError as error:
            if self.contents.is_part:
                raise
            self.notes.say(f"a label file beside this folder was not read: {error}")
            return []
        return foreign if self.contents.is_part else []

    def _take(self, name: str, reading: Reading) -> None:
        absent, own = len(self._absent), dict[tuple[Path, int], ImageLabels]()
        for entry, image in self._found(reading.entries):
            self.listed.add(image)
            page = self._page(entry, image)
            labels = place_shapes(entry, str(image), page.header or read_header(image, page.number))
            if labels or entry.complete or entry.verdict:  # Otherwise the image is only listed.
                self._add(own, (image, page.number), ImageLabels(entry, labels, entry.complete))
        twice = [image for image, page in own if (image, page) in self.known]
        self.notes.count(f"left out the labels in {name} of # image[|s] that another format labels too", *twice)
        if len(twice) == len(own):
            return
        self.known = own | self.known
        self._credit(name, reading)
        self._loses = reading.loses if len(self.formats) == 1 and not any(e.shapes for e in reading.entries) else ""
        if reading.good_without_file and len(self._absent) == absent:  # A missing image may be here, renamed.
            self.good_by_custom |= {image.parent for image, _ in own}

    def _credit(self, name: str, reading: Reading) -> None:
        self.formats.append(name)
        self.classes += reading.classes
        for text in reading.notes:
            self.notes.say(text)

    def _found(self, entries: list[Entry], are_masks: bool = False) -> Iterator[tuple[Entry, Path]]:
        """Yield the entries that label this folder's images, each with its image, and keep those that have none."""
        contents, others = self.contents, set(self.contents.images_beside)
        lists_ours: set[Path] = set()
        missing = []
        for entry, match in zip(entries, self._index.find(entries), strict=True):
            inside = entry.source.parts[: len(contents.root.parts)] == contents.root.parts
            if match and are_masks and match.doubt == Doubt.ELSEWHERE and match.by_folder:
                match = None  # The mask is of another kind of defect than the image's folder holds.
            if match is None:
                missing.append((entry, inside))
            elif match.image not in others and (inside or self._is_ours(match, entry)):
                if match.rival:
                    raise OksaError(
                        f"{entry.source}: '{Path(entry.names[0]).stem}' could be {match.image} or {match.rival}; "
                        "rename or remove one"
                    )
                lists_ours.add(entry.source if entry.title else entry.source.parent)
                yield entry, match.image
        for entry, inside in missing:
            if inside or entry.source in lists_ours or entry.source.parent in lists_ours:
                self._absent.append(entry)

    def _is_ours(self, match: Match, entry: Entry) -> bool:
        """Tell whether an entry beside the folder is for the image in it, and not for another data set's namesake."""
        if match.image not in self.pages:
            return False
        if self.contents.is_part or (match.by_folder and match.doubt == Doubt.NONE):
            return True
        self.notes.say(
            f"{entry.source.parent} beside this folder has labels for images of these names; "
            f"to use them, move both into a folder of their own"
        )
        return False

    def _page(self, entry: Entry, image: Path) -> Page:
        if image not in self.pages:
            self.pages[image] = list_pages([image])
        pages = self.pages[image]
        if entry.page is None:  # A labelling tool shows a file's first page alone.
            return pages[0]
        if (page := next((page for page in pages if page.number == entry.page), None)) is None:
            raise OksaError(f"{entry.where}: the image has no page {entry.page}, counted from 0; correct or remove it")
        return page

    def _add(self, own: dict[tuple[Path, int], ImageLabels], key: tuple[Path, int], new: ImageLabels) -> None:
        """Add an image's labels to those of its format. It may be labelled already, by another person or in a copy."""
        old = own.setdefault(key, new)
        if old is new or (old.labels, old.complete) == (new.labels, new.complete):
            return
        if old.entry.source == new.entry.source:
            self.notes.count("kept every defect that anyone marked in # image[|s] that [is|are] listed again", key[0])
        elif old.labels and new.labels:
            fix = "give the right file instead of the folder" if new.entry.title else "remove the wrong one"
            raise OksaError(
                f"{key[0]} is labelled twice, differently: in {old.entry.source} and in {new.entry.source}; {fix}"
            )
        old.labels += [
            label for label in new.labels if all(box_fit(label.bbox, each.bbox) < _SAME_DEFECT for each in old.labels)
        ]
        old.complete = (old.complete or new.complete) and bool(
            old.labels or not (old.entry.verdict or new.entry.verdict)
        )
        old.entry.verdict = old.entry.verdict or new.entry.verdict

    def _read_masks(self) -> None:
        entries = [mask_entry(mask, stem) for mask, stem in self.contents.masks.items()]
        absent, found = len(self._absent), []
        for entry, image in self._found(entries, are_masks=True):
            known = self.known.get((image, self._page(entry, image).number))
            if known and any(label.polygons for label in known.labels) and not known.entry.needs_mask:
                self.notes.count("left out # mask[|s] whose image has outlines in a label file", entry.source)
            else:
                found.append((entry, image))
        self.notes.count("left out # mask[|s] whose image is missing", *(each.source for each in self._absent[absent:]))
        del self._absent[absent:]
        reading = read_masks(found, self.verdicts)
        self.used |= reading.helpers
        from_masks: set[tuple[Path, int]] = set()
        for entry, image in found:
            page = self._page(entry, image)
            regions = place_shapes(entry, str(image), page.header or read_header(image, page.number))
            known = self.known.setdefault(key := (image, page.number), ImageLabels(entry, [], True))
            if known.entry is entry:
                from_masks.add(key)
            if key in from_masks:  # An image may have a mask for each class.
                known.labels += [region for region in regions if region not in known.labels]
            else:
                known.labels, known.entry.needs_mask = with_regions(known.labels, regions), False
        if found:
            self._credit("masks", reading)
            self._loses = ""

    def _check(self) -> None:
        """Refuse what would leave defects to be learned as sound, and note the labels that have no image."""
        for known in self.known.values():
            if known.entry.needs_mask:
                raise OksaError(
                    f"{known.entry.source}: says that the image is segmented, but its mask is missing; "
                    "add the folder SegmentationClass, or export the labels as COCO"
                )
        if self._loses and not all((each := self.verdicts.get(image.parent)) and each.good for image, _ in self.known):
            raise OksaError(
                f"{next(iter(self.known.values())).entry.source}: no image has a label. {self._loses}. "
                "If every piece is good, keep the images in a folder named good"
            )
        if self._absent and not self.listed:
            entry = self._absent[0]
            elsewhere = self._index.has_namesake(PureWindowsPath(entry.names[0]).name)
            lacks = "in the folder that it is for" if elsewhere else f"under {self.contents.root}"
            raise OksaError(f"{entry.where}: no image {lacks} has this name; add the labelled images")
        self.notes.count("left out the labels of # missing image[|s]", *(entry.where for entry in self._absent))

    def unused(self) -> list[Path]:
        """Return the files under the folder that are neither images nor labels, nor an export's usual companions."""
        files = [path for path in self.contents.files if path not in self.used]
        return [path for path in files if not (self.formats and _is_companion(path))]


def _is_companion(path: Path) -> bool:
    is_cache = path.suffix == ".cache" and (is_label_folder(path.stem) or is_label_folder(path.parent.name))
    return path.name.lower() in _COMPANIONS or "ImageSets" in path.parts or is_cache
