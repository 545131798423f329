from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.parts import MisfitError, describe_change, find_renames, merge, renumbering
from oksa_daemon.parts.table import assemble, split
from oksa_fastpath.result import PixelSize
from tests.daemon.parts import edits
from tests.fastpath.grading.pieces import grading

EDITS = {
    "2 detection nodes": lambda recipe: edits.painted(recipe, 0, 1),
    "1 recognition node": lambda recipe: edits.painted(recipe, 5, on="recognition"),
    "rules": lambda recipe: edits.retitled(recipe, "the mill's"),
    "scale": lambda recipe: recipe.replace(pixel_size=PixelSize(1.0, 2.0)),
    "classes": lambda recipe: edits.renamed(recipe, "pin_knot"),
}


def edited(recipe, names):
    return reduce(lambda so_far, name: EDITS[name](so_far), names, recipe)


def naming(recipe, index=1):
    limit = {"classes": [recipe.boundaries.class_names[index]], "measure": "count", "max": 2}
    return recipe.replace(grading=grading(limit))


def test_the_parts_make_up_the_whole_recipe(recipe):
    assert assemble(split(recipe)).revision == recipe.revision


@pytest.mark.parametrize("name", EDITS)
def test_each_edit_is_a_change_to_its_own_part(recipe, name):
    assert describe_change(naming(recipe), EDITS[name](naming(recipe))) == name


@given(st.permutations(list(EDITS)), st.integers(0, len(EDITS)), st.integers(0, len(EDITS)))
def test_changes_to_different_parts_all_stay_and_a_shared_one_is_made_once(recipe, names, mine, theirs):
    base = naming(recipe)
    merged = merge(base, edited(base, names[:mine]), edited(base, names[theirs:]))
    assert merged.recipe.revision == edited(base, dict.fromkeys(names[:mine] + names[theirs:])).revision
    assert not merged.conflicts


def test_two_paintings_merge_node_by_node(recipe):
    mine, theirs = edits.painted(recipe, 0, 1), edits.painted(recipe, 1, 2, step=2)
    merged = merge(recipe, mine, theirs)
    assert merged.recipe.revision == edits.painted(mine, 2, step=2).revision
    assert (merged.conflicts, merged.clashes) == (["detection painting"], ["1 detection node"])
    assert merge(recipe, mine, edits.painted(recipe, 7)).clashes == []


def test_rules_follow_the_other_sides_rename(recipe):
    merged = merge(recipe, edits.renamed(recipe, "pin_knot"), naming(recipe))
    assert [name for name, _ in merged.recipe.grading.rules.named_classes()] == ["pin_knot"]
    both = merge(recipe, edits.renamed(recipe, "pin_knot"), edits.renamed(naming(recipe), "knot"))
    assert both.conflicts == ["classes"] and both.recipe.revision == merged.recipe.revision


def test_new_maps_outweigh_the_painting_of_that_map_alone(recipe):
    rebuilt = edits.retrained(recipe, on="recognition")
    assert merge(recipe, edits.painted(recipe, 0), rebuilt).recipe.revision == edits.painted(rebuilt, 0).revision
    lost = merge(recipe, edits.painted(recipe, 0, on="recognition"), rebuilt)
    assert lost.recipe.revision == rebuilt.revision
    assert lost.clashes == ["the recognition painting, as that map was retrained"]
    assert merge(recipe, edits.retrained(recipe, 2), rebuilt).clashes == ["maps"]


def test_classes_are_told_by_name_when_one_is_removed_and_another_added(recipe):
    names = recipe.boundaries.class_names
    merged = merge(recipe, edits.with_class(recipe, "stain"), edits.without_class(recipe)).recipe
    assert merged.boundaries.class_names == [names[0], *names[2:], "stain"]
    assert merged.boundaries.recognition == edits.without_class(recipe).boundaries.recognition


def test_rules_for_a_class_that_the_other_side_removed_do_not_fit(recipe):
    with pytest.raises(MisfitError, match=recipe.boundaries.class_names[1]):
        merge(recipe, naming(recipe), edits.without_class(recipe))


def test_on_new_maps_a_new_name_is_a_rename_only_if_the_rules_followed_it(recipe):
    def renames(base):
        return find_renames(base, edits.trained_anew(edits.renamed(base, "stain")))

    assert (renames(recipe), renames(naming(recipe))) == ({}, {recipe.boundaries.class_names[1]: "stain"})


def test_only_numbers_that_change_their_meaning_are_named(recipe):
    def with_rules(**changes):
        return recipe.replace(grading=recipe.grading.with_rules(structs.replace(recipe.grading.rules, **changes)))

    first, second, *others = recipe.grading.rules.grades
    names = recipe.boundaries.class_names
    looser = structs.replace(first, limits=(structs.replace(first.limits[0], max=3), *first.limits[1:]))
    for harmless in (
        edits.renamed(recipe, "pin_knot"),
        edits.with_class(recipe, "stain"),
        with_rules(grades=(looser, structs.replace(second, name="Standard"), *others)),
    ):
        assert renumbering(recipe, harmless) == []
    assert f"class 1 would be {names[2]}, not {names[1]}" in renumbering(recipe, edits.without_class(recipe))
    assert renumbering(recipe, with_rules(grades=(first, *others)))[-1] == "grade reject would be 3, not 4"
    [moved] = renumbering(recipe, with_rules(grades=(structs.replace(first, limits=first.limits[1:]), second, *others)))
    assert moved.startswith("in deciding_rule, limit 2 would be 1")
