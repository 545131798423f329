"""The 17 aggregated features of a piece (the paper, Table 2).

Each has its own contrast threshold, and takes only the pixels above it as defect. A threshold is a bin of the defects'
histograms, so trying another one reads no pixel.
"""

import numpy as np

from oksa_fastpath.decision.pieces.batch import PieceBatch, signed_log
from oksa_fastpath.decision.pieces.descriptor_names import LEVEL_WIDTH, LEVELS

AGGREGATED_NAMES = (
    *("count", "mean_nearest_distance", "least_distance", "largest_area", "largest_across", "largest_along"),
    *("strongest_contrast", "strongest_across", "strongest_along", "peak_contrast", "mean_contrast"),
    *("total_area", "total_contrast", "greatest_density", "mean_density", "mean_area", "area_variance"),
)
# A defect's density counts the defects within this share of the piece's width. The paper gives no radius, so it is our
# own choice: a smaller one sees only tight clusters, and a larger one comes close to the plain count. It is the
# default of a stored field, so it never changes.
DENSITY_RADIUS = 0.2

# The index of each feature, and of its threshold.
_COUNT, _MEAN_NEAREST, _LEAST_DISTANCE, _LARGEST_AREA, _LARGEST_ACROSS, _LARGEST_ALONG = range(6)
_STRONGEST, _STRONGEST_ACROSS, _STRONGEST_ALONG, _PEAK, _MEAN_CONTRAST = range(6, 11)
_TOTAL_AREA, _TOTAL_CONTRAST, _GREATEST_DENSITY, _MEAN_DENSITY, _MEAN_AREA, _AREA_VARIANCE = range(11, 17)
# Neighbouring features that are worked out together.
_DISTANCES = slice(_MEAN_NEAREST, _LEAST_DISTANCE + 1)
_LARGEST_PLACE = slice(_LARGEST_ACROSS, _LARGEST_ALONG + 1)
_STRONGEST_AND_PLACE = slice(_STRONGEST, _STRONGEST_ALONG + 1)
_STRONGEST_PLACE = slice(_STRONGEST_ACROSS, _STRONGEST_ALONG + 1)
_DENSITIES = slice(_GREATEST_DENSITY, _MEAN_DENSITY + 1)

_KEPT = np.tri(LEVELS, dtype=np.float32).T  # [threshold, bin]: 1 for the bins from the threshold up
_BIN_CONTRAST = (np.arange(LEVELS, dtype=np.float32) + 0.5) * LEVEL_WIDTH


def aggregate(batch: PieceBatch, thresholds: np.ndarray, density_radius: float = DENSITY_RADIUS) -> np.ndarray:
    """Return log(1 + feature) as float32 [pieces, 17]. `thresholds` holds a histogram bin for each feature."""
    features = np.zeros((len(AGGREGATED_NAMES), batch.pieces), np.float32)
    if not batch.count:
        features[_DISTANCES] = batch.far
        return signed_log(features.T)

    # These are [features, pieces, defects]: what is left of each defect above each feature's threshold.
    shape = len(features), batch.pieces, batch.count
    kept, bins = _KEPT[thresholds], batch.bins.reshape(-1, LEVELS).T
    area = (kept @ bins).reshape(shape) * batch.area
    contrast = ((kept * _BIN_CONTRAST) @ bins).reshape(shape) * batch.area
    present = (area > 0).astype(np.float32)
    # These are [features, pieces].
    count = present.sum(axis=2)
    total_area = area.sum(axis=2)
    total_contrast = contrast.sum(axis=2)
    divisor = np.maximum(count, 1)

    features[_COUNT] = count[_COUNT]
    for_mean, for_least = _nearest_gaps(batch, present[_DISTANCES])
    mean_nearest = (for_mean * present[_MEAN_NEAREST]).sum(axis=1) / divisor[_MEAN_NEAREST]
    features[_MEAN_NEAREST] = np.where(count[_MEAN_NEAREST] > 0, mean_nearest, batch.far)
    features[_LEAST_DISTANCE] = for_least.min(axis=1)

    features[_LARGEST_AREA] = area[_LARGEST_AREA].max(axis=1)
    features[_LARGEST_PLACE] = _place_of_greatest(batch, area[_LARGEST_PLACE]) * (count[_LARGEST_PLACE] > 0)
    intensity = contrast[_STRONGEST_AND_PLACE] / np.maximum(area[_STRONGEST_AND_PLACE], 1e-12)
    features[_STRONGEST] = intensity[0].max(axis=1)
    features[_STRONGEST_PLACE] = _place_of_greatest(batch, intensity[1:]) * (count[_STRONGEST_PLACE] > 0)
    features[_PEAK] = (batch.peak * present[_PEAK]).max(axis=1)

    features[_MEAN_CONTRAST] = total_contrast[_MEAN_CONTRAST] / np.maximum(batch.piece_area, 1e-6)
    features[_TOTAL_AREA] = total_area[_TOTAL_AREA]
    features[_TOTAL_CONTRAST] = total_contrast[_TOTAL_CONTRAST]

    for_greatest, for_mean = _densities(batch, present[_DENSITIES], density_radius)
    features[_GREATEST_DENSITY] = for_greatest.max(axis=1)
    features[_MEAN_DENSITY] = for_mean.sum(axis=1) / divisor[_MEAN_DENSITY]

    features[_MEAN_AREA] = total_area[_MEAN_AREA] / divisor[_MEAN_AREA]
    spread = area[_AREA_VARIANCE] - (total_area[_AREA_VARIANCE] / divisor[_AREA_VARIANCE])[:, None]
    features[_AREA_VARIANCE] = (spread * spread * present[_AREA_VARIANCE]).sum(axis=1) / divisor[_AREA_VARIANCE]
    return np.log1p(features.T)


def _nearest_gaps(batch: PieceBatch, present: np.ndarray) -> np.ndarray:
    """Return the mm from each defect to its nearest other one, in the shape of `present`. An absent one is far."""
    far_if_absent = (1 - present) * batch.far[:, None]
    # The gaps are symmetric, and NumPy reduces over rows much faster than along them.
    nearest = np.maximum(batch.gaps, far_if_absent[..., None]).min(axis=2)
    return np.maximum(nearest, far_if_absent)


def _densities(batch: PieceBatch, present: np.ndarray, radius: float) -> np.ndarray:
    """Return the number of defects within the radius of each, itself included, in the shape of `present`."""
    near = (batch.gaps < radius * batch.width[:, None, None]).astype(np.float32)
    return ((present[:, :, None, :] @ near)[:, :, 0] + 1) * present


def _place_of_greatest(batch: PieceBatch, values: np.ndarray) -> np.ndarray:
    """Return [2, pieces]: the place across of the defect that is greatest in `values[0]`, and along for `values[1]`."""
    return batch.place[[[0], [1]], np.arange(batch.pieces), values.argmax(axis=2)].clip(0, 1)
