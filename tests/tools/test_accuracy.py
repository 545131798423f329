"""Accuracy on real lumber, by the independent scorer."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def scored(oksa, shared, tmp_path):
    def run(recipe_file, part):
        folder = shared / "data/lumber" / part
        results = map(json.loads, oksa("inspect", recipe_file, folder / "images", "--json").stdout.splitlines())
        found = [
            {"file_name": result["file"], "bbox": defect["bbox"], "category": defect["class"]}
            for result in results
            for defect in result["defects"]
        ]
        (tmp_path / "found.json").write_text(json.dumps(found))
        command = sys.executable, shared / "score.py", folder / "labels.json", tmp_path / "found.json"
        scores = json.loads(subprocess.check_output(command))
        print(part, scores)
        return scores

    return run


@pytest.mark.parametrize("part", ["test", "tinted"])
def test_context_features_with_labels(scored, lumber_recipe_file, part):
    scores = scored(lumber_recipe_file, part)
    assert scores["escape"] <= 9
    assert scores["false_alarm"] <= 22
    assert scores["wrong_class"] <= 28


def test_no_labels_and_nothing_painted(scored, oksa, shared, tmp_path):
    oksa("train", shared / "data/lumber/train", "--no-labels", "-o", tmp_path / "plain.oksa")
    scores = scored(tmp_path / "plain.oksa", "test")
    assert scores["escape"] <= 30
    assert scores["false_alarm"] <= 50
