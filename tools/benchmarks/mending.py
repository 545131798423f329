"""How many of a recipe's mistakes one click mends, and what that does to the other images."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Sample
from oksa_tools.evaluation import Matching, Scores, match_inspection, score
from oksa_tools.studio.boards import Board
from oksa_tools.studio.galleries import ErrorKind, mistakes
from oksa_tools.studio.labels import SAME_DEFECT, best_fit
from oksa_tools.tables import Row
from oksa_tools.teaching import CandidatePool, PoolImage, show
from oksa_tools.training.passes import spread_over

ALARMS: dict[str, ErrorKind] = {"false alarms": "falseAlarms", "unknown as sound": "falseAlarms"}
_KINDS: dict[str, ErrorKind] = {"escapes": "escapes", **ALARMS, "wrong class": "wrongClass"}


class _Frame(NamedTuple):
    board: Board
    labels: list[Label]

    def matching(self, inspector: Inspector) -> Matching:
        return match_inspection(self.labels, self.board.inspect_face(inspector))


def count_mended(
    recipe: Recipe, samples: Sequence[Sample], most: int, kinds: Mapping[str, ErrorKind] = _KINDS
) -> list[Row]:
    """Press Mend on up to `most` mistakes of each kind, each time on the recipe as it was given.

    A mistake is mended if `oksa evaluate` no longer counts it. The pool knows none of the labels.
    """
    frames = [_Frame(Board("", each.address.name, each.read), each.labels or []) for each in samples]
    pool = CandidatePool(recipe, [PoolImage(each.board.name, each.board.read) for each in frames])
    inspector = Inspector(recipe)
    before = [frame.matching(inspector) for frame in frames]
    rows: list[Row] = []
    for title, kind in kinds.items():
        found = [
            (index, each.truth)
            for index, matching in enumerate(before)
            for each in mistakes(matching, kind)
            if kind != "falseAlarms" or (each.caption == UNKNOWN) == (title == "unknown as sound")
        ]
        outcomes = [_mend(recipe, frames, before, pool, kind, *each) for each in spread_over(found, most)]
        mended, waiting, escapes, alarms, wrong = np.array(outcomes, int).reshape(-1, 5).sum(axis=0).tolist()
        rows.append(
            {
                "mistake": title,
                "found": len(found),
                "clicked": len(outcomes),
                "mended": mended,
                "said to wait": waiting,
                "elsewhere: escapes": escapes,
                "false alarms": alarms,
                "wrong class": wrong,
            }
        )
    return rows


def _mend(
    recipe: Recipe,
    frames: list[_Frame],
    before: list[Matching],
    pool: CandidatePool,
    kind: ErrorKind,
    index: int,
    truth: Label,
) -> tuple[int, ...]:
    """Return whether it is mended, whether it is said to wait, and the rise of each error on the other frames."""
    frame = frames[index]
    taught, example = show(recipe, frame.board.pixels, frame.board.name, truth, pool)
    inspector = Inspector(taught)
    after = [each.matching(inspector) for each in frames]
    if truth.class_name == SOUND:
        mended = best_fit(truth.bbox, [each.bbox for each in mistakes(after[index], kind)], SAME_DEFECT) is None
    else:
        kinds: set[ErrorKind] = {kind, "escapes"}
        mended = all(each.truth != truth for own in kinds for each in mistakes(after[index], own))
    was, now = (_errors(score(each[:index] + each[index + 1 :])) for each in (before, after))
    return mended, example.waits, *(now - was).tolist()


def _errors(scores: Scores) -> np.ndarray:
    return np.array([scores.escapes, scores.false_alarms, scores.misnamed])
