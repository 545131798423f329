import math

import numpy as np
import pytest

from oksa_fastpath.features.learned.outlines import find_boxes, mask_of
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, FORMAT_1_TUNING, QUARTERS, SIDES
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone


def seeing(*boxes):
    """The features of a detector that sees these boxes exactly, as far as it can see."""
    features = np.zeros((60, 20, CLASSES + 5), np.float32)
    features[..., QUARTERS:SIDES] = -5
    for left, top, right, bottom in boxes:
        for row in range(int(top), math.ceil(bottom)):
            for column in range(int(left), math.ceil(right)):
                x, y = column + 0.5, row + 0.5
                features[row, column, DEFECT], features[row, column, QUARTERS:SIDES] = 0.9, 5
                features[row, column, SIDES:CLASSES] = np.minimum([x - left, y - top, right - x, bottom - y], 5)
    return features


def region_of(suspect):
    rows, columns = np.nonzero(suspect)
    zones = suspect[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] * np.uint8(Zone.SUSPECT)
    return Region(int(rows.min()), int(columns.min()), zones)


@pytest.mark.parametrize(
    "boxes",
    [
        [(3.3, 4.2, 3.9, 4.7)],
        [(2.25, 3.5, 4.75, 5.5), (5.25, 3.75, 8.5, 6.25)],
        [(6.2, 1.5, 7.4, 57.5)],
        [(1.5, 2.5, 18.5, 30.25)],
    ],
    ids=["smaller than a block", "knots in touching blocks", "a long crack", "larger than the detector sees"],
)
def test_boxes_are_found_below_block_size(boxes):
    features = seeing(*boxes)
    found = find_boxes(features, region_of(features[..., DEFECT] > 0), FORMAT_1_TUNING)
    assert np.array(sorted(each.bounds for each in found)) == pytest.approx(np.array(boxes), abs=0.15)


@pytest.mark.parametrize("boxes", [[], [(2.5, 3.5, 4, 6.5)]], ids=["alone", "beyond a defect's fringe"])
def test_blocks_that_are_only_painted_suspect_count_whole(boxes):
    features = seeing(*boxes)
    suspect = features[..., DEFECT] > 0
    suspect[4:6, 5:9] = suspect[6, 8] = True
    suspect[4, 4] = bool(boxes)
    *seen, (box, mask, _) = find_boxes(features, region_of(suspect), FORMAT_1_TUNING)
    assert (len(seen), box, mask.sum()) == (len(boxes), (5, 4, 9, 7), 9)


def test_the_mask_follows_quarter_blocks_and_is_never_empty():
    features = seeing((2, 2, 4, 3))
    features[2, 2, QUARTERS] = -5
    mask = mask_of(features, (2.0, 2.0, 4.0, 3.0), True)
    assert mask.mean() == 7 / 8 and not mask[0, 0]
    assert mask_of(features, (10.0, 10.0, 10.125, 10.125), True).all()
