import json
import os
import shutil
from pathlib import Path

import pytest

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import load_rules
from oksa_fastpath.images import list_images, read_image
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.decision.piece_labels import load_judged_pieces

RULES = Path(__file__).parents[3] / "config/rules"


@pytest.fixture(scope="module")
def sorted_boards(made_once):
    """`train` and `test`, each with folders of clear boards and of boards with many defects."""

    def make(path):
        for seed, (split, count) in enumerate([("train", 12), ("test", 25)]):
            for offset, (name, defects) in enumerate([("Good", 0), ("NOK", 6)]):
                write_boards(
                    path / split / name, count, seed=1000 * seed + 100 * offset + 5000, length=240, defects=defects
                )
        for labels in path.rglob("*.json"):
            labels.unlink()

    return made_once("sorted-boards", make)


def verdicts(recipe, data, sheet=None, by_rules=False):
    judged = load_judged_pieces(recipe, data, sheet, by_rules, lambda _: None)
    return {piece.path: piece.lean for piece in judged.pieces}, judged.notes


def test_rules_are_set_shown_and_compared(oksa, recipe_file, boards_folder, tmp_path):
    words = oksa("rules", "check", RULES / "boards.toml", "--recipe", recipe_file).stdout
    assert (
        "cluster of knots over 8 mm within 20 mm: at most 3" in words
        and "not allowed: missing_material, unknown" in words
    )
    oksa("rules", "set", recipe_file, RULES / "boards.toml", "-o", tmp_path / "new.oksa")
    (tmp_path / "shown.toml").write_text(oksa("rules", "show", tmp_path / "new.oksa").stdout, "utf-8")
    assert load_rules(tmp_path / "shown.toml") == load_rules(RULES / "boards.toml")
    found = json.loads(oksa("rules", "compare", tmp_path / "new.oksa", boards_folder, "--json").stdout)
    assert sum(map(sum, found["counts"])) == 24 and found["agreement"] > 60


def test_names_that_the_terminal_cannot_show_are_escaped(oksa, tmp_path):
    (rules := tmp_path / "rules.toml").write_text((RULES / "tiles.toml").read_text().replace("good", "hyvä"), "utf-8")
    assert "hyv\\xe4" in oksa("rules", "check", rules, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout


def test_rules_for_other_classes_are_refused_and_the_recipe_is_left_alone(oksa, recipe_file, tmp_path):
    own = shutil.copy(recipe_file, tmp_path)
    assert (
        "tiles.toml: the grading rules name the class 'break'"
        in oksa("rules", "set", own, RULES / "tiles.toml", check=False).stderr
    )
    assert Path(own).read_bytes() == recipe_file.read_bytes()


def test_a_decision_is_trained_tried_in_shadow_and_then_sorts(oksa, recipe_file, sorted_boards, tmp_path):
    path = tmp_path / "learned.oksa"
    table = oksa("decision", "train", recipe_file, sorted_boards / "train", "-o", path).stdout
    assert table.count(" %") == 10
    bad = [read_image(image) for image in list_images(sorted_boards / "test/NOK")]
    assert not any(Inspector(Recipe.load(path)).inspect(image).learned.sorted for image in bad[:3])
    assert (
        "no judged image is new"
        in oksa("decision", "test", path, sorted_boards / "train", "--sort", check=False).stderr
    )
    found = json.loads(oksa("decision", "test", path, sorted_boards / "test", "--sort", "--json").stdout)
    assert found["learned"] > max(0.85, found["rules"])
    inspector = Inspector(Recipe.load(path))
    assert sum(not inspector.inspect(image).accept for image in bad) == round(25 * found["rejected"]["learned"])


def test_a_sheet_weighs_operators_by_their_confidence(recipe, boards_folder, tmp_path):
    a, b, c = list_images(boards_folder)[:3]
    rows = [
        f"{a.name};good;anna;100",
        f"{a.name};bad;ben;40",
        f"{b.name};good;anna",
        f"{b.name};bad;ben",
        f"{c.name};reject",
    ]
    (tmp_path / "sheet.csv").write_text("\n".join(["file;verdict;operator;confidence", *rows]))
    leans, notes = verdicts(recipe, boards_folder, tmp_path / "sheet.csv")
    assert leans == pytest.approx({a: 0.3, c: -1})
    assert "21 images that have no verdict" in notes[-2] and "cancel out" in notes[-1]


def test_defect_labels_give_verdicts_by_themselves_or_through_the_rules(recipe, boards_folder):
    expected = {sample.path: -1 if sample.labels else 1 for sample in load_dataset(boards_folder).samples}
    assert verdicts(recipe, boards_folder)[0] == expected
    assert sum(expected.values()) < sum(verdicts(recipe, boards_folder, by_rules=True)[0].values()) < 24


def test_only_folders_inside_the_data_are_verdicts(recipe, sorted_boards, tmp_path, monkeypatch):
    data = tmp_path / "accepted/data"
    (data / "bad").mkdir(parents=True)
    first, second = list_images(sorted_boards / "train/NOK")[:2]
    shutil.copy(first, data / "bad")
    shutil.copy(second, data)
    monkeypatch.chdir(data / "bad")
    for spelling in data, Path(".."), Path("../../../accepted/data"):
        assert {path.name: lean for path, lean in verdicts(recipe, spelling)[0].items()} == {first.name: -1}


def test_nothing_is_learned_at_an_unknown_scale(oksa, recipe, sorted_boards, tmp_path):
    recipe.replace(pixel_size=None).save(path := tmp_path / "unscaled.oksa")
    assert "give --mm-per-px" in oksa("decision", "train", path, sorted_boards / "train", check=False).stderr


def test_images_without_verdicts_are_refused(recipe, sorted_boards):
    with pytest.raises(OksaError, match="nothing says which pieces are good"):
        verdicts(recipe, sorted_boards / "train/Good/images")
