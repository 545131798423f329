import json
import re
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from PIL import Image

from oksa_daemon.boards import generate_board
from oksa_daemon.parts import with_renames
from oksa_fastpath import Inspector, OksaError, PixelSize, Recipe
from oksa_fastpath.images import read_image
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import UNKNOWN
from oksa_tools.cli.values import parse_map_size, parse_pixel_size
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation import match, score
from oksa_tools.training import TrainingOptions, rebuild_recognition, retrain, run_training, train
from oksa_tools.training.blocks import Blocks
from oksa_tools.training.operating_point import hold_aside
from oksa_tools.training.retraining import leading_classes, median_zones
from oksa_tools.training.selection import select_features

SMALL = TrainingOptions(features="context", detection_size=(12, 9), recognition_size=(6, 4))


@pytest.fixture(scope="module")
def dataset(boards_folder):
    return load_dataset(boards_folder)


@pytest.fixture(scope="module")
def new_boards():
    return [generate_board(seed, length=480, defects=4) for seed in range(200, 210)]


@pytest.fixture(scope="module")
def unlabelled(dataset):
    return train(dataset.without_labels(), SMALL)


def scores_of(recipe, boards):
    inspector = Inspector(recipe)
    return score(match(board.defects, inspector.inspect(board.pixels).defects, (640, 480)) for board in boards)


def test_the_same_seed_gives_the_same_recipe(dataset):
    few = Dataset(dataset.samples[:6], dataset.classes)
    first, again, other = (train(few, replace(SMALL, seed=seed)).revision for seed in (1, 1, 2))
    assert first == again != other


def test_without_labels_knots_are_found(unlabelled, new_boards):
    scores = scores_of(unlabelled, new_boards)
    knots, escaped, _ = scores.per_class["dead_knot"]
    assert (knots > 5, escaped) == (True, 0)
    assert scores.false_alarm < 35


def test_rare_looks_get_their_share_of_the_map_and_every_node_a_thumbnail(unlabelled):
    suspect = np.frombuffer(unlabelled.boundaries.detection, np.uint8) == Zone.SUSPECT
    hits = unlabelled.detection.hits
    assert hits[suspect].sum() / hits.sum() < 0.03
    assert suspect.mean() > 0.3
    for trained in unlabelled.detection, unlabelled.recognition:
        assert all(own[0].startswith(b"\xff\xd8") for own in trained.thumbnails)


@pytest.fixture(scope="module")
def good_boards(tmp_path_factory):
    return write_boards(tmp_path_factory.mktemp("good"), 24, length=480, defects=0)


@pytest.fixture(scope="module")
def from_good(good_boards):
    return train(good_boards, SMALL)


def test_good_pieces_alone_make_defects_unknown(from_good, new_boards):
    recipe = from_good
    inspector = Inspector(recipe)
    assert {each.class_name for board in new_boards for each in inspector.inspect(board.pixels).defects} == {UNKNOWN}
    assert scores_of(recipe, new_boards).escape < 15
    assert sum(inspector.inspect(generate_board(seed, length=480, defects=0).pixels).accept for seed in range(10)) >= 6


def test_max_escape_trades_escapes_for_false_alarms(shared):
    lumber = load_dataset(shared / "data/lumber/train")  # on generated boards, no boundary costs anything
    some = replace(lumber, samples=lumber.samples[::12])
    strict, lax = (run_training(some, replace(SMALL, max_escape=limit)).expected for limit in (5, 50))
    assert strict.escape <= lax.escape <= 50
    assert strict.false_alarm > lax.false_alarm + 10


def test_stretches_are_held_aside_but_no_class_is_lost():
    samples = [Sample(number, [Label("knot", (0, 0, 1, 1))]) for number in range(1000)]
    fit, held = hold_aside(samples)
    assert (len(fit), len(held)) == (850, 150)
    assert (np.diff([sample.path for sample in held]) > 1).sum() == 9
    rare = Sample(held[0].path, [Label("stain", (0, 0, 1, 1))])
    samples[rare.path] = rare
    assert rare in hold_aside(samples)[0]


def test_a_part_held_aside_always_has_defects_to_judge():
    samples = [Sample(number, []) for number in range(40)]
    held = hold_aside(samples)[1][0].path
    samples[0], samples[held] = (Sample(n, [Label(name, (0, 0, 1, 1))]) for n, name in ((0, "knot"), (held, "stain")))
    assert hold_aside(samples) == (samples, [])


