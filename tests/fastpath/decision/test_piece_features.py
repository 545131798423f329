import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.decision.pieces.aggregated import aggregate
from oksa_fastpath.decision.pieces.batch import MAX_DEFECTS, OBJECT_NAMES, PieceBatch
from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES
from oksa_fastpath.decision.pieces.preprocessing import Preprocessing
from tests.fastpath.grading.pieces import defect, face, gap


def random_defects(count, random):
    """Each with its pixels' contrast, at the middles of histogram bins."""
    for _ in range(count):
        contrast = random.integers(0, random.integers(1, 33), 50) * 8 + 4
        descriptors = np.zeros(len(DESCRIPTOR_NAMES), np.float32)
        descriptors[-32:], descriptors[DESCRIPTOR_NAMES.index("peak")] = (
            np.bincount(contrast // 8, None, 32) / 50,
            max(contrast),
        )
        made = defect("knot", *random.uniform(1, 45, 4).tolist())
        made.descriptors = descriptors.tobytes()
        yield made, contrast


def by_hand(defects, threshold):
    """Table 2 of the paper, from the pixels above the threshold, on a piece of 100 x 200 mm."""
    rois = [(d, c[c >= threshold * 8]) for d, c in defects if c.max() >= threshold * 8]
    if not rois:
        return [0, 300, 300] + [0] * 14
    centres = [(d.bbox_mm[0] + d.bbox_mm[2] / 2, d.bbox_mm[1] + d.bbox_mm[3] / 2) for d, _ in rois]
    areas = np.array([d.area_mm2 * len(c) / 50 for d, c in rois])
    means = np.array([c.mean() for _, c in rois])
    boxes = [d.bbox_mm for d, _ in rois]
    nearest = [min((gap(a, b) for b in boxes if b is not a), default=300) for a in boxes]
    density = [sum(gap(a, b) < 20 for b in boxes) for a in boxes]
    places = np.array(centres) / (100, 200)
    strongest = places[means.argmax()] if np.count_nonzero(means > means.max() - 1e-3) == 1 else (math.nan,) * 2
    return [
        *(len(rois), np.mean(nearest), min(nearest), areas.max(), *places[areas.argmax()], means.max(), *strongest),
        *(max(c.max() for _, c in rois), areas @ means / 20_000, areas.sum(), areas @ means),
        *(max(density), np.mean(density), areas.mean(), areas.var()),
    ]


@given(st.integers(0, 9), st.integers(0, 999))
def test_each_aggregated_feature_heeds_its_own_threshold(count, seed):
    random = np.random.default_rng(seed)
    defects, thresholds = list(random_defects(count, random)), random.integers(0, 32, 17)
    found = np.expm1(aggregate(PieceBatch([[face(*(d for d, _ in defects), length=200)]]), thresholds)[0])
    expected = np.array([by_hand(defects, threshold)[feature] for feature, threshold in enumerate(thresholds)])
    assert found[~np.isnan(expected)] == pytest.approx(expected[~np.isnan(expected)], rel=1e-3, abs=1e-2)


@given(st.integers(0, 5), st.integers(0, 99))
def test_a_batch_gives_each_piece_what_it_gets_alone(count, seed):
    random = np.random.default_rng(seed)
    pieces = [[face(*(d for d, _ in random_defects(count, random)), width=90 + n)] for n in range(4)]
    preprocessing = Preprocessing(
        thresholds=random.integers(0, 32, 17, np.int32), class_names=("knot",), object_statistics=True
    )
    alone = np.concatenate([preprocessing.features(PieceBatch([piece])) for piece in pieces])
    assert alone.shape == (4, len(preprocessing.names))
    assert preprocessing.features(PieceBatch(pieces)) == pytest.approx(alone, rel=1e-4, abs=1e-4)


def test_each_class_is_tallied():
    preprocessing = Preprocessing.plain(("knot", "crack"))
    piece = [face(defect(), defect(length=30), defect("mould")), face(defect("crack", length=70))]
    found = dict(zip(preprocessing.names, np.expm1(preprocessing.features(PieceBatch([piece]))[0]), strict=True))
    expected = {"count": 4, "count of class knot": 2, "sum_area of class knot": 400, "largest_size of class crack": 70}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_neighbours_are_on_the_same_face():
    batch = PieceBatch(
        [[face(defect(y=0), defect(y=20, width=8, length=10), defect(y=45, length=20)), face(defect(y=1))]]
    )
    columns = [OBJECT_NAMES.index(name) for name in ("neighbour_1", "neighbour_3")]
    assert batch.neighbours[0, :3, :2].tolist() == [[1, 2], [0, 2], [1, 0]]
    assert np.expm1(batch.objects[0, [0, 3]][:, columns]) == pytest.approx(
        np.array([[10, 4100], [4100, 4100]]), rel=0.01
    )


def test_of_very_many_defects_it_sees_the_largest():
    batch = PieceBatch([[face(*(defect(area=area) for area in range(1, 5001)))]])
    assert (batch.count, batch.area.min()) == (MAX_DEFECTS, 5001 - MAX_DEFECTS)
