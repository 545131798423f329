"""Trains the ensemble of nearest-neighbour classifiers: a tabu search picks the features of each distance."""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.decision.models.nearest_ensemble import DISTANCES, NearestEnsemble

# Larger numbers search better. The time grows with the square of the first, and with the second.
_SEARCH_POINTS = 250  # the pieces on which a move is scored
_TRIED = 16  # moves in each step
_TIE_BREAK = 0.1  # the cost of one wrong member beside that of a wrong majority; without it most moves would look alike


class _Move(NamedTuple):
    """Switches one feature of one member on or off."""

    member: int
    feature: int
    cost: float  # of the whole ensemble after the move
    distances: np.ndarray  # [points, points]: the member's, after the move
    wrong: np.ndarray  # bool [points]: where the member is wrong after the move


def fit_nearest_ensemble(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int, steps: int, tenure: int = 8
) -> NearestEnsemble:
    """Search for the features of each member that give the vote its least leave-one-out error.

    `vectors` is float32 [pieces, features]. A feature that was switched stays so for `tenure` steps, unless switching
    it back gives the best ensemble so far.
    """
    random = np.random.default_rng(seed)
    least = vectors.min(axis=0)
    points = np.ascontiguousarray((vectors - least).T)
    sample = random.permutation(len(labels))[:_SEARCH_POINTS]
    sampled, truth, weight = points[:, sample], labels[sample], weights[sample]
    # [members, features, points, points]: what each feature adds to each member's distances
    terms = np.array([distance(sampled[:, :, None], sampled[:, None, :]) for distance in DISTANCES.values()])
    subsets = random.random(terms.shape[:2]) < 0.5
    subsets[:, 0] = True  # Every member needs a feature.
    distances = np.array([of_member[subset].sum(axis=0) for of_member, subset in zip(terms, subsets, strict=True)])
    distances[:, np.eye(len(sample), dtype=bool)] = np.inf  # A point is not its own neighbour.
    wrong = truth[distances.argmin(axis=2)] != truth

    def cost(wrong_votes: np.ndarray) -> float:
        return float(weight @ ((wrong_votes > len(DISTANCES) / 2) + _TIE_BREAK * wrong_votes))

    def attempt(member: int, feature: int) -> _Move:
        if subsets[member, feature]:
            moved = distances[member] - terms[member, feature]
        else:
            moved = distances[member] + terms[member, feature]
        moved_wrong = truth[moved.argmin(axis=1)] != truth
        return _Move(member, feature, cost(wrong.sum(axis=0) - wrong[member] + moved_wrong), moved, moved_wrong)

    best, best_cost = subsets.copy(), cost(wrong.sum(axis=0))
    tabu_until = np.zeros(subsets.shape, int)
    for step in range(steps):
        switchable = np.argwhere(~subsets | (subsets.sum(axis=1, keepdims=True) > 1))
        tried = [attempt(member, feature) for member, feature in random.permutation(switchable)[:_TRIED]]
        allowed = [move for move in tried if move.cost < best_cost or tabu_until[move.member, move.feature] <= step]
        if not allowed:
            continue
        move = min(allowed, key=lambda move: move.cost)
        subsets[move.member, move.feature] ^= True
        tabu_until[move.member, move.feature] = step + tenure
        distances[move.member] = move.distances
        wrong[move.member] = move.wrong
        if move.cost < best_cost:
            best, best_cost = subsets.copy(), move.cost
    return NearestEnsemble(least=least, points=points, labels=labels.astype(np.uint8), subsets=best)
