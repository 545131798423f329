"""Inspects images, and finds the verdicts on them: in a sheet, in the names of folders, or in defect labels."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.result import Face
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset
from oksa_tools.datasets.verdicts import BAD_WORDS, GOOD_WORDS
from oksa_tools.decision.label_sheet import ImageVerdict, read_label_sheet
from oksa_tools.decision.true_defects import labelled_face
from oksa_tools.parallel import parallel_map

_TIE = 1e-6  # Verdicts that lean less than this cancel out.


@dataclass
class JudgedPiece:
    """One image: what the inspector found in it, and the verdicts on it."""

    path: Path
    checksum: int  # of the pixels
    face: Face
    size: tuple[int, int]  # px: width, height
    labels: list[Label] | None  # of its defects, if it is labelled
    verdicts: list[ImageVerdict]

    @property
    def lean(self) -> float:
        """The mean of the verdicts, weighted by their confidence: from -1 for surely bad to 1 for surely good."""
        return float(np.mean([each.confidence * (1 if each.accept else -1) for each in self.verdicts]))


@dataclass
class JudgedPieces:
    """The usable pieces of a data set."""

    pieces: list[JudgedPiece]
    source: str  # where the verdicts came from, in words
    notes: list[str] = field(default_factory=list)  # for the user, such as what was left out


def load_judged_pieces(
    recipe: Recipe, data: Path, sheet: Path | None, by_rules: bool, progress: Callable[[float], None]
) -> JudgedPieces:
    """Inspect each image that has a verdict. With `by_rules`, the verdict is the rules' on the labelled defects."""
    dataset = load_dataset(data, bit_depth=recipe.bit_depth)
    verdicts, source = _find_verdicts(recipe, dataset, data, sheet, by_rules)
    by_image = defaultdict(list)
    for verdict in verdicts:
        by_image[verdict.image].append(verdict)

    inspector, rules = Inspector(recipe), Grading(rules=recipe.grading.rules)

    def inspect(sample: Sample) -> JudgedPiece:
        image = sample.read()
        inspection, own = inspector.inspect_face(image), by_image[sample.address]
        if by_rules and not inspection.face.fault:
            labelled = labelled_face(inspection, inspector, sample.labels or [])
            own = [ImageVerdict(sample.address, grade(rules, [labelled], "").accept)]
        size, checksum = (image.shape[1], image.shape[0]), zlib.crc32(image.tobytes())
        labels = sample.labels if sample.complete else None
        return JudgedPiece(sample.address, checksum, inspection.face, size, labels, own)

    samples, pieces = [sample for sample in dataset.samples if sample.address in by_image], []
    for piece in parallel_map(inspect, samples):
        pieces.append(piece)
        progress(len(pieces) / len(samples))

    left_out = {
        "have no verdict": [sample.address for sample in dataset.samples if sample.address not in by_image],
        "could not be inspected": [piece.path for piece in pieces if piece.face.fault],
        "have verdicts that cancel out": [piece.path for piece in pieces if abs(piece.lean) < _TIE],
    }
    notes = [f"left out {len(paths)} images that {why}, such as {paths[0]}" for why, paths in left_out.items() if paths]
    usable = [piece for piece in pieces if not piece.face.fault and abs(piece.lean) >= _TIE]
    return JudgedPieces(usable, source, [*dataset.notes, *notes])


def _find_verdicts(
    recipe: Recipe, dataset: Dataset, data: Path, sheet: Path | None, by_rules: bool
) -> tuple[list[ImageVerdict], str]:
    """Return the verdicts, and their source in words. With `by_rules` they only mark the images to be graded."""
    images = [sample.address for sample in dataset.samples]
    if sheet and by_rules:
        raise OksaError("--labels and --by-rules are two sources of verdicts; give one")
    if sheet:
        grades = {each.name: each.accept for each in recipe.grading.rules.grades}
        return read_label_sheet(sheet, images, grades), str(sheet)
    any_defective = any(sample.defective for sample in dataset.samples)
    if not by_rules:
        verdicts = list(_by_folder(images, data))
        if verdicts and not _one_kind(verdicts, any_defective):
            return verdicts, "the folders' names"
    if dataset.labelled or (any_defective and not by_rules):
        known = [each for each in dataset.samples if each.fully_labelled or (each.defective and not by_rules)]
        verdicts = [ImageVerdict(each.address, each.good) for each in known]
        source = "the rules on the labelled defects" if by_rules else "the defect labels: a piece with any is bad"
        return verdicts, source if dataset.labelled else "the folders' names"
    raise OksaError(f"{data}: nothing says which pieces are good; use --labels, good and bad folders, or defect labels")


def _by_folder(images: list[Path], root: Path) -> Iterator[ImageVerdict]:
    """Yield the verdicts that folders' names give. Folders above the data are named for other reasons."""
    root = root.resolve()
    for image in images:
        # The folders as they are named here, and not where a link among them leads.
        lineage = list(image.parents)
        depth = next((n for n, folder in enumerate(lineage) if folder.resolve() == root), 0)
        folders = [folder.name.casefold().replace("_", " ") for folder in lineage[:depth]]
        if name := next((name for name in folders if name in GOOD_WORDS + BAD_WORDS), None):
            yield ImageVerdict(image, name in GOOD_WORDS)


def _one_kind(verdicts: list[ImageVerdict], has_defect_labels: bool) -> bool:
    """Tell whether the folders give only one verdict, as when a labelled set has "good" beside folders of defects."""
    return has_defect_labels and len({verdict.accept for verdict in verdicts}) < 2
