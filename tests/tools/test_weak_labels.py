"""Training from less than full labels, and learning on from a recipe. The boards are generated."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from msgspec import structs
from scipy.ndimage import distance_transform_edt

from benchmarks.engineer import answer_questions
from benchmarks.stamps import STAMP, with_stamps
from oksa_daemon.boards import PIXEL_SIZE, generate_board
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_fastpath.features.learned_settings import DEFECT
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation import match, score
from oksa_tools.evaluation.evaluation import evaluate
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.teaching import CandidatePool, PoolImage, show
from oksa_tools.training import TrainingOptions, run_training, train
from oksa_tools.training.answers import look_distances
from oksa_tools.training.gathering import with_start
from oksa_tools.training.learned.flaws import FlawPainter
from oksa_tools.training.learned.pictures import FIRST_DEFECT, SOUND, Picture
from oksa_tools.training.learned.reading import load_pictures
from oksa_tools.training.learned.teacher import find_teacher
from oksa_tools.training.learned.views import view_all
from oksa_tools.training.memory import example_samples
from oksa_tools.training.options import silent
from oksa_tools.training.passes import Passes
from oksa_tools.training.plan import make_plan
from oksa_tools.training.proposals import propose, sightings_of
from oksa_tools.training.scene import study_scene

SMALL = TrainingOptions(detection_size=(12, 9), recognition_size=(8, 6), teacher=None)
COMMAND = "--map", "12x9", "--recognition-map", "8x6"


@pytest.fixture(scope="module")
def new_boards():
    return [generate_board(seed, length=480, defects=4) for seed in range(300, 316)]


@pytest.fixture(scope="module")
def sorted_pieces(tmp_path_factory):
    """Short boards to train on and to score on, of which about half are good."""
    return [write_boards(tmp_path_factory.mktemp("pieces"), 40, seed=seed, length=160, defects=1) for seed in (0, 500)]


def scores_of(recipe, boards):
    inspector = Inspector(recipe)
    return score(match(board.defects, inspector.inspect(board.pixels).defects, (640, 480)) for board in boards)


def test_a_folder_that_is_labelled_in_part_uses_its_other_images(boards_folder, new_boards):
    dataset = load_dataset(boards_folder)
    samples = [each if number < 4 else each.without_labels() for number, each in enumerate(dataset.samples)]
    training = run_training(replace(dataset, samples=samples), replace(SMALL, effort=0.35))
    assert len(training.recipe.memory.images) == len(samples) and not training.notes
    scores = scores_of(training.recipe, new_boards)
    assert scores.escape < 35 and scores.false_alarm < 25


def test_verdicts_alone_rank_bad_pieces_above_good_ones(sorted_pieces):
    training, scoring = sorted_pieces
    samples = [each if each.good else replace(each, labels=None, flawed=True) for each in training.samples]
    recipe = train(replace(training, samples=samples, classes=[]), replace(SMALL, effort=0.06))
    assert recipe.boundaries.class_names == ["sound", "defect"]
    assert evaluate(FileInspector(recipe), scoring.samples).auroc > 85


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    """The folder of a tiny DINOv2 with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("teacher")
    Dinov2Model(Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)
    return str(folder)


def test_good_pieces_alone_learn_from_a_teacher_in_a_folder(sorted_pieces, teacher, tmp_path):
    training, scoring = sorted_pieces
    options = replace(SMALL, effort=0.06, good_only=True, teacher=teacher)
    stages = set()
    recipe = train(training, options, lambda stage, _: stages.add(stage))
    evaluation = evaluate(FileInspector(recipe), scoring.samples)
    assert "Asking the teacher" in stages
    assert evaluation.auroc > 85 and evaluation.image_figures()["good_rejected"] < 30
    assert UNKNOWN in {reported for _, reported in evaluation.scores.confusion}
    with pytest.raises(OksaError, match="cannot load the teacher"):
        train(training, replace(options, teacher=str(tmp_path / "absent")))


