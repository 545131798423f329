"""What the examples say of other candidates, by their looks. It is fitted in milliseconds, after every answer."""

import numpy as np
from scipy.special import expit, logit

from oksa_fastpath.recipe.teaching import LOOK_SIZE, Examples
from oksa_fastpath.result import SOUND

_FEWEST = 8  # answers of both kinds, before they say where sound ends
_LOOK_WEIGHT = 0.16  # of a scaled look against the recipe's logit, which sets how much each is regularised
_VIEW_WEIGHT = 0.3  # the same for a teacher's view, which tells more
_CLASS_STRENGTH = 0.1  # scikit-learn's C


class AnswerModel:
    """Two logistic regressions on the examples: is a candidate a defect, and of which class.

    With a teacher's `views` of the examples, float32 [examples, features], the candidates must come with theirs.
    """

    def __init__(self, examples: Examples, views: np.ndarray | None = None) -> None:
        from sklearn.linear_model import LogisticRegression

        self.scale, shown = np.frombuffer(examples.look_scale, np.float32), examples.shown
        self.looks = (
            np.frombuffer(b"".join(each.look for each in shown), np.float32).reshape(-1, LOOK_SIZE) * self.scale
        )
        self._mean = self.looks.mean(axis=0) if shown else np.zeros(LOOK_SIZE, np.float32)
        self.looks = self.looks - self._mean
        self.names = np.array([each.label.class_name for each in shown], str)
        defects = self.names != SOUND
        # An example that has been learned has the confidence of other networks than today's.
        asked = np.array([each.confidence is not None and not each.learned for each in shown], bool)
        self._finding = self._naming = None
        if min((asked & defects).sum(), (asked & ~defects).sum()) >= _FEWEST:
            confidences = np.array([each.confidence or 0 for each in shown])
            self._finding = LogisticRegression(max_iter=300).fit(
                _evidence(self.looks, views, confidences)[asked], defects[asked]
            )
        self.classes = sorted(set(self.names[defects].tolist()))
        if len(self.classes) > 1:
            self._naming = LogisticRegression(C=_CLASS_STRENGTH, max_iter=300).fit(
                _with_views(self.looks, views)[defects], self.names[defects]
            )

    @property
    def knows_sound(self) -> bool:
        """Whether there are enough answers for `chance_of_defect` to say more than the recipe does."""
        return self._finding is not None

    def _scaled(self, looks: np.ndarray) -> np.ndarray:
        return np.asarray(looks * self.scale - self._mean)

    def chance_of_defect(
        self, looks: np.ndarray, confidences: np.ndarray, views: np.ndarray | None = None
    ) -> np.ndarray:
        """Return a chance for each candidate. `looks` is float32 [candidates, LOOK_SIZE], not yet scaled."""
        if self._finding is None or not len(looks):
            return confidences
        return np.asarray(expit(self._finding.decision_function(_evidence(self._scaled(looks), views, confidences))))

    def class_chances(self, looks: np.ndarray, views: np.ndarray | None = None) -> np.ndarray:
        """Return [candidates, `classes`]."""
        if self._naming is None or not len(looks):
            return np.ones((len(looks), len(self.classes)))
        return np.asarray(self._naming.predict_proba(_with_views(self._scaled(looks), views)))

    def distances(self, looks: np.ndarray, defects_only: bool = False) -> np.ndarray:
        """Return each candidate's distance from the nearest example, which is infinite without one."""
        known = self.looks[self.names != SOUND] if defects_only else self.looks
        return np.asarray(look_distances(self._scaled(looks), known).min(axis=1, initial=np.inf))


def look_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances [first, second] between scaled looks."""
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.asarray(np.sqrt(squares.clip(0)))


def _with_views(looks: np.ndarray, views: np.ndarray | None, weight: float = 1.0) -> np.ndarray:
    return looks if views is None else np.hstack([looks, weight * views])


def _evidence(looks: np.ndarray, views: np.ndarray | None, confidences: np.ndarray) -> np.ndarray:
    appearance = _with_views(_LOOK_WEIGHT * looks, views, _VIEW_WEIGHT)
    return np.column_stack([logit(confidences.clip(1e-3, 1 - 1e-3)), appearance])
