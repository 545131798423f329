"""What learning on must not lose or let pass. The boards are generated, and the features quick to train."""

from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_fastpath.result import PixelSize
from oksa_tools.datasets import Dataset, Label, load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.teaching import CandidatePool, PoolImage, show
from oksa_tools.training import TrainingOptions, run_training, train
from oksa_tools.training.options import silent
from oksa_tools.training.passes import Passes
from oksa_tools.training.plan import make_plan
from oksa_tools.training.repainted import as_repainted
from oksa_tools.training.retraining import rebuild_recognition
from oksa_tools.training.settling import with_learned_examples

QUICK = TrainingOptions(features="context", detection_size=(12, 9), recognition_size=(8, 6))


@pytest.fixture(scope="module")
def of_good_pieces(tmp_path_factory):
    good = write_boards(tmp_path_factory.mktemp("pieces"), 10, length=160, defects=0)
    return train(good.without_labels(), replace(QUICK, good_only=True))


def found_by_the_maps(recipe):
    inspector = Inspector(recipe.replace(norms=None))
    boards = (generate_board(seed, length=480, defects=4) for seed in range(300, 308))
    return [each.class_name for board in boards for each in inspector.inspect(board.pixels).defects]


def with_a_painted_class(recipe):
    """Paint every node of `resin` as the new class `pitch`."""
    old = recipe.boundaries
    resin = old.class_names.index("resin")
    classes = *old.classes, structs.replace(old.classes[resin], name="pitch")
    nodes = old.recognition.replace(bytes([resin]), bytes([len(old.classes)]))
    return recipe.replace(boundaries=structs.replace(old, classes=classes, recognition=nodes))


@pytest.mark.parametrize("known", ["nothing", "labels", "nothing, by Oksa 0.1"])
def test_a_recipe_of_good_pieces_learns_no_defect_as_good(of_good_pieces, boards_folder, known):
    start = of_good_pieces.replace(memory=None, norms=None) if "0.1" in known else of_good_pieces
    bad = load_dataset(boards_folder, known == "labels")
    training = run_training(bad, replace(QUICK, start=start))
    assert len(found_by_the_maps(training.recipe)) > 0.7 * len(found_by_the_maps(start)) > 20
    assert any("were left out" in note for note in training.notes) == (known != "labels")


def test_good_says_that_the_new_images_are_good(recipe, of_good_pieces, boards_folder):
    for start in recipe, of_good_pieces:
        evidence = make_plan(load_dataset(boards_folder, False), replace(QUICK, start=start, good_only=True)).evidence
        assert evidence.samples and all(each.good for each in (*evidence.samples, *evidence.held))
        assert evidence.good_only == (start is of_good_pieces)


@pytest.mark.parametrize("history", ["painted", "painted and retrained", "painted in Oksa 0.1"])
def test_painting_holds_over_the_labels_that_it_corrects(recipe, boards_folder, history):
    painted, dataset = with_a_painted_class(recipe), load_dataset(boards_folder)
    if "retrained" in history:
        painted = rebuild_recognition(painted, dataset, seed=1)
    if "0.1" in history:
        painted, dataset = painted.replace(memory=None, norms=None), Dataset([], [])
    learned = train(dataset, replace(QUICK, start=painted))
    assert found_by_the_maps(learned).count("pitch") > 0.6 * found_by_the_maps(painted).count("pitch") > 1


def test_painting_holds_through_further_learning_until_the_label_file_changes(recipe, boards_folder):
    painted, dataset = with_a_painted_class(recipe), load_dataset(boards_folder)
    learned = train(dataset, replace(QUICK, start=train(dataset, replace(QUICK, start=painted))))
    assert found_by_the_maps(learned).count("pitch") > 0.6 * found_by_the_maps(painted).count("pitch") > 1

    def classes(data):
        return Counter(label.class_name for each in as_repainted(data, learned).samples for label in each.labels)

    def relabelled(sample):
        return replace(sample, labels=[structs.replace(each, class_name="checked") for each in sample.labels])

    assert classes(dataset)["pitch"] > 3 * classes(dataset)["resin"]
    assert classes(replace(dataset, samples=list(map(relabelled, dataset.samples))))["pitch"] <= 1
    assert not classes(replace(dataset, source=boards_folder.parent))["pitch"]


def test_learning_on_keeps_the_limit_on_escapes(boards_folder, tmp_path):
    dataset = load_dataset(boards_folder)
    train(dataset, replace(QUICK, max_escape=1)).save(tmp_path / "strict.oksa")
    options = replace(QUICK, start=Recipe.load(tmp_path / "strict.oksa"))
    assert make_plan(dataset, options).options.max_escape == 1
    assert make_plan(dataset, replace(options, max_escape=0)).options.max_escape == 0


def test_training_over_a_painted_class_says_that_it_is_gone(recipe, boards_folder):
    notes = run_training(load_dataset(boards_folder), replace(QUICK, replaces=with_a_painted_class(recipe))).notes
    assert [note for note in notes if "no place for pitch;" in note]


def test_learning_on_refuses_another_scale(recipe, boards_folder):
    with pytest.raises(OksaError, match="train on its images without --from"):
        train(load_dataset(boards_folder), replace(QUICK, start=recipe, pixel_size=PixelSize(1, 1)))


@pytest.mark.parametrize("name", ["sound", "live_knot"])
def test_an_example_that_training_did_not_learn_stays_clear_of_the_labelled_defects(recipe, boards_folder, name):
    samples = load_dataset(boards_folder).samples
    sample, knot = next((one, each) for one in samples for each in one.labels if each.class_name == "dead_knot")
    pool = CandidatePool(recipe, [PoolImage.of(sample)])
    examples = show(recipe, sample.read(), "knot", Label(name, knot.bbox), pool).recipe.examples
    settled = with_learned_examples(recipe, examples, samples, Passes(silent)).examples
    assert 0 < settled.shown[0].radius < 2 * examples.shown[0].radius


def test_learning_on_tells_of_bad_pieces_that_it_could_not_learn_from(recipe, tmp_path):
    plain = write_boards(tmp_path, 2, length=160, defects=0)
    samples = [replace(each, labels=None, flawed=True) for each in plain.samples]
    notes = run_training(replace(plain, samples=samples), replace(QUICK, start=recipe)).notes
    assert [note for note in notes if "nothing is found on 2 of the bad pieces" in note]