def test_selection_finds_features_that_only_work_together():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 12)).astype(np.float32)
    truth = (features[:, 3] + features[:, 8] > 0).astype(np.int16)
    features[:, 5] = features[:, 3] + features[:, 8] + rng.normal(size=3000)  # the best alone, and then redundant
    blocks = Blocks(features, truth, *np.ones((2, 3000)), np.zeros((3000, 3)))
    assert select_features(blocks, 2, 0, lambda share: None) == [3, 8]


@pytest.mark.parametrize(("features", "feature_set"), [("context", "default"), ("classic", "differences")])
def test_selected_features_make_a_working_recipe(dataset, new_boards, features, feature_set):
    recipe = train(dataset, replace(SMALL, features=features, feature_set=feature_set, select=4))
    assert 4 <= recipe.detection.feature_count <= 12
    assert scores_of(recipe, new_boards).escape < 25


def test_retraining_carries_the_painting_and_gives_weighted_nodes_room(recipe, dataset, new_boards):
    zones = np.frombuffer(recipe.boundaries.detection, np.uint8)
    heavy = retrain(recipe, dataset, dict.fromkeys(np.flatnonzero(zones == Zone.SUSPECT).tolist(), 10))
    assert heavy.boundaries.detection.count(Zone.SUSPECT) > 1.3 * recipe.boundaries.detection.count(Zone.SUSPECT)
    rebuilt = rebuild_recognition(heavy, dataset, size=(9, 7))
    assert rebuilt.recognition.nodes == 63
    before, after = scores_of(recipe, new_boards), scores_of(rebuilt, new_boards)
    assert after.escape <= before.escape + 8
    assert after.wrong_class <= before.wrong_class + 12


def test_retraining_keeps_the_reach_that_good_pieces_set(from_good, good_boards, new_boards):
    def novelty(recipe):
        return np.mean([Inspector(recipe).inspect_face(board.pixels).blocks.novelty.clip(0, 1) for board in new_boards])

    assert novelty(retrain(from_good, good_boards)) == pytest.approx(novelty(from_good), rel=0.15)


def test_an_unknown_look_gets_onto_a_new_map_only_by_weight(from_good, dataset):
    def unknown_blocks(recipe):
        return sum(
            (Inspector(recipe).inspect_face(read_image(each.path)).blocks.novelty > 1).sum() for each in dataset.samples
        )

    everywhere = dict.fromkeys(range(from_good.detection.nodes), 2)
    plain, weighted = (unknown_blocks(retrain(from_good, dataset, weights)) for weights in (None, everywhere))
    assert weighted < 0.85 * unknown_blocks(from_good) < plain


def test_an_unknown_suspect_stays_unknown_unless_it_is_taken_in(recipe, dataset):
    def classes(recipe):
        return Counter(
            each.class_name for sample in dataset.samples for each in Inspector(recipe).inspect(sample.read()).defects
        )

    cracks = np.frombuffer(recipe.boundaries.recognition, np.uint8) == recipe.boundaries.class_names.index("crack")
    thresholds = np.where(cracks, np.float32(1e-9), recipe.recognition.novelty_threshold)
    blinkered = structs.replace(recipe.recognition, novelty_threshold=thresholds)
    old = recipe.replace(
        recognition=blinkered, boundaries=structs.replace(recipe.boundaries, recognition_map=blinkered.hash)
    )
    unknown = classes(old)["unknown"]
    assert classes(rebuild_recognition(old, dataset))["unknown"] >= unknown > 10
    taken_in = classes(rebuild_recognition(old, dataset, take_in_unknown=True))
    assert taken_in["new_look"] > unknown / 2 and not taken_in["unknown"]


def test_a_renamed_class_keeps_its_norms_on_a_new_map(recipe, dataset):
    rebuilt = rebuild_recognition(with_renames(recipe, {"crack": "shake"}), dataset)
    norms, shake = rebuilt.norms, rebuilt.boundaries.class_names.index("shake")
    nodes = zip(norms.node_classes, rebuilt.boundaries.recognition, strict=True)
    assert norms.recognition_map == rebuilt.recognition.hash
    assert {norms.classes[number - 1].name for number, index in nodes if index == shake} == {"crack"}


def test_a_new_node_is_sound_only_if_most_of_its_samples_were():
    shares = np.array([[0.4, 0.25, 0.35], [0.6, 0.1, 0.3], [0.2, 0.2, 0.6]])
    assert list(leading_classes(shares)) == [2, 0, 2]
    assert list(median_zones(shares)) == [Zone.DOUBTFUL, Zone.SOUND, Zone.SUSPECT]


