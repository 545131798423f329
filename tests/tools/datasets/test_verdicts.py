"""Folders named after a verdict or a defect label their pieces."""

import pytest

from oksa_tools.datasets import load_dataset
from tests.tools.datasets.exports import bare_voc, folder_of, said, states, voc


@pytest.mark.parametrize(
    "expected",
    [
        {"good": "good", "bad": "flawed", "unsorted": None, "oksa": None},
        {"OK": "good", "NG": "flawed", "Not OK": "flawed", "not_good": "flawed", "ok_and_ng": None},
        {"normal": "good", "abnormal": "flawed", "rejected_2024": "flawed", "defects": "flawed"},
        {"train/Good_parts": "good", "test/defect-free": "good", "test/no_defects": "good", "test/no_cracks": None},
        {"good": "good", "oksa": "flawed oksa", "sound_knot": "flawed sound_knot", "batch 2": None, "test": None},
        {"good/monday": "good", "good/small_knot": None, "bad/oksa": "flawed oksa", "bad/2024-01-31": "flawed"},
        {"crazing": "flawed crazing", "scratches": "flawed scratches", "pitted_surface": "flawed pitted_surface"},
        {"MT_Crack/Imgs": "flawed MT_Crack", "MT_Break/Imgs": "flawed MT_Break", "MT_Free/Imgs": None},
        {"pine": None, "oak": None, "pass_1": None, "pass_2": None},
        {"good/top": "good", "bad/top": "flawed", "bad/left": "flawed"},
        {"wood_knots/images": None},
        {"defects": None},
    ],
)
def test_a_folders_name_gives_its_verdict(tmp_path, expected):
    expected = {f"{folder}/1.jpg": state for folder, state in expected.items()}
    assert states(load_dataset(folder_of(tmp_path, dict.fromkeys(expected))), tmp_path) == expected


@pytest.mark.parametrize(
    ("part", "state"),
    [("good", "good"), ("NG", "flawed"), ("knots", None), ("good/pine", None), ("test/bent", "flawed bent")],
)
def test_the_given_folders_own_name_counts_but_none_above_it(tmp_path, part, state):
    folder_of(tmp_path, {f"{part}/1.jpg": None, "test/good/1.jpg": None})
    assert list(states(load_dataset(tmp_path / part), tmp_path).values()) == [state]


def test_labels_and_folders_together_take_no_piece_for_good_on_a_guess(tmp_path):
    expected = {"good/1.jpg": "knot", "good/2.jpg": None, "bad/1.jpg": "flawed", "bad/2.jpg": "knot"}
    files = {"good/1.xml": voc(), "bad/1.xml": bare_voc(), "bad/2.xml": voc()}
    dataset = load_dataset(folder_of(tmp_path, dict.fromkeys(expected) | files))
    assert states(dataset, tmp_path) == expected
    assert "took 1 image for flawed by the folder's name" in said(dataset)


@pytest.mark.parametrize(
    ("folders", "labels", "good"),
    [
        (["good", "bad", "unsorted"], True, ["good"]),
        (["bad", "unsorted"], True, ["unsorted"]),
        (["good", "bad"], False, ["good"]),
    ],
)
def test_the_good_pieces_are_never_flawed_ones(tmp_path, folders, labels, good):
    dataset = load_dataset(folder_of(tmp_path, {f"{folder}/1.jpg": None for folder in folders}), labels)
    assert [sample.path.parent.name for sample in dataset.good_pieces()] == good
