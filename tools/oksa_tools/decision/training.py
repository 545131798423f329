"""From judged pieces to a learned decision in shadow mode, and its trial on other pieces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.classifier import ACCEPT, REJECT, two_classes
from oksa_fastpath.decision.decision import Decision, Model
from oksa_fastpath.decision.panel import DEFAULT_FUSION, DEFAULT_LEARNER, Panel
from oksa_fastpath.decision.pieces.batch import seen_defects
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Rules
from oksa_fastpath.grading.case import Case
from oksa_tools.decision.examples import Examples
from oksa_tools.decision.families import FAMILIES, Setting
from oksa_tools.decision.piece_labels import JudgedPiece
from oksa_tools.decision.preparation import Preparation, prepare
from oksa_tools.decision.thresholds import CRITERIA
from oksa_tools.decision.validation import FOLDS, Trial, cross_validate, small_fits
from oksa_tools.evaluation.matching import box_fits, match


@dataclass(frozen=True)
class DecisionOptions:
    families: Sequence[str] = tuple(FAMILIES)
    criterion: str = "linear"
    learner: str = DEFAULT_LEARNER
    fusion: str = DEFAULT_FUSION
    seed: int = 0

    def __post_init__(self) -> None:
        for kind, names, known in ("classifier", self.families, FAMILIES), ("criterion", [self.criterion], CRITERIA):
            for name in set(names) - set(known):
                raise OksaError(f"there is no {kind} '{name}'; use one of {', '.join(known)}")
        Panel.new(self.learner, self.fusion)


def train_decision(
    pieces: Sequence[JudgedPiece],
    class_names: Sequence[str],
    options: DecisionOptions,
    progress: Callable[[float], None],
) -> tuple[Decision, list[Trial]]:
    """The decision, and each family's cross-validation with the chosen one first."""
    bad = [piece.lean < 0 for piece in pieces]
    if min(sum(bad), len(bad) - sum(bad)) < FOLDS:
        raise OksaError(
            f"there are {len(bad) - sum(bad)} good pieces and {sum(bad)} bad ones; give {FOLDS} or more of each"
        )
    confidence = [abs(piece.lean) for piece in pieces]
    examples = Examples([[piece.face] for piece in pieces], bad, confidence, class_names, _object_labels(pieces))
    how = Preparation(options.criterion)
    with small_fits():
        trials = cross_validate(examples, list(dict.fromkeys(options.families)), how, options.seed, progress)
        decision, features = fit_decision(examples, how, trials[0].family, trials[0].setting, options.seed)
        panel, vectors = Panel.new(options.learner, options.fusion), decision.selection(features)
        # The panel weighs the model by its held-out answers. The order is mixed, as folders are sorted by verdict.
        for index in np.random.default_rng(options.seed).permutation(len(pieces)):
            base = two_classes(trials[0].rejects[index])
            for _, accept, operator, sureness in pieces[index].judgements:
                if operator:
                    panel.learn(vectors[index], base, operator, ACCEPT if accept else REJECT, sureness)
    assert decision.model
    model = structs.replace(decision.model, trained_on=tuple(piece.checksum for piece in pieces))
    return structs.replace(decision, model=model, panel=panel), trials


def fit_decision(
    examples: Examples, how: Preparation, family: str, setting: Setting, seed: int
) -> tuple[Decision, np.ndarray]:
    """One classifier on all the examples, and their features."""
    everything = np.arange(len(examples))
    prepared = prepare(examples, everything, how, seed)
    vectors, weights = prepared.selection(prepared.features), examples.weights(everything)
    classifier = FAMILIES[family].fit(vectors, examples.labels, weights, setting, seed)
    model = Model(name=family, selection=prepared.selection, classifier=classifier)
    selection = prepared.panel_selection(everything)
    return Decision(
        preprocessing=prepared.preprocessing, model=model, selection=selection, panel=Panel.new()
    ), prepared.features


def unseen_pieces(decision: Decision, pieces: Sequence[JudgedPiece]) -> list[JudgedPiece]:
    """Those that the decision was not trained on, and a copied image only once."""
    seen = set(decision.model.trained_on if decision.model else ())
    return list({piece.checksum: piece for piece in pieces if piece.checksum not in seen}.values())


def shadow_run(decision: Decision, rules: Rules, pieces: Sequence[JudgedPiece]) -> Decision:
    """The decision in shadow mode, with its agreement on these pieces. It learns nothing from them."""
    agreement = Agreement()
    for piece in pieces:
        case = Case(rules, [piece.face])
        passes = case.would_pass(case.opinion(decision, case.inputs(decision))[0])
        agreement.add(piece.lean > 0, passes, case.rules_accept, memory=len(pieces))
    return structs.replace(decision, agreement=agreement, sorts=False)


def _object_labels(pieces: Sequence[JudgedPiece]) -> list[int] | None:
    """The class of the label that each found defect fits best; 0 for a false alarm."""
    names = sorted({label.class_name for piece in pieces for label in piece.labels or ()})
    numbers = []
    for piece in pieces:
        defects, labels = [defect for _, defect in seen_defects([piece.face])], piece.labels
        if not (labels and defects):
            numbers += [-1 if labels is None else 0] * len(defects)
            continue
        boxes = [np.array([each.bbox for each in group], float) for group in (labels, defects)]
        for best, hit in zip(
            box_fits(*boxes).argmax(axis=0), match(labels, defects, piece.size).on_target, strict=True
        ):
            numbers.append(names.index(labels[best].class_name) + 1 if hit else 0)
    return numbers if names else None
