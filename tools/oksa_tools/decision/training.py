"""Trains a learned decision on judged pieces, and tests it in shadow mode on others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.classifier import ACCEPT, REJECT, two_classes
from oksa_fastpath.decision.decision import BatchModel, Decision
from oksa_fastpath.decision.ensemble import DEFAULT_FUSION, DEFAULT_LEARNER, OperatorEnsemble
from oksa_fastpath.decision.pieces.batch import seen_defects
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Rules
from oksa_fastpath.grading.assessment import Assessment
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.families import FAMILIES, Setting
from oksa_tools.decision.piece_labels import JudgedPiece
from oksa_tools.decision.preparation import PreparationOptions, prepare
from oksa_tools.decision.thresholds import CRITERIA
from oksa_tools.decision.validation import FOLDS, ClassifierTrial, cross_validate, small_fits
from oksa_tools.evaluation.matching import box_fits, match


@dataclass(frozen=True)
class DecisionOptions:
    """The options of `oksa decision train`. An unknown name raises `OksaError` at once, before any image is read."""

    families: Sequence[str] = tuple(FAMILIES)
    criterion: str = "linear"
    learner: str = DEFAULT_LEARNER
    fusion: str = DEFAULT_FUSION
    seed: int = 0

    def __post_init__(self) -> None:
        for kind, names, known in ("classifier", self.families, FAMILIES), ("criterion", [self.criterion], CRITERIA):
            for name in set(names) - set(known):
                raise OksaError(f"there is no {kind} '{name}'; use one of {', '.join(known)}")
        OperatorEnsemble.new(self.learner, self.fusion)


def train_decision(
    pieces: Sequence[JudgedPiece],
    class_names: Sequence[str],
    options: DecisionOptions,
    progress: Callable[[float], None],
) -> tuple[Decision, list[ClassifierTrial]]:
    """Return the decision in shadow mode, and each family's cross-validation with the chosen one first."""
    bad = [piece.lean < 0 for piece in pieces]
    if min(sum(bad), len(bad) - sum(bad)) < FOLDS:
        raise OksaError(
            f"there are {len(bad) - sum(bad)} good pieces and {sum(bad)} bad ones; give {FOLDS} or more of each"
        )
    confidence = [abs(piece.lean) for piece in pieces]
    examples = PieceExamples([[piece.face] for piece in pieces], bad, confidence, class_names, _object_labels(pieces))
    preparation = PreparationOptions(options.criterion)
    with small_fits():
        trials = cross_validate(examples, list(dict.fromkeys(options.families)), preparation, options.seed, progress)
        decision, features = fit_decision(examples, preparation, trials[0].family, trials[0].setting, options.seed)
        ensemble = OperatorEnsemble.new(options.learner, options.fusion)
        _teach_operators(ensemble, pieces, decision.selection(features), trials[0].rejects, options.seed)
    assert decision.model
    model = structs.replace(decision.model, trained_on=tuple(piece.checksum for piece in pieces))
    return structs.replace(decision, model=model, ensemble=ensemble), trials


def fit_decision(
    examples: PieceExamples, preparation: PreparationOptions, family: str, setting: Setting, seed: int
) -> tuple[Decision, np.ndarray]:
    """Train one family on all the examples. Return its decision, and the examples' features [pieces, features]."""
    everything = np.arange(len(examples))
    prepared = prepare(examples, everything, preparation, seed)
    vectors, weights = prepared.selection(prepared.features), examples.weights(everything)
    classifier = FAMILIES[family].fit(vectors, examples.labels, weights, setting, seed)
    model = BatchModel(name=family, selection=prepared.selection, classifier=classifier)
    selection = prepared.ensemble_selection(everything)
    ensemble = OperatorEnsemble.new()
    decision = Decision(preprocessing=prepared.preprocessing, model=model, selection=selection, ensemble=ensemble)
    return decision, prepared.features


def _teach_operators(
    ensemble: OperatorEnsemble, pieces: Sequence[JudgedPiece], vectors: np.ndarray, held_out: np.ndarray, seed: int
) -> None:
    """Teach the ensemble the verdicts that name an operator, in a mixed order since folders are sorted by verdict.

    `held_out` is the batch model's confidence in "reject" from cross-validation. Its answers on pieces that it was
    trained on would make the fusion overrate it.
    """
    for index in np.random.default_rng(seed).permutation(len(pieces)):
        base = two_classes(held_out[index])
        for verdict in pieces[index].verdicts:
            if verdict.operator:
                label = ACCEPT if verdict.accept else REJECT
                ensemble.learn(vectors[index], base, verdict.operator, label, verdict.confidence)


def unseen_pieces(decision: Decision, pieces: Sequence[JudgedPiece]) -> list[JudgedPiece]:
    """Return the pieces that the decision was not trained on. Of several copies of an image, one is kept."""
    seen = set(decision.model.trained_on if decision.model else ())
    return list({piece.checksum: piece for piece in pieces if piece.checksum not in seen}.values())


def shadow_run(decision: Decision, rules: Rules, pieces: Sequence[JudgedPiece]) -> Decision:
    """Return the decision in shadow mode, with its agreement on these pieces. It learns nothing from them."""
    agreement = Agreement()
    for piece in pieces:
        assessment = Assessment(rules, [piece.face])
        decision_accepts, _ = assessment.opinion(decision, assessment.inputs(decision))
        passes = assessment.would_pass(decision_accepts)
        agreement.add(piece.lean > 0, passes, assessment.rules_accept, memory=len(pieces))
    return structs.replace(decision, agreement=agreement, sorts=False)


def _object_labels(pieces: Sequence[JudgedPiece]) -> list[int] | None:
    """Number each found defect by the class of the label that fits it best, or return None if there are no labels.

    Classes count from 1. A false alarm is 0, and a defect on a piece that was not labelled is -1.
    """
    names = sorted({label.class_name for piece in pieces for label in piece.labels or ()})
    numbers = []
    for piece in pieces:
        defects, labels = [defect for _, defect in seen_defects([piece.face])], piece.labels
        if not (labels and defects):
            numbers += [-1 if labels is None else 0] * len(defects)
            continue
        boxes = [np.array([each.bbox for each in group], float) for group in (labels, defects)]
        best_labels = box_fits(*boxes).argmax(axis=0)
        on_target = match(labels, defects, piece.size).on_target
        for best, hit in zip(best_labels, on_target, strict=True):
            numbers.append(names.index(labels[best].class_name) + 1 if hit else 0)
    return numbers if names else None
