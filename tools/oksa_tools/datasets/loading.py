"""From a folder or a file to a data set, whichever labels it holds."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import Page, is_image, list_pages, natural_order, settle_bit_depth
from oksa_fastpath.result import SOUND
from oksa_tools.datasets.contents import Contents, list_contents, no_pieces
from oksa_tools.datasets.dataset import BIT_DEPTH_ADVICE, Dataset, Sample
from oksa_tools.datasets.formats import format_of
from oksa_tools.datasets.formats.yolo_project import YAML_ENDINGS, YoloProject, read_project
from oksa_tools.datasets.labelling import ImageLabels, Labelling
from oksa_tools.datasets.names import SPLITS, folded, is_label_folder, is_layout_folder, place_of
from oksa_tools.datasets.notes import Notes
from oksa_tools.datasets.tidying import in_one_spelling, without_debris
from oksa_tools.datasets.verdicts import NameVerdict, folder_verdicts

Purpose = Literal["training", "scoring"]


def load_dataset(
    path: str | Path, labels: bool = True, bit_depth: int | None = None, purpose: Purpose | None = None
) -> Dataset:
    """Load a folder of images, one image, a label file with only the images that it lists, or a YOLO data.yaml.

    With `labels` false, a folder's label files are not even read, so broken ones do no harm. `bit_depth` is the bits
    that the camera fills in 16-bit files. With a `purpose`, data that says which split is for it gives only that one.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a cluster's workers run in folders of their own)
    if not path.exists():
        raise OksaError(f"{path}: no such folder")
    loader = _Loader(labels)
    if path.is_dir():
        loader.add_folder(path, purpose)
    elif is_image(path):
        loader.add_images([path])
    elif path.suffix.lower() in YAML_ENDINGS:
        loader.add_project(read_project(path), purpose)
    else:
        loader.add_label_file(path)
    return loader.dataset(path, bit_depth)


