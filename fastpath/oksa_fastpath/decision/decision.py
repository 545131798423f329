"""The learned accept/reject decision, as a recipe carries it."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, field, structs

from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.decision.incremental import EvqClass, FlexfisClass
from oksa_fastpath.decision.models.forest import Forest
from oksa_fastpath.decision.models.nearest_ensemble import NearestEnsemble
from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.decision.models.support_vectors import SupportVectors
from oksa_fastpath.decision.pieces.batch import Piece, PieceBatch
from oksa_fastpath.decision.pieces.preprocessing import FeatureSelection, Preprocessing
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Defect, Face
from oksa_fastpath.storage import Stored, always_stored, pack, unpack

AnyClassifier = Forest | Perceptron | SupportVectors | NearestEnsemble | EvqClass | FlexfisClass

_PROBE_DEFECT = Defect(class_name="", bbox=(0, 0, 1, 1), bbox_mm=(0, 0, 1, 1), area_mm2=1, node=0)
_PROBE_PIECE = [Face(defects=[_PROBE_DEFECT], width_mm=9, length_mm=9)]


class BatchModel(Stored, frozen=True, kw_only=True, eq=False):
    """A classifier that was trained in batch, and the features that it reads."""

    name: str  # of its family, as `oksa decision train --classifier` takes it
    selection: FeatureSelection
    classifier: AnyClassifier
    trained_on: tuple[int, ...] = always_stored(())  # a checksum of each image, so that none is taken as evidence later

    def confidences(self, features: np.ndarray) -> np.ndarray:
        """Return the confidences [pieces, 2] in accept and reject, from all of the features [pieces, features]."""
        return self.classifier.confidences(self.selection(features))


class EnsembleInputs(NamedTuple):
    """What the ensemble of the operators' classifiers is given for one piece."""

    vector: np.ndarray  # float32 [selected features]
    base: np.ndarray  # [2]: the confidences of the batch model, or of the rules, in accept and reject


class Decision(Stored, frozen=True, kw_only=True, eq=False):
    """Describes a piece by its defects, classifies it, and fuses that answer with what the operators have taught.

    Teaching changes `ensemble` and `agreement` in place, so teach only a `copy` of a recipe's decision.
    """

    preprocessing: Preprocessing
    model: BatchModel | None  # None when the decision starts from the rules
    selection: FeatureSelection  # the features that the ensemble reads
    ensemble: OperatorEnsemble = field(name="panel")
    agreement: Agreement = field(default_factory=Agreement)
    sorts: bool = always_stored(False)  # if not, it runs in shadow mode
    # Without a model, the base confidence in the rules' answer is 0.5 + rules_lean + rules_lean_per_certainty * their
    # certainty, so 0.55 to 0.95. Both are our own choices: the more it leans, the harder the rules are to outvote.
    rules_lean: Annotated[float, Meta(ge=0, le=0.5)] = 0.05
    rules_lean_per_certainty: Annotated[float, Meta(ge=0, le=0.5)] = 0.4

    def __post_init__(self) -> None:
        if self.sorts and (objection := self.agreement.objection):
            raise ValueError(f"the learned decision may not sort: {objection}")
        if self.rules_lean + self.rules_lean_per_certainty > 0.5:
            raise ValueError("rules_lean and rules_lean_per_certainty add up to more than 0.5")
        try:  # Arrays from a file that do not fit each other must fail here, and not on the line.
            usable = self.ensemble.confidences(*self.inputs(_PROBE_PIECE)).shape == (2,)
        except (ArithmeticError, IndexError, TypeError, ValueError):
            usable = False
        if not usable:
            raise ValueError("the arrays of the learned decision do not fit together")

    @staticmethod
    def untaught(class_names: Sequence[str], typical: Sequence[Piece], ensemble: OperatorEnsemble) -> "Decision":
        """Return a decision without a batch model. The typical pieces only set the scale of the features."""
        preprocessing = Preprocessing.plain(tuple(class_names))
        features = np.concatenate([preprocessing.features(PieceBatch([piece])) for piece in typical])
        selection = FeatureSelection.fit(features, np.arange(features.shape[1]))
        return Decision(preprocessing=preprocessing, model=None, selection=selection, ensemble=ensemble)

    def inputs(self, piece: Piece, rules_reject: float = 0.5) -> EnsembleInputs:
        """Return what the ensemble reads. `rules_reject`, from 0 to 1, is the base confidence if there is no model."""
        features = self.preprocessing.features(PieceBatch([piece]))
        base = self.model.confidences(features)[0] if self.model else np.array([1 - rules_reject, rules_reject])
        return EnsembleInputs(self.selection(features)[0], base)

    def in_mode(self, sort: bool) -> "Decision":
        """Return the decision sorting or in shadow mode. Raises `OksaError` if it lacks the evidence to sort."""
        if sort and (objection := self.agreement.objection):
            raise OksaError(f"the learned decision stays in shadow mode: {objection}")
        return structs.replace(self, sorts=sort)

    def copy(self) -> "Decision":
        """Return a deep copy, which can be taught without changing the recipe that holds this decision."""
        return unpack(pack(self), Decision)

    def rename_class(self, old: str, new: str) -> "Decision":
        """Return the same decision with a class of defect under its new name."""
        return structs.replace(self, preprocessing=self.preprocessing.rename_class(old, new))
