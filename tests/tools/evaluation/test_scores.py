import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oksa_tools.datasets import Label
from oksa_tools.evaluation import match, score

SIZE = 200, 100
places = st.integers(0, 60) | st.floats(0, 60, width=16)
sides = st.integers(1, 40) | st.floats(0.25, 40, width=16)
boxes = st.lists(st.builds(Label, st.sampled_from("ab"), st.tuples(places, places, sides, sides)), max_size=5)


@pytest.fixture(scope="module")
def referee(shared):
    return runpy.run_path(str(shared / "score.py"))["score"]


@settings(max_examples=200)
@given(st.lists(st.tuples(boxes, boxes), max_size=3))
def test_the_measures_are_the_referees(referee, images):
    labels = {
        "categories": [{"id": name, "name": name} for name in "ab"],
        "images": [{"id": n, "file_name": str(n), "width": SIZE[0], "height": SIZE[1]} for n in range(len(images))],
        "annotations": [
            {"image_id": n, "category_id": each.class_name, "bbox": each.bbox}
            for n, (truth, _) in enumerate(images)
            for each in truth
        ],
    }
    detections = [
        {"file_name": str(n), "category": each.class_name, "bbox": each.bbox}
        for n, (_, found) in enumerate(images)
        for each in found
    ]
    assert score(match(truth, found, SIZE) for truth, found in images).summary() == referee(labels, detections)


def test_each_mistake_is_told_apart():
    labels = [Label("knot", (10, 10, 20, 20)), Label("crack", (100, 10, 4, 60)), Label("knot", (160, 60, 20, 20))]
    defects = [Label("knot", (0, 0, 200, 100)), Label("resin", (100, 10, 4, 20)), Label("knot", (12, 12, 20, 20))]
    matching = match(labels, defects, SIZE)
    assert (matching.escapes, matching.false_alarms, matching.wrong_class) == ([2], [0], [(1, 1)])
    scores = score([matching, match([], [], SIZE)])
    assert scores.confusion == {("knot", "knot"): 1, ("crack", "resin"): 1, ("knot", None): 1, (None, "knot"): 1}
    assert (scores.escape, scores.false_alarm, scores.wrong_class, scores.found_iou50) == (33.3, 33.3, 50, 33.3)
    assert (scores.per_class, scores.good_images) == ({"knot": (2, 1, 0), "crack": (1, 0, 1)}, 1)
