import numpy as np
import pytest
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_daemon.parts import describe_change, merge, with_renames
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Dataset, Label, load_dataset
from oksa_tools.evaluation import match_inspection, score
from oksa_tools.teaching import (
    CandidatePool,
    export_examples,
    forget,
    mark_complete,
    show,
)
from oksa_tools.training import TrainingOptions, rebuild_recognition, retrain, train
from oksa_tools.training.corrections import corrected_by
from tests.daemon.parts import edits
from tests.tools.teaching.scenes import classes_at, crayoned, first_label


def shown_as(recipe, pool, sample, label, name):
    return show(recipe, sample.read(), sample.path.name, structs.replace(label, class_name=name), pool)


@pytest.mark.parametrize("name", [SOUND, "dead_knot", "pin knot"])
def test_an_example_acts_at_once_is_stored_and_leaves_no_trace_when_removed(recipe, pool, samples, name, tmp_path):
    sample, label = first_label(samples, "live_knot")
    assert classes_at(recipe, sample.read(), label.bbox) == ["live_knot"]
    taught, example = shown_as(recipe, pool, sample, label, name)
    taught.save(tmp_path / "taught.oksa")
    loaded = Recipe.load(tmp_path / "taught.oksa")
    assert classes_at(loaded, sample.read(), label.bbox) == [name] * (name != SOUND) and not example.waits
    assert forget(loaded, example.key).replace(boundaries=recipe.boundaries).revision == recipe.revision


def test_showing_a_thing_again_replaces_its_example(recipe, pool, samples):
    sample, label = first_label(samples, "live_knot")
    taught = shown_as(recipe, pool, sample, label, SOUND).recipe
    moved = structs.replace(label, bbox=tuple(np.add(label.bbox, (2, 1, 0, 0)).tolist()))
    taught = shown_as(taught, pool, sample, moved, "resin").recipe
    assert [each.label.class_name for each in taught.examples.shown] == ["resin"]
    assert classes_at(taught, sample.read(), label.bbox) == ["resin"]


def test_an_example_does_not_undo_what_the_recipe_has_learned_though_no_open_image_says_so(recipe, samples):
    def misnamed(name, pool):
        taught = shown_as(recipe, pool, *first_label(samples, name), "crack").recipe
        return score(
            match_inspection(each.labels, Inspector(taught).inspect_face(each.read())) for each in samples
        ).misnamed

    pools = CandidatePool(recipe, []), CandidatePool(recipe.replace(memory=None), [])
    guarded, unguarded = (sum(misnamed(name, pool) for name in ("live_knot", "dead_knot", "resin")) for pool in pools)
    assert 3 <= guarded < unguarded / 2


def test_an_escape_from_the_detection_map_opens_its_nodes_until_the_example_is_removed(recipe, pool, samples):
    sample, label = first_label(samples, "dead_knot")
    blind = edits.with_boundaries(recipe, detection=bytes(recipe.detection.nodes))
    assert classes_at(blind, sample.read(), label.bbox) == []
    taught, example = shown_as(blind, pool, sample, label, "dead_knot")
    assert classes_at(taught, sample.read(), label.bbox) == ["dead_knot"] and any(taught.boundaries.detection)
    assert forget(taught, example.key).revision == blind.revision


def test_what_the_maps_cannot_tell_from_plain_wood_waits_and_changes_nothing(recipe, pool):
    pixels = generate_board(10, length=480, defects=0).pixels
    taught, example = show(recipe, pixels, "clear", Label("crack", (300, 200, 30, 30)), pool)
    assert example.waits and not Inspector(taught).inspect(pixels).defects


@pytest.mark.parametrize("name", [SOUND, "crayon"])
def test_an_unknown_is_taught_with_its_like_and_is_unknown_again_without_its_example(recipe, pool, name):
    (pixels, box), alike = crayoned(10), crayoned(11, 400, 300)
    assert UNKNOWN in classes_at(recipe, *alike)
    taught, example = show(recipe, pixels, "marked", Label(name, box), pool)
    assert not example.waits and set(classes_at(taught, pixels, box)) == {name} - {SOUND}
    assert UNKNOWN not in classes_at(taught, *alike)
    assert UNKNOWN in classes_at(taught, *crayoned(11, colour=(20, 170, 60)))
    if name != SOUND:
        taught = with_renames(taught, {name: "mark"})
        assert set(classes_at(taught, pixels, box)) == {"mark"}
    for each in taught.examples.shown:
        taught = forget(taught, each.key)
    assert taught.replace(boundaries=recipe.boundaries).revision == recipe.revision


def test_a_box_round_several_findings_mends_them_all(recipe, pool, samples):
    pixels, box = samples[0].read(), (0, 0, 640, 480)
    assert len(classes_at(recipe, pixels, box)) > 1
    taught, example = show(recipe, pixels, "all", Label(SOUND, box), pool)
    assert not example.waits and classes_at(taught, pixels, box) == []


