"""Trains the ensemble of nearest-neighbour classifiers: a tabu search picks the features of each distance."""

import numpy as np

from oksa_fastpath.decision.models.nearest_ensemble import DISTANCES, NearestEnsemble

_SEARCH_POINTS = 250
_TRIED = 16  # moves in each step


def fit_nearest_ensemble(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int, steps: int, tenure: int = 8
) -> NearestEnsemble:
    """A move switches one feature of one distance. The cost is the leave-one-out error of the vote."""
    random = np.random.default_rng(seed)
    least = vectors.min(axis=0)
    points = np.ascontiguousarray((vectors - least).T)
    sample = random.permutation(len(labels))[:_SEARCH_POINTS]
    own, truth, weight = points[:, sample], labels[sample], weights[sample]
    parts = np.array([distance(own[:, :, None], own[:, None, :]) for distance in DISTANCES.values()])
    subsets = random.random(parts.shape[:2]) < 0.5
    subsets[:, 0] = True
    totals = np.array([part[subset].sum(axis=0) for part, subset in zip(parts, subsets, strict=True)])
    totals[:, np.eye(len(sample), dtype=bool)] = np.inf
    wrong = truth[totals.argmin(axis=2)] != truth

    def cost(votes_wrong: np.ndarray) -> float:
        # The members' own errors break ties, or most moves would look alike.
        return float(weight @ ((votes_wrong > len(DISTANCES) / 2) + 0.1 * votes_wrong))

    def attempt(member: int, feature: int) -> tuple[float, int, int, np.ndarray, np.ndarray]:
        total = (
            totals[member] - parts[member, feature]
            if subsets[member, feature]
            else totals[member] + parts[member, feature]
        )
        own_wrong = truth[total.argmin(axis=1)] != truth
        return cost(wrong.sum(axis=0) - wrong[member] + own_wrong), member, feature, total, own_wrong

    best, best_cost = subsets.copy(), cost(wrong.sum(axis=0))
    tabu_until = np.zeros(subsets.shape, int)
    for step in range(steps):
        moves = np.argwhere(~subsets | (subsets.sum(axis=1, keepdims=True) > 1))
        trials = [attempt(*move) for move in random.permutation(moves)[:_TRIED]]
        if allowed := [trial for trial in trials if trial[0] < best_cost or tabu_until[trial[1:3]] <= step]:
            new_cost, member, feature, total, own_wrong = min(allowed, key=lambda trial: trial[0])
            totals[member], wrong[member], tabu_until[member, feature] = total, own_wrong, step + tenure
            subsets[member, feature] ^= True
            if new_cost < best_cost:
                best, best_cost = subsets.copy(), new_cost
    return NearestEnsemble(least=least, points=points, labels=labels.astype(np.uint8), subsets=best)