@dataclass
class _Loader:
    """Gathers the samples of one or more folders, and what is to be said of them."""

    labels: bool
    samples: dict[Page, Sample] = field(default_factory=dict)
    formats: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)

    def add_images(self, images: list[Path]) -> None:
        self.samples |= {page: Sample(page.path, None, page=page.number) for page in list_pages(images)}

    def add_folder(self, root: Path, purpose: Purpose | None) -> None:
        if purpose == "scoring" and all((root / name).is_dir() for name in ("train", "test", "ground_truth")):
            self.notes.say(f"left out {root / 'train'}, as only test is for scoring in MVTec AD's layout")
            root /= "test"
        contents = list_contents(root, look_beside=self.labels)
        labelling = self._labelling(contents)
        if self.labels:
            labelling.read(contents.files)
        self._add(labelling, [*contents.images, *sorted(labelling.listed - set(contents.images))])
        contents.note_left_out(self.notes, labelling.unused() if self.labels else None)
        names = {
            name for folder in {image.parent for image in contents.images} for name in folder.parts[len(root.parts) :]
        }
        splits = SPLITS & set(place_of(filter(is_layout_folder, names)))
        if "train" in splits and len(splits) > 1:
            held = min(splits - {"train"})
            self.notes.say(
                f"{root} holds both train and {held}, and all are used; give one's folder to keep them apart"
            )

    def add_label_file(self, source: Path) -> None:
        own = format_of(source)
        if own is None or (own.read and not own.lists_images):
            raise OksaError(
                f"{source}: not a folder, a data.yaml, or a COCO, CVAT or Label Studio file; "
                "give the folder that holds the images and labels"
            )
        labelling = self._labelling(list_contents(source.parents[is_label_folder(source.parent.name)], False))
        labelling.read([source], masks=False)
        self._add(labelling, list(labelling.listed))

    def add_project(self, project: YoloProject, purpose: Purpose | None) -> None:
        if not project.splits:
            raise OksaError(f"{project.source}: names no train, val or test; give the folder of the images and labels")
        wanted = {"training": ["train"], "scoring": ["val", "test"], None: []}[purpose]
        # Roboflow names a test split even where it exports none.
        there = [split for split, paths in project.splits.items() if any(map(project.find, paths))]
        chosen = [split for split in wanted if split in project.splits][:1] or there or list(project.splits)
        if left_out := [split for split in project.splits if split not in chosen]:
            self.notes.say(f"took {' and '.join(chosen)} of {project.source}, and left out {' and '.join(left_out)}")
        parts = [project.images_of(split) for split in chosen]
        folders, single = [each for own, _ in parts for each in own], {each for _, own in parts for each in own}
        for root in dict.fromkeys([*folders, *sorted({image.parent for image in single})]):
            contents = replace(list_contents(root, look_beside=self.labels), is_part=True)
            labelling = self._labelling(contents, project if project.names else None)
            if self.labels:
                labelling.read(contents.files)
            self._add(labelling, [image for image in contents.images if root in folders or image in single])
            contents.note_left_out(self.notes, labelling.unused() if self.labels else None)

    def _labelling(self, contents: Contents, project: YoloProject | None = None) -> Labelling:
        pages = defaultdict(list)
        for page in list_pages(contents.images):
            pages[page.path].append(page)
        verdicts = folder_verdicts({image.parent for image in contents.images}, contents.root)
        return Labelling(contents, dict(pages), verdicts, self.notes, project)

    def _add(self, labelling: Labelling, images: list[Path]) -> None:
        self.formats += labelling.formats
        self.classes += labelling.classes
        # A folder of accepted pieces may hold defects that a grade allows. If labels show any, its name proves nothing.
        mixed = {image.parent for (image, _), known in labelling.known.items() if _sample(Page(image), known).labels}
        for image in images:
            verdict = labelling.verdicts.get(image.parent)
            verdict = None if verdict and verdict.good and image.parent in mixed else verdict
            for page in labelling.pages[image]:
                sample = self._judged(_sample(page, known := labelling.known.get((image, page.number))), verdict)
                by_custom = image.parent in labelling.good_by_custom and len(labelling.pages[image]) == 1
                if by_custom and not known and sample.labels is None and not sample.flawed:
                    self.notes.count(
                        "# image[|s] [has|have] no label file and count[s|] as good, as in Ultralytics", image
                    )
                    sample = replace(sample, labels=[])
                self.samples[page] = sample if self.labels else sample.without_labels()

    def _judged(self, sample: Sample, verdict: NameVerdict | None) -> Sample:
        """Return the sample with the verdict of its folder, where its labels leave room for one."""
        if verdict is None or sample.defective or (sample.good and (verdict.good or not verdict.firm)):
            return sample
        if verdict.good and not sample.complete:
            return sample
        if sample.good:
            self.notes.count(
                "took # image[|s] for flawed by the folder's name, though no defect is labelled", sample.path
            )
        if self.labels or not verdict.good:
            self.formats.append("folder names")
        if verdict.good:
            return replace(sample, labels=[])
        return replace(sample, labels=None, flawed=True, flaw_class=verdict.flaw_class)

    def dataset(self, source: Path, bit_depth: int | None) -> Dataset:
        pages = sorted(self.samples, key=lambda page: (natural_order(page.path), page.number))
        if not pages:
            raise no_pieces(source, self.notes)
        bit_depth = settle_bit_depth(pages, bit_depth, BIT_DEPTH_ADVICE)
        samples = [
            replace(self.samples[page], bit_depth=bit_depth) if bit_depth else self.samples[page] for page in pages
        ]
        samples = without_debris(in_one_spelling(samples, self.notes), self.notes)
        bare = [each.address for each in samples if each.labels is None and not each.flawed and not each.sound]
        if self.labels and len(bare) < len(samples):
            self.notes.count(f"# of {len(samples)} images [is|are] not labelled", *bare)
        used = {label.class_name for sample in samples for label in sample.labels or []}
        used |= {sample.flaw_class for sample in samples if sample.flaw_class}
        spellings = {folded(name): name for name in [*self.classes, *sorted(used)] if name and folded(name) != SOUND}
        classes = list(spellings.values()) if self.labels else []
        return Dataset(samples, classes, self.notes.sentences(), source, bit_depth, list(dict.fromkeys(self.formats)))


def _sample(page: Page, known: ImageLabels | None) -> Sample:
    if known is None:
        return Sample(page.path, None, page=page.number)
    labels = [label for label in known.labels if label.class_name.lower() != SOUND]
    sound = tuple(label for label in known.labels if label.class_name.lower() == SOUND)
    if not labels and (verdict := known.entry.verdict):
        return Sample(page.path, None, flawed=True, flaw_class=verdict.flaw_class, sound=sound, page=page.number)
    return Sample(
        page.path, labels if labels or known.complete else None, complete=known.complete, sound=sound, page=page.number
    )
