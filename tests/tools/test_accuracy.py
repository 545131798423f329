"""Accuracy on real lumber and tiles, by the independent scorer. All figures are percentages.

Learned features differ with the seed, the processor and PyTorch's release. Their limits lie well outside what several
seeds give, and context features or barely trained networks break them.
"""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def scored(oksa, shared, tmp_path):
    def run(recipe_file, data_set):
        folder = shared / "data" / data_set
        results = map(json.loads, oksa("inspect", recipe_file, folder / "images", "--json").stdout.splitlines())
        found = [
            {"file_name": result["file"], "bbox": defect["bbox"], "category": defect["class"]}
            for result in results
            for defect in result["defects"]
        ]
        (tmp_path / "found.json").write_text(json.dumps(found))
        command = sys.executable, shared / "score.py", folder / "labels.json", tmp_path / "found.json"
        scores = json.loads(subprocess.check_output(command))
        print(data_set, scores)
        return scores

    return run


def test_a_short_learned_training_on_lumber(scored, oksa, shared, tmp_path):
    oksa("train", shared / "data/lumber/train", "--effort", 0.1, "-o", tmp_path / "learned.oksa")
    scores = scored(tmp_path / "learned.oksa", "lumber/test")
    assert scores["escape"] <= 6.5
    assert scores["false_alarm"] <= 19
    assert scores["wrong_class"] <= 22
    assert scores["found_iou50"] >= 80
    tinted = scored(tmp_path / "learned.oksa", "lumber/tinted")
    assert tinted["escape"] <= 7
    assert tinted["false_alarm"] <= 26


def test_a_short_learned_training_on_tiles(scored, oksa, shared, tmp_path):
    """There are only 110 defects, most of them photographed several times, so the figures move in steps of five."""
    oksa("train", shared / "data/tiles/train", "--effort", 0.2, "-o", tmp_path / "learned.oksa")
    scores = scored(tmp_path / "learned.oksa", "tiles/test")
    assert scores["escape"] <= 35
    assert scores["false_alarm"] <= 52
    assert scores["wrong_class"] <= 36
    assert scores["found_iou50"] >= 30


@pytest.mark.parametrize("data_set", ["lumber/test", "lumber/tinted"])
def test_context_features_with_labels(scored, lumber_recipe_file, data_set):
    scores = scored(lumber_recipe_file, data_set)
    assert scores["escape"] <= 9
    assert scores["false_alarm"] <= 22
    assert scores["wrong_class"] <= 28


def test_no_labels_and_nothing_painted(scored, oksa, shared, tmp_path):
    oksa("train", shared / "data/lumber/train", "--no-labels", "--features", "context", "-o", tmp_path / "plain.oksa")
    scores = scored(tmp_path / "plain.oksa", "lumber/test")
    assert scores["escape"] <= 30
    assert scores["false_alarm"] <= 50