def test_rebuilding_needs_something_suspect(recipe, dataset):
    blind = recipe.replace(boundaries=structs.replace(recipe.boundaries, detection=bytes(recipe.detection.nodes)))
    with pytest.raises(OksaError, match="paint some nodes"):
        rebuild_recognition(blind, dataset)


def test_a_painted_recipe_stands_in_for_labels(recipe, dataset, new_boards):
    taught = train(dataset.without_labels(), replace(SMALL, labels_from=recipe, recognition_size=(8, 6)))
    assert taught.boundaries.classes == recipe.boundaries.classes and taught.grading.rules == recipe.grading.rules
    scores = scores_of(taught, new_boards)
    assert scores.escape < 15 and scores.wrong_class < 30


@pytest.mark.parametrize("size", [(24, 24), (40, 300), (300, 25)])
@pytest.mark.parametrize(("count", "features"), [(1, "context"), (3, "context"), (1, "learned")])
def test_a_few_small_grey_images_train(tmp_path, size, count, features):
    pixels = np.random.default_rng(0).integers(90, 160, (count, *size), np.uint8)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    recipe = train(load_dataset(tmp_path), TrainingOptions(features=features, effort=0.01))
    assert (recipe.channels, recipe.belt) == (1, None)
    assert Inspector(recipe).inspect(pixels[0]).inspected


def test_learned_features_without_torch_name_the_extra(dataset, monkeypatch):
    monkeypatch.setattr("oksa_tools.training.trainers.learned.find_spec", lambda name: None)
    with pytest.raises(OksaError, match=r"'learn' extra.*--features context"):
        train(dataset)


def test_the_command_trains_and_says_what_to_expect(oksa, boards_folder, tmp_path):
    options = "--features", "Classic", "--block", 32, "--map", "9X6", "--mm-per-px", "0,28x0,69"
    (tmp_path / "pine.oksa").write_text("painted")
    assert "add --fresh" in oksa("train", boards_folder, "-o", tmp_path / "pine.oksa", *options, check=False).stderr
    done = oksa("train", boards_folder, "-o", tmp_path / "pine.oksa", "--fresh", *options)
    assert (tmp_path / "pine.oksa.bak").read_text() == "painted"
    recipe = Recipe.load(tmp_path / "pine.oksa")
    assert (len(recipe.features.centiles), len(recipe.features.lbp_codes), recipe.detection.nodes) == (30, 32, 54)
    assert recipe.pixel_size == PixelSize(0.28, 0.69)
    assert "4 images held aside" in done.stdout
    assert re.search(r"escapes +[\d.]+ to [\d.]+ % \(\d+ of \d+\)", done.stdout)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--features", "deep"], "classic, context, learned"),
        (["--features", "context", "--block", 4], "use 8 to 64"),
        (["--map", "200x200"], "10000 nodes"),
        (["--projection", "tsne"], "no projection 'tsne'"),
        (["--from", "nowhere.oksa"], "nowhere.oksa"),
        (["-o", "nowhere/pine.oksa"], "does not exist"),
    ],
)
def test_the_command_refuses_bad_options(oksa, boards_folder, tmp_path, options, message):
    done = oksa("train", boards_folder, "-o", "pine.oksa", *options, check=False, cwd=tmp_path)
    assert done.returncode
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_broken_image_is_named_and_the_old_recipe_stays(oksa, boards_folder, tmp_path):
    images = shutil.copytree(boards_folder / "images", tmp_path / "images")
    (images / "00007.jpg").write_bytes((images / "00007.jpg").read_bytes()[:3000])
    (tmp_path / "pine.oksa").write_text(json.dumps("old"))
    done = oksa("train", images, "--no-labels", "--fresh", "-o", tmp_path / "pine.oksa", check=False)
    assert "00007.jpg" in done.stderr
    assert (tmp_path / "pine.oksa").read_text() == '"old"'


def test_sizes_as_people_type_them():
    assert parse_map_size("18 x 12") == parse_map_size("18*12") == (18, 12)
    assert parse_pixel_size("0.5") == PixelSize(0.5, 0.5)
    for bad in "", "0", "1x2x3", "nan", "wide":
        with pytest.raises(OksaError, match="not mm per pixel"):
            parse_pixel_size(bad)