def test_learning_on_needs_only_the_new_images_and_forgets_nothing(oksa, learned_file, new_boards, tmp_path):
    start = Recipe.load(learned_file).replace(trained_on=str(tmp_path / "gone"), pixel_size=PIXEL_SIZE)
    start.save(tmp_path / "start.oksa")
    write_boards(tmp_path / "new", 2, seed=400, length=480, defects=2)
    oksa("train", tmp_path / "new", "-o", tmp_path / "on.oksa", "--from", tmp_path / "start.oksa", *COMMAND)
    learned = Recipe.load(tmp_path / "on.oksa")
    assert learned.boundaries.classes == start.boundaries.classes
    assert (learned.grading.rules, learned.pixel_size) == (start.grading.rules, PIXEL_SIZE)
    assert len(learned.memory.images) == len(start.memory.images) + 2
    before, after = scores_of(start, new_boards), scores_of(learned, new_boards)
    assert after.escape <= before.escape + 4 and after.wrong_class <= before.wrong_class + 6


def test_a_new_class_leaves_the_networks_opinion_of_all_else_as_it_was(learned_file, new_boards, tmp_path):
    start, plain = Recipe.load(learned_file), write_boards(tmp_path / "plain", 13, seed=400, length=240, defects=0)
    stamped = with_stamps(plain.samples, tmp_path / "stamped", 0)
    shown = [replace(each, complete=False) for each in stamped[:5]]
    learned = train(replace(plain, samples=shown), replace(SMALL, start=start))
    count, escapes, misnamed = evaluate(FileInspector(learned), stamped[5:]).scores.per_class[STAMP]
    assert count - escapes - misnamed >= 6
    assert learned.features.block_head.certainty_offset == start.features.block_head.certainty_offset
    before, after = (
        np.array([inspector.inspect_face(each.pixels).blocks.features.values[..., DEFECT] for each in new_boards])
        for inspector in map(Inspector, (start, learned))
    )
    assert np.abs(after - before)[np.maximum(before, after) > 0.1].mean() < 0.06
    assert scores_of(learned, new_boards).wrong_class <= scores_of(start, new_boards).wrong_class + 4


def test_labels_and_good_pieces_that_come_with_a_new_class_are_learned_too(learned_file, tmp_path):
    start, passes = Recipe.load(learned_file), Passes(silent)
    new = write_boards(tmp_path / "new", 16, seed=400, length=480, defects=4).samples
    good = write_boards(tmp_path / "good", 1, seed=500, length=240, defects=0)
    samples = [*with_stamps(new[:1], tmp_path / "stamped", 0), *new[1:], *good.samples]
    dataset = replace(good, samples=samples)
    evidence = with_start(make_plan(dataset, replace(SMALL, start=start)).evidence, start, dataset, passes)
    pictures = load_pictures(evidence, study_scene(evidence.samples, True, passes), 1, passes)
    assert evidence.only_adds_classes and len(pictures) > len(samples)
    assert sum(each.is_fresh for each in pictures) == len(samples)


def test_a_teacher_spreads_the_answers_and_learning_goes_on_without_one(boards_folder, teacher, monkeypatch):
    dataset, options = load_dataset(boards_folder), replace(SMALL, features="context")
    samples = [
        replace(one, labels=[each for each in one.labels if each.class_name != "live_knot"]) for one in dataset.samples
    ]
    dataset, unlabelled = replace(dataset, samples=samples), dataset.without_labels()  # This mill allows live knots.
    answered = answer_questions(train(unlabelled, options), dataset, 70, seed=0)
    stages = set()
    learned = train(unlabelled, replace(options, start=answered, teacher=teacher), lambda stage, _: stages.add(stage))
    scores = evaluate(FileInspector(learned), dataset.samples).scores
    assert "Asking the teacher" in stages and scores.escape < 30 and scores.false_alarm < 25
    monkeypatch.setattr("oksa_tools.training.learned.teacher.DEFAULT_TEACHER", teacher + "/absent")
    notes = run_training(unlabelled, replace(options, start=answered, teacher=teacher + "/absent")).notes
    assert [note for note in notes if "without a pretrained teacher" in note]


def test_the_answers_name_the_proposals_of_common_classes_too(boards_folder):
    dataset = load_dataset(boards_folder)
    unlabelled = dataset.without_labels()
    answered = answer_questions(train(unlabelled, replace(SMALL, features="context")), dataset, 70, seed=0)
    ((common, count),) = Counter(each.label.class_name for each in answered.examples.shown).most_common(1)
    found = propose(answered, unlabelled.samples, example_samples(answered.examples)[0], Passes(silent))
    assert count >= 10 and sum(each.class_name == common for own in found.values() for each in own) >= count


