import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import load_rules
from oksa_tools.studio.edits import Paint, RemoveClass, SetClass, Shift
from oksa_tools.studio.painting import Painting, Timeline

RULES = """
version = 1
[[grade]]
name = "good"
accept = true
limit = [{ classes = ["crack"], measure = "count", max = 0 }]
[[grade]]
name = "bad"
accept = false
"""


def paint(painting, name, nodes, value):
    names = ["sound", "doubtful", "suspect"] if name == "detection" else painting.recipe.boundaries.class_names
    return Paint(map=name, hash=painting.map(name).hash, nodes=nodes, name=names[value]).apply(painting)


def named(painting):
    boundaries = painting.recipe.boundaries
    return [boundaries.class_names[index] for index in boundaries.recognition]


@given(st.lists(st.tuples(st.integers(0, 107), st.integers(0, 2)), max_size=8))
def test_undo_and_redo_walk_through_every_stroke(recipe, strokes):
    timeline = Timeline(Painting.of(recipe))
    revisions = [recipe.revision]
    for node, zone in strokes:
        timeline.advance(paint(timeline.present, "detection", [node], zone))
        revisions.append(timeline.present.recipe.revision)
        assert timeline.present.recipe.boundaries.detection[node] == zone
    for step, expected in [(timeline.undo, revisions[-2::-1] if strokes else []), (timeline.redo, revisions[1:])]:
        assert [(step(), timeline.present.recipe.revision)[1] for _ in strokes] == expected


def test_the_slider_returns_to_the_strokes_and_a_stroke_keeps_what_is_shown(recipe):
    painted = paint(Painting.of(recipe), "detection", [0, 50, 107], 1)
    shifted = Shift(shift=0.8).apply(painted)
    assert shifted.recipe.revision != painted.recipe.revision
    assert Shift(shift=0).apply(shifted).recipe.revision == painted.recipe.revision
    again = paint(shifted, "detection", [0], 0)
    assert (again.shift, again.unshifted) == (0, b"\0" + shifted.recipe.boundaries.detection[1:])


def test_rules_follow_a_renamed_class_and_keep_it_from_being_removed(recipe, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(RULES)
    painting = Painting.of(recipe.replace(grading=recipe.grading.with_rules(load_rules(rules))))
    renamed = SetClass(old="crack", name=" shake ", colour="#112233").apply(painting)
    assert [name for name, _ in renamed.recipe.grading.rules.named_classes()] == ["shake"]
    with pytest.raises(OksaError, match="rules name the class 'shake'"):
        RemoveClass(name="shake").apply(paint(renamed, "recognition", list(range(48)), 0))


def test_a_class_is_removed_only_when_no_node_has_it_and_the_others_keep_theirs(recipe):
    painting = Painting.of(recipe)
    with pytest.raises(OksaError, match="paint them as something else"):
        RemoveClass(name=recipe.boundaries.class_names[1]).apply(painting)
    cleared = paint(painting, "recognition", [n for n, c in enumerate(recipe.boundaries.recognition) if c == 1], 2)
    removed = RemoveClass(name=recipe.boundaries.class_names[1]).apply(cleared)
    assert named(removed) == named(cleared)
    assert recipe.boundaries.class_names[1] not in removed.recipe.boundaries.class_names


@pytest.mark.parametrize(
    ("old", "name", "problem"),
    [
        (None, "crack", "same name"),
        (None, "Sound", "same name"),
        ("crack", "Dead Knot", "same name"),
        ("crack", "Unknown", "same name"),
        ("sound", "fine", "first is"),
        ("crack", " ", "a name"),
        ("gone", "x", "any more"),
    ],
)
def test_bad_class_names_are_refused(recipe, old, name, problem):
    with pytest.raises(OksaError, match=problem):
        SetClass(old=old, name=name, colour="#112233").apply(Painting.of(recipe))


def test_an_edit_finds_its_class_after_another_has_been_removed(recipe):
    first, *_, last = recipe.boundaries.class_names[1:]
    fewer = RemoveClass(name=first).apply(paint(Painting.of(recipe), "recognition", list(range(48)), 0))
    stroke = Paint(map="recognition", hash=recipe.recognition.hash, nodes=[0], name=last)
    assert named(stroke.apply(fewer))[0] == last
    assert (
        SetClass(old=last, name=last.title(), colour="#112233").apply(fewer).recipe.boundaries.class_names[-1]
        == last.title()
    )
    with pytest.raises(OksaError, match="any more"):
        structs.replace(stroke, name=first).apply(fewer)
