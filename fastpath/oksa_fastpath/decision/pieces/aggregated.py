"""The 17 features of a whole piece. Each has its own threshold: pixels of less contrast are not part of a defect."""

import numpy as np

from oksa_fastpath.decision.pieces.batch import Batch, signed_log
from oksa_fastpath.decision.pieces.descriptor_names import LEVEL_WIDTH, LEVELS

AGGREGATED_NAMES = (
    *("count", "mean_nearest_distance", "least_distance", "largest_area", "largest_across", "largest_along"),
    *("strongest_contrast", "strongest_across", "strongest_along", "peak_contrast", "mean_contrast"),
    *("total_area", "total_contrast", "greatest_density", "mean_density", "mean_area", "area_variance"),
)
DENSITY_RADIUS = 0.2  # of the piece's width

_KEPT = np.tri(LEVELS, dtype=np.float32).T  # [threshold, level]
_LEVEL_CONTRAST = (np.arange(LEVELS, dtype=np.float32) + 0.5) * LEVEL_WIDTH


def aggregate(batch: Batch, thresholds: np.ndarray) -> np.ndarray:
    """[pieces, 17], on a log scale. A threshold is a histogram bin, so trying another one reads no pixel."""
    features = np.zeros((len(AGGREGATED_NAMES), batch.pieces), np.float32)
    if not batch.count:
        features[1:3] = batch.far
        return signed_log(features.T)

    kept, bins = _KEPT[thresholds], batch.bins.reshape(-1, LEVELS).T
    shape = len(features), batch.pieces, batch.count
    area = (kept @ bins).reshape(shape) * batch.area
    contrast = ((kept * _LEVEL_CONTRAST) @ bins).reshape(shape) * batch.area
    present = (area > 0).astype(np.float32)
    count, total_area, total_contrast = present.sum(axis=2), area.sum(axis=2), contrast.sum(axis=2)
    divisor = np.maximum(count, 1)

    far = batch.far[:, None]
    # The distances are symmetric, and NumPy reduces over rows much faster than along them.
    nearest = np.maximum(batch.distance, ((1 - present[1:3]) * far)[..., None]).min(axis=2)
    nearest = np.maximum(nearest, (1 - present[1:3]) * far)
    near = (batch.distance < DENSITY_RADIUS * batch.width[:, None, None]).astype(np.float32)
    density = ((present[13:15, :, None, :] @ near)[:, :, 0] + 1) * present[13:15]
    intensity = contrast[6:9] / np.maximum(area[6:9], 1e-12)

    features[0] = count[0]
    features[1] = np.where(count[1] > 0, (nearest[0] * present[1]).sum(axis=1) / divisor[1], batch.far)
    features[2] = nearest[1].min(axis=1)
    features[3] = area[3].max(axis=1)
    features[4:6] = _place_of_greatest(batch, area[4:6]) * (count[4:6] > 0)
    features[6] = intensity[0].max(axis=1)
    features[7:9] = _place_of_greatest(batch, intensity[1:]) * (count[7:9] > 0)
    features[9] = (batch.peak * present[9]).max(axis=1)
    features[10] = total_contrast[10] / np.maximum(batch.piece_area, 1e-6)
    features[11], features[12] = total_area[11], total_contrast[12]
    features[13] = density[0].max(axis=1)
    features[14] = density[1].sum(axis=1) / divisor[14]
    features[15] = total_area[15] / divisor[15]
    spread = area[16] - (total_area[16] / divisor[16])[:, None]
    features[16] = (spread * spread * present[16]).sum(axis=1) / divisor[16]
    return np.log1p(features.T)


def _place_of_greatest(batch: Batch, values: np.ndarray) -> np.ndarray:
    return batch.place[[[0], [1]], np.arange(batch.pieces), values.argmax(axis=2)].clip(0, 1)