@pytest.mark.parametrize("name", ["Live Knot", "unknown", "Missing_material", " x", "", "a\nb"])
def test_a_new_class_needs_a_name_of_its_own(recipe, pool, samples, name):
    with pytest.raises(OksaError, match="class"):
        shown_as(recipe, pool, samples[0], samples[0].labels[0], name)


def test_only_a_complete_image_says_that_the_rest_is_sound_and_the_export_says_which(recipe, pool, samples, tmp_path):
    whole, part = samples[:2]
    taught = shown_as(recipe, pool, whole, whole.labels[0], SOUND).recipe
    taught = mark_complete(taught, whole.read(), "whole", pool)
    taught = shown_as(taught, pool, part, part.labels[0], "new").recipe
    assert export_examples(taught, tmp_path / "out") == 2
    first, second = load_dataset(tmp_path / "out").samples
    assert first.fully_labelled and [each.bbox for each in first.sound] == [whole.labels[0].bbox]
    assert sorted(each.class_name for each in first.labels) == sorted(each.class_name for each in whole.labels[1:])
    assert not second.complete and [each.class_name for each in second.labels] == ["new"]
    assert np.abs(second.read().astype(int) - part.read()).mean() < 3
    with pytest.raises(OksaError, match="not empty"):
        export_examples(taught, tmp_path / "out")
    assert not any(each.complete for each in forget(taught, taught.examples.shown[1].key).examples.snapshots)


def test_an_image_with_an_unknown_or_a_fault_cannot_be_complete(recipe, pool):
    with pytest.raises(OksaError, match="unknown look"):
        mark_complete(recipe, crayoned(10)[0], "marked", pool)
    with pytest.raises(OksaError, match="cannot be inspected"):
        mark_complete(recipe, np.full((480, 640, 3), 255, np.uint8), "white", pool)


def test_examples_correct_the_labels_of_their_own_image_alone(recipe, pool, samples):
    sample = next(each for each in samples if len(each.labels) > 2)
    gone, renamed, *kept = sample.labels
    taught = shown_as(shown_as(recipe, pool, sample, gone, SOUND).recipe, pool, sample, renamed, "new").recipe
    corrected = corrected_by(taught.examples, Dataset(samples, [])).samples
    assert corrected.pop(samples.index(sample)).labels == [structs.replace(renamed, class_name="new"), *kept]
    assert corrected == [each for each in samples if each is not sample]


def test_examples_act_on_new_maps_and_lie_on_their_nodes(recipe, pool, samples):
    cases = [(*first_label(samples, was), now) for was, now in (("live_knot", "pin"), ("resin", SOUND))]
    for case in cases:
        recipe = shown_as(recipe, pool, *case).recipe
    dataset = Dataset(samples[:10], [])
    rebuilt = pool.place_examples(rebuild_recognition(retrain(recipe, dataset, size=(8, 6)), dataset, size=(4, 3)))
    assert [classes_at(rebuilt, sample.read(), label.bbox) for sample, label, _ in cases] == [["pin"], []]
    assert all(each.node < 12 and each.block_node < 48 and not each.learned for each in rebuilt.examples.shown)


def test_a_training_takes_the_examples_for_the_later_word(recipe, pool, samples):
    sample, label = first_label(samples, "live_knot")
    taught = shown_as(recipe, pool, sample, label, SOUND).recipe
    options = TrainingOptions(features="context", detection_size=(8, 6), recognition_size=(6, 4), replaces=taught)
    trained = train(Dataset([sample, *[each for each in samples if each is not sample][:9]], []), options)
    [remembered] = [each for each in trained.memory.images if each.snapshot.name == sample.path.name]
    assert len(remembered.labels) == len(sample.labels) - 1
    assert classes_at(trained, sample.read(), label.bbox) == [] and trained.examples.shown[0].learned


def test_two_people_s_examples_merge_and_keep_a_class_that_one_removed(recipe, pool, samples):
    base = edits.with_class(recipe, "pin")
    base, old = shown_as(base, pool, *first_label(samples, "crack"), SOUND)
    mine = shown_as(forget(base, old.key), pool, *first_label(samples, "live_knot"), "pin").recipe
    theirs = shown_as(edits.without_class(base, 5), pool, *first_label(samples, "dead_knot"), "resin").recipe
    merged = merge(base, edits.renamed(theirs, "pitch", recipe.boundaries.class_names.index("resin")), mine)
    assert sorted(each.label.class_name for each in merged.recipe.examples.shown) == ["pin", "pitch"]
    assert not merged.clashes and describe_change(base, mine) == "2 examples"
