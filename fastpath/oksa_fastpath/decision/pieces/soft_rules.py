"""Features in the shape of inspection rules, which are learned from verdicts alone. They are not in the paper."""

from typing import Annotated

import numpy as np
from msgspec import Meta, field

from oksa_fastpath.decision.classifier import logistic
from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS, PieceBatch
from oksa_fastpath.storage import Stored

# How steeply a neighbour stops counting at a cluster's radius, per unit of log(1 + mm). It is our own choice: a steeper
# border is more like a written rule, and gives training less of a gradient to find the radius by. It is the default
# of a stored field, so it never changes.
SHARPNESS = 8.0


class SoftRules(Stored, frozen=True, kw_only=True, eq=False):
    """Scores each defect in several ways, pools each score over the piece, and weighs what was pooled.

    With the raw scores s of a defect, its amount is max(s, 0) and its membership is logistic(s). The pools are:

        the greatest amount, like a limit on the largest size
        the sum of the amounts, like a limit on the summed area
        the sum of the memberships, like a limit on the count
        the greatest membership * sum over the neighbours of membership * logistic(sharpness (radius - gap))

    The last is like a limit on a cluster, and is taken only of the first scores, one for each radius.
    """

    scores: Perceptron  # from a defect's object features to its raw scores
    radii: np.ndarray = field(name="reaches")  # float32 [cluster scores], as log(1 + mm)
    rules: Perceptron  # from the pools to the log odds that each soft rule is broken
    sharpness: Annotated[float, Meta(gt=0, le=1e6)] = SHARPNESS

    @property
    def names(self) -> list[str]:
        """The names of the features, in the order in which `features` gives them."""
        return ["any soft rule", *(f"soft rule {number}" for number in range(self.rules.outputs))]

    def features(self, batch: PieceBatch) -> np.ndarray:
        """Return arcsinh(log odds) as [pieces, names]: that any soft rule is broken, and then that each one is."""
        raw = np.ascontiguousarray(self.scores.scores(batch.objects).transpose(2, 0, 1))  # [scores, pieces, defects]
        amounts, memberships = np.maximum(raw, 0), logistic(raw)

        clustered = memberships[: len(self.radii)]
        near = logistic(self.sharpness * (self.radii[:, None, None, None] - batch.objects[..., -NEIGHBOURS:]))
        of_neighbours = clustered[:, np.arange(batch.pieces)[:, None, None], batch.neighbours]
        clusters = clustered * (near * of_neighbours).sum(axis=3)

        pools = [
            amounts.max(axis=2, initial=0),
            amounts.sum(axis=2),
            memberships.sum(axis=2),
            clusters.max(axis=2, initial=0),
        ]
        log_odds = self.rules.scores(np.concatenate(pools).T)
        any_broken = np.logaddexp.reduce(log_odds, axis=1, keepdims=True)
        return np.arcsinh(np.concatenate([any_broken, log_odds], axis=1))
