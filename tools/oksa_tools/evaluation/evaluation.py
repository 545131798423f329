"""Scoring a recipe on a labelled data set. Images stream through, and only a few counts are kept of each."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Result
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.grouping import PieceFiles
from oksa_tools.evaluation.matching import Boxed, Matching, match
from oksa_tools.evaluation.piece_inspector import PieceInspector
from oksa_tools.evaluation.scores import Scores, percent
from oksa_tools.parallel import parallel_map

GALLERY_SIZE = 36
ESCAPES, FALSE_ALARMS, WRONG_CLASSES = "Escapes", "False alarms", "Wrong classes"


class PieceScore(NamedTuple):
    """One image's numbers of labels and mistakes, and its grade."""

    path: Path
    labels: int
    escapes: int
    false_alarms: int
    grade: str


class Mistake(NamedTuple):
    """An escape (with no `defect`), a false alarm (with no `label`) or a wrong class (with both)."""

    sample: Sample
    label: Boxed | None
    defect: Boxed | None

    @property
    def area(self) -> float:
        """The area in px of the label's box, or else of the defect's."""
        shown = self.label or self.defect
        assert shown
        return shown.bbox[2] * shown.bbox[3]


@dataclass
class Evaluation:
    """All that is known of a recipe's results on a data set: scores, pieces, and the largest mistakes by kind."""

    scores: Scores = field(default_factory=Scores)
    pieces: list[PieceScore] = field(default_factory=list)
    largest_mistakes: dict[str, list[Mistake]] = field(default_factory=dict)
    routes: Counter[tuple[bool, bool]] = field(default_factory=Counter)  # of pieces: (has a label, accepted)
    grades: Counter[str] = field(default_factory=Counter)  # of pieces
    not_inspected: list[tuple[Path, str]] = field(default_factory=list)
    piece_scores: list[tuple[bool, float]] = field(default_factory=list)  # whether each is defective, and its score

    def add(self, piece: PieceFiles, result: Result, matchings: list[Matching]) -> None:
        """Count one piece's result, and the matching of each of its faces."""
        defective = any(sample.defective for sample in piece.samples)
        self.routes[defective, result.accept] += 1
        self.piece_scores.append((defective, result.score))
        self.grades[result.grade] += 1
        for sample, matching in zip(piece.samples, matchings, strict=True):
            if sample.fully_labelled:
                self._add_image(sample, result, matching)
            else:  # It is known to be flawed, but not where.
                self.scores.images[True, bool(matching.defects)] += 1

    @property
    def auroc(self) -> float | None:
        """The chance in percent that a defective piece has a higher score than a good one; None without both kinds."""
        bad, good = (np.sort([each for flawed, each in self.piece_scores if flawed == side]) for side in (True, False))
        if not (bad.size and good.size):
            return None
        below = np.searchsorted(good, bad, "left") + np.searchsorted(good, bad, "right")
        return round(float(50 * below.mean() / good.size), 1)

    def routed(self, defective: bool, accepted: bool) -> tuple[int, int]:
        """Return how many of the defective or of the good pieces took this route, and how many there are."""
        return self.routes[defective, accepted], self.routes[defective, True] + self.routes[defective, False]

    def _add_image(self, sample: Sample, result: Result, matching: Matching) -> None:
        path, labels, defects = sample.address, matching.labels, matching.defects
        mistakes = {
            ESCAPES: [Mistake(sample, labels[index], None) for index in matching.escapes],
            FALSE_ALARMS: [Mistake(sample, None, defects[index]) for index in matching.false_alarms],
            WRONG_CLASSES: [Mistake(sample, labels[label], defects[defect]) for label, defect in matching.wrong_class],
        }
        for kind, new in mistakes.items():
            kept = self.largest_mistakes.setdefault(kind, [])
            if new:
                kept[:] = heapq.nlargest(GALLERY_SIZE, kept + new, key=lambda mistake: mistake.area)
        self.scores.add(matching)
        self.pieces.append(
            PieceScore(path, len(labels), len(mistakes[ESCAPES]), len(mistakes[FALSE_ALARMS]), result.grade)
        )
        if not result.inspected:
            self.not_inspected.append((path, result.reason))

    def image_figures(self) -> dict[str, float]:
        """Return the counts of images, and the errors as percentages of the defective and of the good ones."""
        images, defective, good = self.scores.images, self.scores.defective_images, self.scores.good_images
        return {
            "defective": defective,
            "good": good,
            "not_inspected": len(self.not_inspected),
            "defective_missed": percent(images[True, False], defective),
            "good_flagged": percent(images[False, True], good),
            "defective_accepted": percent(*self.routed(defective=True, accepted=True)),
            "good_rejected": percent(*self.routed(defective=False, accepted=False)),
        }

    def readable(self) -> dict[str, Any]:
        """Return the figures as `oksa evaluate --json` prints them."""
        scores = self.scores
        return scores.summary() | {
            "auroc": self.auroc,
            "images": self.image_figures(),
            "grades": dict(self.grades),
            "classes": {
                name: {"defects": labels, "escapes": escapes, "wrong_class": misnamed}
                for name, (labels, escapes, misnamed) in scores.per_class.items()
            },
            "confusion": [
                {"labelled": labelled, "reported": reported, "count": count}
                for (labelled, reported), count in scores.confusion.most_common()
            ],
        }


def labelled_samples(dataset: Dataset, source: Path) -> list[Sample]:
    """Return the samples that are fully labelled, or known to be good or flawed. Raises OksaError if there are none."""
    samples = [sample for sample in dataset.samples if sample.fully_labelled or sample.flawed]
    if not samples:
        raise OksaError(f"{source}: no labels, masks or good pieces to score against; `oksa inspect` needs none")
    return samples


def evaluate(
    inspector: FileInspector,
    samples: list[Sample],
    progress: Callable[[float], None] = lambda share: None,
    cluster: str | None = None,
) -> Evaluation:
    """Inspect and score the samples, each as a piece of its own."""
    pieces = [PieceFiles(sample.path.name, (sample,)) for sample in samples]
    return evaluate_pieces(PieceInspector([inspector]), pieces, progress, cluster)


def evaluate_pieces(
    inspector: PieceInspector, pieces: list[PieceFiles], progress: Callable[[float], None], cluster: str | None = None
) -> Evaluation:
    """Inspect and score the pieces, on every core or on a Dask cluster. `progress` gets the share done, 0 to 1."""
    evaluation = Evaluation()
    answers = parallel_map(partial(_inspect_and_match, inspector), pieces, cluster=cluster)
    for done, (piece, answer) in enumerate(zip(pieces, answers, strict=True), 1):
        evaluation.add(piece, *answer)
        progress(done / len(pieces))
    return evaluation


def _inspect_and_match(inspector: PieceInspector, piece: PieceFiles) -> tuple[Result, list[Matching]]:
    faces = inspector.inspect_faces(piece)
    result, matchings = inspector.grade(faces), []
    for sample, (image, inspection) in zip(piece.samples, faces, strict=True):
        defects = inspection.face.defects if result.inspected else []
        matchings.append(match(sample.labels or [], defects, (image.shape[1], image.shape[0])))
    return result, matchings
