"""Recipes with a learned decision as the first release stored them, and what it answered for six pieces.

They were trained on generated workpieces. Between them they hold every batch model, learner and fusion.
"""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from oksa_fastpath import OksaError, Recipe
from oksa_fastpath.decision.classifier import REJECT
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.result import Face
from oksa_fastpath.storage import Stored, StoredState, pack

FOLDER = Path(__file__).parent / "format-1/decisions"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
PIECES = msgspec.json.decode((FOLDER / "pieces.json").read_bytes(), type=list[list[Face]])


def rejects(grading):
    decision = grading.decision
    inputs = [Assessment(grading.rules, piece).inputs(decision) for piece in PIECES]
    return [decision.ensemble.confidences(*each)[REJECT] for each in inputs]


def changed_recipe(name, change):
    """Open a recipe after `change` has edited its grading as plain dicts and lists."""
    fields = PACKED_RECIPE_FILE.load(FOLDER / f"{name}.oksa")
    grading = msgspec.msgpack.decode(fields["grading"])
    change(grading)
    return RECIPE_FILE.decode(PACKED_RECIPE_FILE.encode(fields | {"grading": grading}))


def tables_in(value, path=()):
    """Yield the path to each stored struct. The groups of the rules are a plain dict."""
    if isinstance(value, dict):
        yield path
        for key in value.keys() - {"groups"}:
            yield from tables_in(value[key], (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from tables_in(item, (*path, index))


def follow(value, path):
    for key in path:
        value = value[key]
    return value


@pytest.mark.parametrize("name", EXPECTED)
def test_it_keeps_its_bytes_and_its_revision(name):
    path = FOLDER / f"{name}.oksa"
    recipe = Recipe.load(path)
    assert pack(recipe.grading) == bytes(PACKED_RECIPE_FILE.load(path)["grading"])
    assert recipe.revision == EXPECTED[name]["revision"]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_answers_and_learns_as_it_did(name):
    grading, expected = Recipe.load(FOLDER / f"{name}.oksa").grading, EXPECTED[name]
    assert [grade(grading, piece, "").grade for piece in PIECES] == expected["grades"]
    assert rejects(grading) == pytest.approx(expected["rejects"], abs=1e-4)  # BLAS rounds by the processor
    for number, piece in enumerate(PIECES):
        Assessment(grading.rules, piece).teach(grading.decision, "anna", number % 2 == 0, 1.0)
    assert rejects(grading) == pytest.approx(expected["rejects after teaching"], abs=1e-4)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_field_from_a_later_release_is_refused_by_name_at_any_depth(name):
    paths = list(tables_in(msgspec.msgpack.decode(PACKED_RECIPE_FILE.load(FOLDER / f"{name}.oksa")["grading"])))
    assert len(paths) > 15
    for path in paths:
        with pytest.raises(OksaError, match="field `later` that is not known here"):
            changed_recipe(name, lambda grading, path=path: follow(grading, path).update(later=1))


def test_every_struct_that_a_grading_can_hold_has_a_format_that_can_grow():
    def declared(kind):
        if isinstance(kind, inspect.StructType):
            yield kind.cls
        inner = [field.type for field in getattr(kind, "fields", ())] + list(getattr(kind, "types", ()))
        for each in inner + ([kind.item_type] if hasattr(kind, "item_type") else []):
            yield from declared(each)

    classes = set(declared(inspect.type_info(Grading)))
    assert {"Limit", "Forest", "EvolvingClusters", "MemberAccuracies"} <= {each.__name__ for each in classes}
    assert [each for each in classes if not issubclass(each, Stored | StoredState)] == []


@pytest.mark.parametrize(
    ("name", "path", "field", "value"),
    [
        ("rules", (), "rules_lean", 0.0),
        ("rules", (), "rules_lean_per_certainty", 0.1),
        ("svm", ("model", "classifier"), "score_gain", 0.5),
        ("svm", ("preprocessing", "soft_rules"), "sharpness", 1.0),
        ("network", ("preprocessing",), "density_radius", 0.5),
        ("flexfis", ("model", "classifier"), "added_variance", 5.0),
        ("svm", ("panel", "members", 0, "learner"), "added_variance", 5.0),
        ("network", ("panel", "members", 0, "learner"), "added_distance", 5.0),
        ("cart", ("panel", "fusion"), "density_sum", 1.5),
    ],
)
def test_a_retuned_number_changes_the_answers_and_the_revision(name, path, field, value):
    def retuned(value):
        return changed_recipe(name, lambda grading: follow(grading["decision"], path).update({field: value}))

    recipe = retuned(value)
    assert rejects(recipe.grading) != pytest.approx(EXPECTED[name]["rejects"], abs=1e-4)
    assert RECIPE_FILE.decode(RECIPE_FILE.encode(recipe)).revision == recipe.revision != EXPECTED[name]["revision"]
    for wrong in -1.0, float("nan"):
        with pytest.raises(OksaError, match=field):
            retuned(wrong)
