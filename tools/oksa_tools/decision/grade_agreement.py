"""Compares the grades from the defects found with the grades from the defects labelled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.decision.true_defects import labelled_face
from oksa_tools.parallel import parallel_map


@dataclass(frozen=True)
class GradeAgreement:
    """The confusion matrix of the grades."""

    counts: np.ndarray  # [grade number from the labels, grade number found]; 0 is not inspected
    accepted: int  # the number of grades that accept

    @property
    def agreement(self) -> float:
        """The share of the pieces, 0 to 1, that get the same grade both ways."""
        return float(self.counts.diagonal()[1:].sum() / self.counts.sum())

    @property
    def largest_share(self) -> float:
        """The greatest share that one grade has, either way. Rules that give most pieces one grade agree easily."""
        return float(max(self.counts.sum(axis=0).max(), self.counts.sum(axis=1).max()) / self.counts.sum())

    @property
    def passed_bad(self) -> int:
        """The number of pieces that are accepted although their labels reject them."""
        return int(self.counts[self.accepted + 1 :, 1 : self.accepted + 1].sum())


def compare_grades(recipe: Recipe, dataset: Dataset, progress: Callable[[float], None]) -> GradeAgreement:
    """Grade each labelled image both ways, by the rules alone: labels have no descriptors for a decision to read."""
    rules = Grading(rules=recipe.grading.rules)
    inspector = Inspector(recipe.replace(grading=rules))
    samples = [sample for sample in dataset.samples if sample.fully_labelled]
    if not any(sample.labels for sample in samples):
        raise OksaError("the images have no defect labels to compare with; give COCO, YOLO or Pascal VOC labels")

    def both(sample: Sample) -> tuple[int, int]:
        inspection = inspector.inspect_face(sample.read())
        truth = grade(rules, [labelled_face(inspection, inspector, sample.labels or [])], "")
        return truth.grade_number, inspector.grade([inspection.face]).grade_number

    counts = np.zeros((len(rules.grade_names) + 1,) * 2, int)
    for done, cell in enumerate(parallel_map(both, samples), 1):
        counts[cell] += 1
        progress(done / len(samples))
    return GradeAgreement(counts, sum(each.accept for each in rules.rules.grades))
