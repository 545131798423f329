"""Which pieces are good: from a sheet, from the names of folders, or from defect labels."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.images import read_image
from oksa_fastpath.result import Face
from oksa_tools.datasets import Label, Sample, load_dataset
from oksa_tools.decision.label_sheet import BAD_WORDS, GOOD_WORDS, Judgement, read_label_sheet
from oksa_tools.decision.true_defects import labelled_face
from oksa_tools.parallel import parallel_map


@dataclass
class JudgedPiece:
    path: Path
    checksum: int  # of the pixels
    face: Face
    size: tuple[int, int]  # px: width, height
    labels: list[Label] | None
    judgements: list[Judgement]

    @property
    def lean(self) -> float:
        """From -1 for surely bad to 1 for surely good: the operators' verdicts, weighted by their confidence."""
        return float(np.mean([each.confidence * (1 if each.accept else -1) for each in self.judgements]))


@dataclass
class JudgedPieces:
    pieces: list[JudgedPiece]
    source: str
    notes: list[str] = field(default_factory=list)


def load_judged_pieces(
    recipe: Recipe, data: Path, sheet: Path | None, by_rules: bool, progress: Callable[[float], None]
) -> JudgedPieces:
    """Inspects each image that has a verdict. With `by_rules`, the recipe's rules judge the labelled defects."""
    dataset = load_dataset(data)
    images = [sample.path for sample in dataset.samples]
    if sheet and by_rules:
        raise OksaError("--labels and --by-rules are two sources of verdicts; give one")
    if sheet:
        grades = {each.name: each.accept for each in recipe.grading.rules.grades}
        judgements, source = read_label_sheet(sheet, images, grades), str(sheet)
    elif (
        not by_rules and (judgements := list(_by_folder(images, data))) and not _one_kind(judgements, dataset.labelled)
    ):
        source = "the folders' names"
    elif dataset.labelled:
        judgements = [Judgement(each.path, not each.labels) for each in dataset.samples if each.labels is not None]
        source = "the rules on the labelled defects" if by_rules else "the defect labels: a piece with any is bad"
    else:
        raise OksaError(
            f"{data}: nothing says which pieces are good; use --labels, good and bad folders, or defect labels"
        )
    by_image = defaultdict(list)
    for judgement in judgements:
        by_image[judgement.image].append(judgement)

    inspector, rules = Inspector(recipe), Grading(rules=recipe.grading.rules)

    def inspect(sample: Sample) -> JudgedPiece:
        image = read_image(sample.path)
        inspection, own = inspector.inspect_face(image), by_image[sample.path]
        if by_rules and not inspection.face.fault:
            own = [
                Judgement(
                    sample.path, grade(rules, [labelled_face(inspection, inspector, sample.labels or [])], "").accept
                )
            ]
        size, checksum = (image.shape[1], image.shape[0]), zlib.crc32(image.tobytes())
        return JudgedPiece(sample.path, checksum, inspection.face, size, sample.labels, own)

    samples, pieces = [sample for sample in dataset.samples if sample.path in by_image], []
    for piece in parallel_map(inspect, samples):
        pieces.append(piece)
        progress(len(pieces) / len(samples))

    notes = list(dataset.notes)
    for why, left_out in {
        "have no verdict": [image for image in images if image not in by_image],
        "could not be inspected": [piece.path for piece in pieces if piece.face.fault],
        "have verdicts that cancel out": [piece.path for piece in pieces if abs(piece.lean) < 1e-6],
    }.items():
        notes += [f"left out {len(left_out)} images that {why}, such as {left_out[0]}"] if left_out else []
    return JudgedPieces([piece for piece in pieces if not piece.face.fault and abs(piece.lean) >= 1e-6], source, notes)


def _by_folder(images: list[Path], root: Path) -> Iterator[Judgement]:
    """Only folders inside the data count: those above it are named for other reasons."""
    root = root.resolve()
    for image in images:
        # The folders as they are named here, and not where a link among them leads.
        lineage = list(image.parents)
        depth = next((n for n, folder in enumerate(lineage) if folder.resolve() == root), 0)
        folders = [folder.name.casefold().replace("_", " ") for folder in lineage[:depth]]
        if name := next((name for name in folders if name in GOOD_WORDS + BAD_WORDS), None):
            yield Judgement(image, name in GOOD_WORDS)


def _one_kind(judgements: list[Judgement], has_defect_labels: bool) -> bool:
    """A labelled set often has a folder of good pieces beside folders named after defects."""
    return has_defect_labels and len({judgement.accept for judgement in judgements}) < 2
