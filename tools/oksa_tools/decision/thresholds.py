"""Adaptive feature calculation (the paper, 3.2): finds the thresholds that best separate good pieces from bad.

Each criterion minimises J, the within-class over the between-class scatter, as one kind of classifier meets it (Table
1). Every feature is known at every threshold beforehand, so a search reads only means and covariances. A criterion
takes the good and the bad pieces as [pieces, features, thresholds], and returns a threshold for each feature.
"""

from collections.abc import Callable

import numpy as np

_RIDGE = 1e-3  # is added to the within-class variances, of about 1, so that none is 0


def for_tree(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """Minimise J = sum of (within / between) over the axes. Each term has its own threshold, so this is exact."""
    within, between = _scatters(good, bad)
    return (between / within).argmax(axis=1)


def for_distance(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """Minimise J = sum of within / sum of between. Dinkelbach's iteration ends at the global minimum."""
    within, between = _scatters(good, bad)
    features = np.arange(len(within))
    chosen, best = for_tree(good, bad), -1.0
    while (ratio := between[features, chosen].sum() / within[features, chosen].sum()) > best + 1e-12:
        chosen, best = (between - ratio * within).argmax(axis=1), ratio
    return chosen


def for_linear(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """Minimise J along Fisher's direction, where 1 / J = gap' within^-1 gap and the gap is that between the means.

    It changes one feature's threshold at a time until none gains, so the minimum may be a local one.
    """
    _, count, levels = good.shape
    flat = [each.reshape(len(each), -1) for each in (good, bad)]
    gap = flat[0].mean(axis=0) - flat[1].mean(axis=0)
    within = np.cov(flat[0].T, bias=True) + np.cov(flat[1].T, bias=True) + _RIDGE * np.eye(len(gap))
    columns = np.arange(count) * levels + for_tree(good, bad)  # of the flattened features and thresholds
    best, gained = -1.0, True
    while gained:
        gained = False
        for feature in range(count):
            trials = np.tile(columns, (levels, 1))
            trials[:, feature] = feature * levels + np.arange(levels)
            directions = np.linalg.solve(within[trials[:, :, None], trials[:, None, :]], gap[trials][..., None])
            separation = (directions[..., 0] * gap[trials]).sum(axis=1)
            if separation.max() > best + 1e-6:
                columns, best, gained = trials[separation.argmax()], separation.max(), True
    return columns % levels


CRITERIA: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "linear": for_linear,
    "distance": for_distance,
    "tree": for_tree,
}


def adapt_thresholds(table: np.ndarray, labels: np.ndarray, criterion: str) -> np.ndarray:
    """Return int32 [features], the best threshold of each. `table` is [pieces, features, thresholds]."""
    scaled = table / (table.std(axis=0) + 1e-6)  # or the distance would heed only the features with large units
    return CRITERIA[criterion](scaled[labels == 0], scaled[labels == 1]).astype(np.int32)


def _scatters(good: np.ndarray, bad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the within-class and the between-class scatter, each [features, thresholds].

    A feature that is constant at some threshold counts as noise there, and not as free of scatter.
    """
    within = good.var(axis=0, dtype=float) + bad.var(axis=0, dtype=float)
    between = np.square(good.mean(axis=0, dtype=float) - bad.mean(axis=0, dtype=float))
    return np.where(within + between < 1e-9, 2, within + _RIDGE), between
