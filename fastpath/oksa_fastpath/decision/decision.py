"""The learned accept/reject decision, as a recipe carries it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field, structs

from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.incremental import EvqClass, FlexfisClass
from oksa_fastpath.decision.models.forest import Forest
from oksa_fastpath.decision.models.nearest_ensemble import NearestEnsemble
from oksa_fastpath.decision.models.network import Network
from oksa_fastpath.decision.models.support_vectors import SupportVectors
from oksa_fastpath.decision.panel import Panel
from oksa_fastpath.decision.pieces.batch import Batch, Piece
from oksa_fastpath.decision.pieces.preprocessing import Preprocessing, Selection
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Defect, Face
from oksa_fastpath.storage import pack, unpack

AnyClassifier = Forest | Network | SupportVectors | NearestEnsemble | EvqClass | FlexfisClass

_SPECK = Defect(class_name="", bbox=(0, 0, 1, 1), bbox_mm=(0, 0, 1, 1), area_mm2=1, node=0)
_TRIAL = [Face(defects=[_SPECK], width_mm=9, length_mm=9)]


class Model(Struct, frozen=True, kw_only=True, eq=False):
    """A classifier trained in batch, and the features that it reads."""

    name: str
    selection: Selection
    classifier: AnyClassifier
    trained_on: tuple[int, ...] = ()  # a checksum of each image, so that none is taken for evidence later

    def confidences(self, features: np.ndarray) -> np.ndarray:
        return self.classifier.confidences(self.selection(features))


class Inputs(NamedTuple):
    """What the panel of operators' classifiers is given for one piece."""

    vector: np.ndarray
    base: np.ndarray  # the confidences of the model, or of the rules


class Decision(Struct, frozen=True, kw_only=True, eq=False):
    preprocessing: Preprocessing
    model: Model | None
    selection: Selection  # the features that the panel reads
    panel: Panel
    agreement: Agreement = field(default_factory=Agreement)
    sorts: bool = False  # if not, it runs in shadow mode

    def __post_init__(self) -> None:
        if self.sorts and (objection := self.agreement.objection):
            raise ValueError(f"the learned decision may not sort: {objection}")
        try:  # arrays from a file that do not fit each other must fail here, and not on the line
            usable = self.panel.confidences(*self.inputs(_TRIAL)).shape == (2,)
        except (ArithmeticError, IndexError, TypeError, ValueError):
            usable = False
        if not usable:
            raise ValueError("the parts of the learned decision do not fit together")

    @staticmethod
    def untaught(class_names: Sequence[str], typical: Sequence[Piece], panel: Panel) -> "Decision":
        """A start without labels. The typical pieces only set the scale of the features."""
        preprocessing = Preprocessing.plain(tuple(class_names))
        features = np.concatenate([preprocessing.features(Batch([piece])) for piece in typical])
        selection = Selection.fit(features, np.arange(features.shape[1]))
        return Decision(preprocessing=preprocessing, model=None, selection=selection, panel=panel)

    def inputs(self, piece: Piece, rules_reject: float = 0.5) -> Inputs:
        features = self.preprocessing.features(Batch([piece]))
        base = self.model.confidences(features)[0] if self.model else np.array([1 - rules_reject, rules_reject])
        return Inputs(self.selection(features)[0], base)

    def in_mode(self, sort: bool) -> "Decision":
        if sort and (objection := self.agreement.objection):
            raise OksaError(f"the learned decision stays in shadow mode: {objection}")
        return structs.replace(self, sorts=sort)

    def copy(self) -> "Decision":
        """One that can be taught without changing the recipe that this one is part of."""
        return unpack(pack(self), Decision)

    def rename_class(self, old: str, new: str) -> "Decision":
        return structs.replace(self, preprocessing=self.preprocessing.rename_class(old, new))
