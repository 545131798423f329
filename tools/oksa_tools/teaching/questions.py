"""Oksa asks: the candidates whose answers would teach it most."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.teaching import Examples
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.teaching.pool import CandidatePool, Place
from oksa_tools.training.answers import AnswerModel, look_distances
from oksa_tools.training.passes import spread_over

_TURNS = "class", "border", "doubt", "border"  # what the questions are about, in turn
_NEIGHBOURS, _DENSITY_SAMPLE = 10, 1500
# Over fewer recent answers, a lucky run on real lumber looks like the end of learning.
_RECENT, _FEWEST, _SETTLED = 30, 40, 0.06  # answers; answers; the share of findings that the recent ones changed
_BENEFIT_SAMPLE = 3000  # candidates


class Question(NamedTuple):
    """A candidate to be named, or called sound."""

    candidate: int  # in the pool
    guess: str  # a class or SOUND, for an answer by one key; UNKNOWN if there is none
    reason: str


class Benefit(NamedTuple):
    """What the answers since the last learning have taught."""

    answers: int
    recent: int  # of them
    recent_change: float  # the share of the findings whose guess the recent ones have changed
    settled: bool  # More answers have stopped helping, so it is time to learn.


class _Opinion(NamedTuple):
    model: AnswerModel
    classes: np.ndarray  # by the recipe. This and the rest have a row for each candidate.
    chances: np.ndarray  # of a defect
    class_chances: np.ndarray
    guesses: np.ndarray


class Questioner:
    """Chooses questions from a pool. It learns of the answers from the recipe's examples."""

    def __init__(self, pool: CandidatePool, seed: int = 0) -> None:
        self._pool, self._rng = pool, np.random.default_rng(seed)
        scaled = pool.looks * pool.look_scale
        some = scaled[self._rng.permutation(len(scaled))[:_DENSITY_SAMPLE]]
        neighbours = max(min(_NEIGHBOURS, len(some) - 1), 0)
        parts = [
            np.sort(look_distances(part, some), axis=1)[:, neighbours]
            for part in np.array_split(scaled, 1 + len(scaled) // 4000)
            if len(part)
        ]
        self._spacing = np.concatenate([*parts, np.empty(0)]) + 0.5  # how far each lies from its like

    def ask(self, recipe: Recipe, passed: Collection[Place] = ()) -> Question | None:
        """Return the next question, or None if none is left. It is about no place that was `passed` over."""
        pool = self._pool
        open_ones = ~(pool.answered(recipe) | pool.at(passed)) & (pool.labelled_as == "")
        if not open_ones.any():
            return None
        model, classes, chances, class_chances, guesses = self._opinion(recipe, range(len(pool.looks)))
        # A candidate counts as covered when an example lies as near to it as its own neighbours do.
        uncovered = np.minimum(model.distances(pool.looks) / self._spacing, 1.5)
        ranked = np.sort(np.pad(class_chances, [(0, 0), (2, 0)]), axis=1)
        turn = _TURNS[len(model.names) % len(_TURNS)]
        worth, reason = {
            "class": (chances**2, "typical of many that have no example yet"),
            "border": ((4 * chances * (1 - chances)) ** 3, "on the border of sound"),
            "doubt": (chances**2 * (1.02 - ranked[:, -1] + ranked[:, -2]) ** 3, "between two classes"),
        }[turn if len(model.classes) > 1 or turn != "doubt" else "class"]
        # The border is to be drawn where most candidates lie, so there an odd one is favoured less.
        uncovered **= 2 if turn == "border" else 4
        weights = (np.where(classes == UNKNOWN, worth.max(), worth) * uncovered + 1e-12) * open_ones
        chosen = int(self._rng.choice(len(weights), p=weights / weights.sum()))
        guess = str(guesses[chosen])
        if len(model.classes) < 2 and guess not in (SOUND, classes[chosen]):  # It knows no other name.
            guess = UNKNOWN
        return Question(chosen, guess, "unlike all that it knows" if classes[chosen] == UNKNOWN else reason)

    def benefit(self, recipe: Recipe) -> Benefit:
        """Return how much the latest answers have taught. It depends on the recipe alone, so Undo takes it back too."""
        examples, pool = recipe.examples, self._pool
        answers = sum(not each.learned for each in examples.shown) if examples else 0
        if not (examples and (recent := min(answers, _RECENT))):
            return Benefit(0, 0, 0.0, settled=False)
        earlier = recipe.replace(examples=structs.replace(examples, shown=examples.shown[:-recent]))
        some = spread_over(range(len(pool.looks)), _BENEFIT_SAMPLE)
        was, now = (self._opinion(each, some).guesses for each in (earlier, recipe))
        change = float((was != now).sum() / max(((was != SOUND) | (now != SOUND)).sum(), 1))
        return Benefit(answers, recent, change, settled=answers >= _FEWEST and change < _SETTLED)

    def _opinion(self, recipe: Recipe, among: Sequence[int]) -> _Opinion:
        pool = self._pool
        model = AnswerModel(recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes()))
        looks, classes = pool.looks[list(among)], pool.classes(recipe, among)
        chances, class_chances = (
            model.chance_of_defect(looks, pool.confidences[list(among)]),
            model.class_chances(looks),
        )
        return _Opinion(model, classes, chances, class_chances, _guesses(model, classes, chances, class_chances))


def _guesses(model: AnswerModel, classes: np.ndarray, chances: np.ndarray, class_chances: np.ndarray) -> np.ndarray:
    """The recipe's class stands, unless it has none to give. Enough answers move the border of sound."""
    named = (
        np.array(model.classes, str)[class_chances.argmax(axis=1)] if model.classes else np.full(len(classes), UNKNOWN)
    )
    sound = chances < 0.5 if model.knows_sound else classes == SOUND
    return np.where(sound, SOUND, np.where(np.isin(classes, [SOUND, UNKNOWN, UNNAMED]), named, classes))