def test_each_candidate_and_example_gets_its_own_view(recipe, boards_folder, teacher):
    samples, passes = load_dataset(boards_folder).samples[:6], Passes(silent)
    found = [(one, each) for one in samples for each in sightings_of(FileInspector(recipe), one)]
    pool, picked = CandidatePool(recipe, [PoolImage.of(each) for each in samples]), [len(found) - 1, 0, len(found) // 2]
    for sample, sighting in (found[index] for index in picked):
        label = structs.replace(sighting.label, class_name="resin")
        recipe = show(recipe, sample.read(), sample.address.name, label, pool).recipe
    of_examples, views = view_all(find_teacher(teacher, "", [], passes), recipe.examples, passes, found)
    assert look_distances(of_examples, views).argmin(axis=1).tolist() == picked


def test_a_generated_region_is_marked_along_its_seam_alone():
    rng = np.random.default_rng(0)
    picture = Picture(
        rng.integers(60, 180, (200, 200, 1), np.uint8), np.float32([120]), np.full((200, 200), SOUND, "u1")
    )
    painter, depths = FlawPainter({"region": 1}, 0, [picture], rng), []
    for _ in range(30):
        crop = painter.paint(replace(picture, pixels=picture.pixels.copy(), owners=picture.owners.copy()), (False,) * 4)
        depths += [distance_transform_edt(np.pad(crop.owners == FIRST_DEFECT, 1)).max()] * len(crop.marks)
        # Nothing that was changed much is taught as sound.
        assert (np.abs(crop.pixels[..., 0].astype(int) - picture.pixels[..., 0]) > 60)[crop.owners == SOUND].sum() < 20
    assert len(depths) > 15 and max(depths) < 22


def test_labelled_images_name_what_a_recipe_without_labels_found(boards_folder, new_boards):
    dataset, options = load_dataset(boards_folder), replace(SMALL, effort=0.3)
    start = train(dataset.without_labels(), replace(options, features="context"))
    samples = [each if number < 5 else each.without_labels() for number, each in enumerate(dataset.samples)]
    scores = scores_of(train(replace(dataset, samples=samples), replace(options, start=start)), new_boards)
    assert scores.escape < 35 and scores.wrong_class < 40
    assert "defect" not in {reported for _, reported in scores.confusion}


def test_a_class_that_is_new_gets_the_next_number(recipe, boards_folder, tmp_path):
    dataset = write_boards(tmp_path, 4, seed=400, length=480, defects=4)
    name = dataset.samples[0].labels[0].class_name

    def renamed(label):
        return structs.replace(label, class_name="a new one") if label.class_name == name else label

    samples = [replace(each, labels=list(map(renamed, each.labels))) for each in dataset.samples]
    learned = train(replace(dataset, samples=samples), replace(SMALL, features="context", start=recipe))
    assert learned.boundaries.class_names == [*recipe.boundaries.class_names, "a new one"]


def test_training_over_a_recipe_keeps_what_people_made_unless_told_not_to(oksa, recipe_file, boards_folder, tmp_path):
    path, old = shutil.copy(recipe_file, tmp_path / "r.oksa"), Recipe.load(recipe_file)
    command = "train", boards_folder, "-o", path, "--features", "context", *COMMAND
    oksa(*command)
    new = Recipe.load(path)
    assert (new.grading.rules, new.pixel_size, new.boundaries.classes) == (
        old.grading.rules,
        old.pixel_size,
        old.boundaries.classes,
    )
    oksa(*command, "--fresh")
    assert Recipe.load(path).pixel_size is None and Recipe.load(path).grading.rules != old.grading.rules
    assert [Recipe.load(f"{path}.{end}").revision for end in ("bak", "bak2")] == [old.revision, new.revision]


def test_each_result_has_a_score_and_evaluate_gives_its_auroc(oksa, recipe_file, sorted_pieces):
    from sklearn.metrics import roc_auc_score

    scoring = sorted_pieces[1]
    results = oksa("inspect", recipe_file, scoring.samples[0].path.parent, "--json").stdout.splitlines()
    expected = roc_auc_score(
        [each.defective for each in scoring.samples], [json.loads(each)["score"] for each in results]
    )
    figures = json.loads(oksa("evaluate", recipe_file, scoring.samples[0].path.parents[1], "--json").stdout)
    assert figures["auroc"] == pytest.approx(100 * expected, abs=0.2) and expected > 0.85
