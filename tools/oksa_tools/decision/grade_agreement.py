"""Compares the grades from the defects found with the grades from the defects labelled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oksa_fastpath.grading import Grading, grade
from oksa_tools.decision.true_defects import labelled_face
from oksa_tools.decision.value_agreement import ValueAgreement
from oksa_tools.evaluation.grouping import PieceFiles
from oksa_tools.evaluation.piece_inspector import PieceInspector
from oksa_tools.parallel import parallel_map


@dataclass(frozen=True)
class GradeAgreement:
    """The confusion matrix of the grades."""

    counts: np.ndarray  # [grade number from the labels, grade number found]; 0 is not inspected
    accepted: int  # the number of grades that accept
    values: ValueAgreement | None  # if the rules cut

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


def compare_grades(
    inspector: PieceInspector, pieces: Sequence[PieceFiles], progress: Callable[[float], None]
) -> GradeAgreement:
    """Grade each labelled piece both ways, by the rules alone: labels have no descriptors for a decision to read."""
    rules = inspector.recipe.grading.rules
    grading = Grading(rules=rules)

    def both(piece: PieceFiles) -> tuple[int, int, ValueAgreement]:
        inspections = [inspection for _, inspection in inspector.inspect_faces(piece)]
        labelled = [
            labelled_face(inspection, camera.inspector, sample.labels or [])
            for inspection, camera, sample in zip(inspections, inspector.cameras, piece.samples, strict=True)
        ]
        truth, found = (
            grade(grading, labelled, "", cutting=False),
            grade(grading, [each.face for each in inspections], ""),
        )
        values = ValueAgreement.of(rules, found.parts, labelled) if rules.cut else ValueAgreement()
        return truth.grade_number, found.grade_number, values

    counts, total = np.zeros((len(rules.grades) + 1,) * 2, int), ValueAgreement()
    for done, (true_grade, found_grade, values) in enumerate(parallel_map(both, pieces), 1):
        counts[true_grade, found_grade] += 1
        total += values
        progress(done / len(pieces))
    return GradeAgreement(counts, sum(each.accept for each in rules.grades), total if rules.cut else None)
