"""Oksa asks: the candidates whose answers would teach it most."""

from typing import NamedTuple

import numpy as np

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.teaching import Examples
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.teaching.pool import CandidatePool
from oksa_tools.training.answers import AnswerModel, look_distances

_TURNS = "class", "border", "class", "doubt"  # what the questions are about, in turn
_NEIGHBOURS, _DENSITY_SAMPLE = 10, 1500
_RECENT, _FEWEST, _SETTLED = 10, 40, 0.03  # answers; answers; the share of findings that the recent ones changed


class Question(NamedTuple):
    """A candidate to be named, or called sound."""

    candidate: int  # in the pool
    guess: str  # a class or SOUND, for an answer by one key; UNKNOWN if there is none
    reason: str


class Questioner:
    """Chooses questions from a pool. It learns of the answers from the recipe's examples."""

    def __init__(self, pool: CandidatePool, seed: int = 0) -> None:
        self._pool, self._rng = pool, np.random.default_rng(seed)
        self._passed = np.zeros(len(pool.looks), bool)
        self._guesses: dict[int, np.ndarray] = {}  # of every candidate, by the number of examples at the time
        scaled = pool.looks * pool.look_scale
        some = scaled[self._rng.permutation(len(scaled))[:_DENSITY_SAMPLE]]
        neighbours = max(min(_NEIGHBOURS, len(some) - 1), 0)
        parts = [
            np.sort(look_distances(part, some), axis=1)[:, neighbours]
            for part in np.array_split(scaled, 1 + len(scaled) // 4000)
            if len(part)
        ]
        self._spacing = np.concatenate([*parts, np.empty(0)]) + 0.5  # how far each lies from its like

    def skip(self, candidate: int) -> None:
        """Ask no more about a candidate."""
        self._passed[candidate] = True

    def ask(self, recipe: Recipe) -> Question | None:
        """Return the next question, or None if none is left."""
        pool = self._pool
        open_ones = ~(pool.answered(recipe) | self._passed) & (pool.known.labelled_as == "")
        if not open_ones.any():
            return None
        examples = recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes())
        model, classes = AnswerModel(examples), pool.classes(recipe)
        chances, class_chances = model.chance_of_defect(pool.looks, pool.confidences), model.class_chances(pool.looks)
        guesses = self._guesses[len(examples.shown)] = _guesses(model, classes, chances, class_chances)
        # A candidate counts as covered when an example lies as near to it as its own neighbours do.
        uncovered = np.minimum(model.distances(pool.looks) / self._spacing, 1.5) ** 4
        ranked = np.sort(np.pad(class_chances, [(0, 0), (2, 0)]), axis=1)
        turn = _TURNS[len(examples.shown) % len(_TURNS)]
        worth, reason = {
            "class": (chances**2, "typical of many that have no example yet"),
            "border": ((4 * chances * (1 - chances)) ** 3, "on the border of sound"),
            "doubt": (chances**2 * (1.02 - ranked[:, -1] + ranked[:, -2]) ** 3, "between two classes"),
        }[turn if len(model.classes) > 1 or turn != "doubt" else "class"]
        weights = (np.where(classes == UNKNOWN, worth.max(), worth) * uncovered + 1e-12) * open_ones
        chosen = int(self._rng.choice(len(weights), p=weights / weights.sum()))
        return Question(
            chosen, str(guesses[chosen]), "unlike all that it knows" if classes[chosen] == UNKNOWN else reason
        )

    @property
    def recent_change(self) -> float | None:
        """The share of the findings whose guess the last ten answers have changed, or None before there are ten."""
        latest = max(self._guesses, default=0)
        earlier = [count for count in self._guesses if count <= latest - _RECENT]
        if not earlier:
            return None
        was, now = self._guesses[max(earlier)], self._guesses[latest]
        return float((was != now).sum() / max(((was != SOUND) | (now != SOUND)).sum(), 1))

    @property
    def settled(self) -> bool:
        """Whether more answers have stopped helping, so that it is time to learn."""
        change = self.recent_change
        return change is not None and len(self._guesses) >= _FEWEST and change < _SETTLED


def _guesses(model: AnswerModel, classes: np.ndarray, chances: np.ndarray, class_chances: np.ndarray) -> np.ndarray:
    """The recipe's class stands, unless it has none to give. Enough answers move the border of sound."""
    named = (
        np.array(model.classes, str)[class_chances.argmax(axis=1)] if model.classes else np.full(len(classes), UNKNOWN)
    )
    sound = chances < 0.5 if model.knows_sound else classes == SOUND
    return np.where(sound, SOUND, np.where(np.isin(classes, [SOUND, UNKNOWN, UNNAMED]), named, classes))
