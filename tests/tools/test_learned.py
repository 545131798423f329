import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_fastpath.features import make_extractor
from oksa_fastpath.features.learned.light import light_of
from oksa_fastpath.features.learned.patch_classifier import PatchClassifier
from oksa_fastpath.features.learned.patches import cut_patch
from oksa_fastpath.features.learned_settings import DEFECT, PATCH, QUARTERS, SIDES, VIEWS, LearnedSettings
from oksa_fastpath.kernels.compiled import read_only
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.regions.silhouette import blocks_on_piece
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation import match, score
from oksa_tools.training import TrainingOptions, train
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.learned import patch_classifier as patch_training
from oksa_tools.training.learned.curriculum import Curriculum
from oksa_tools.training.learned.detector import WIDE, DetectorModel
from oksa_tools.training.learned.reading import choose_scale
from oksa_tools.training.learned.weights import load_weights


@pytest.fixture(scope="module")
def inspector(learned_file):
    return Inspector(Recipe.load(learned_file))


@pytest.fixture(scope="module")
def boards():
    return [generate_board(seed, length=480, defects=4) for seed in range(100, 116)]


@pytest.fixture(scope="module")
def long_board(boards):
    return np.vstack([boards[0].pixels, boards[1].pixels])


def scores_on(inspector, boards, change=lambda pixels: pixels):
    images = [change(board.pixels) for board in boards]
    found = [inspector.inspect(image).defects for image in images]
    return score([match(board.defects, own, (640, 480)) for board, own in zip(boards, found, strict=True)])


def repainted(inspector, **changes):
    return Inspector(inspector.recipe.replace(boundaries=structs.replace(inspector.recipe.boundaries, **changes)))


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.8, 1, 1.2), (0.7, 0.7, 0.7)])
def test_a_short_training_finds_names_and_sizes_defects_under_any_lamp(inspector, boards, gains):
    scores = scores_on(inspector, boards, lambda pixels: (pixels * gains).clip(0, 255).astype(np.uint8))
    assert inspector.recipe.features.kind == "learned"
    assert scores.escape < 12 and scores.false_alarm < 15 and scores.wrong_class < 20 and scores.found_iou50 > 70


@given(
    st.lists(st.integers(0, 200), max_size=30), st.integers(1, 960), st.integers(1, 640), st.sampled_from([8, 8, 24])
)
def test_any_cutting_into_strips_gives_the_same_face(inspector, long_board, heights, rows, width, block):
    inspector = Inspector(inspector.recipe.replace(features=structs.replace(inspector.recipe.features, block=block)))
    image = long_board[-rows:, -width:]
    whole, scan = inspector.inspect_face(image), inspector.begin()
    for strip in np.split(image, np.cumsum(heights, dtype=int)):
        scan.feed(strip)
        scan.catch_up()
    assert scan.finish() == whole.face
    assert np.array_equal(scan.inspection().blocks.features.values, whole.blocks.features.values)
    assert [each.description.tolist() for each in scan.candidates] == [
        each.description.tolist() for each in whole.candidates
    ]


@pytest.mark.parametrize("block", [8, 16])
def test_the_detector_skips_the_belt_and_sees_the_piece_as_before(inspector, long_board, block):
    recipe = inspector.recipe
    extractor = make_extractor(structs.replace(recipe.features, block=block), 3)
    belt = (300, 300), (330, 450), (0, 0)
    image = find_silhouette(recipe.belt, read_only(np.pad(long_board, belt, constant_values=long_board[0, 0].min())))
    skipping, whole = (
        extract_features(extractor, each).values for each in (image, find_silhouette(None, image.pixels))
    )
    on_piece = blocks_on_piece(image.spans, block, whole.shape[1], 0, len(whole))
    assert 0.2 < on_piece.mean() < 0.5 and (~skipping.any(axis=2)).mean() > 0.35
    assert np.array_equal(skipping[on_piece][:, -4:], whole[on_piece][:, -4:])
    changes = np.abs(skipping - whole)[on_piece][:, DEFECT]
    assert whole[on_piece][:, DEFECT].max() > 0.5 and changes.mean() < 0.01 and changes.max() < 0.4


def test_painting_decides(inspector, boards):
    recipe, clear = inspector.recipe, generate_board(2, length=480, defects=0).pixels
    assert inspector.inspect(boards[0].pixels).defects and not inspector.inspect(clear).defects
    assert not repainted(inspector, detection=bytes(recipe.detection.nodes)).inspect(boards[0].pixels).defects
    zones = bytearray(recipe.detection.nodes)
    zones[inspector.inspect_face(clear).blocks.nodes[30, 40]] = Zone.SUSPECT
    painted = repainted(inspector, detection=bytes(zones), recognition=bytes([1]) * recipe.recognition.nodes)
    boxes = [defect.bbox for defect in painted.inspect(clear).defects]
    assert any(x <= 324 < x + width and y <= 244 < y + height for x, y, width, height in boxes)


@pytest.mark.parametrize("colour", [(20, 60, 230), (30, 220, 40)])
def test_a_look_that_no_label_showed_is_unknown(inspector, colour):
    image = generate_board(2, length=480, defects=0).pixels.copy()
    image[200:250, 300:350] = colour
    assert UNKNOWN in [defect.class_name for defect in inspector.inspect(image).defects]


def test_the_area_under_the_curve_is_reported(oksa, learned_file, tmp_path):
    samples = write_boards(tmp_path / "mixed", 10, seed=200, length=240, defects=1).samples
    assert len({bool(sample.labels) for sample in samples}) == 2
    rows = oksa("bench", "auroc", learned_file, tmp_path / "mixed", "--json").stdout.splitlines()
    assert json.loads(rows[0])["AUROC %"] > 85


def test_the_line_runs_without_pytorch(learned_file):
    code = "import sys; from oksa_fastpath import *; Inspector(Recipe.load(sys.argv[1])).prepare()\n"
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules", learned_file], check=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda settings: {"block": 12},
        lambda settings: {"block": 0},
        lambda settings: {"classes": settings.classes[1:]},
        lambda settings: {"detector": settings.detector[:-4]},
        lambda settings: {"patch_body": settings.patch_body[:-2]},
        lambda settings: {"class_head": []},
    ],
)
def test_settings_whose_parts_do_not_fit_are_refused(inspector, change):
    settings = inspector.recipe.features
    with pytest.raises(ValueError):
        LearnedSettings(**structs.asdict(settings) | change(settings))


def test_whole_numbers_agree_with_pytorch(inspector, boards):
    recipe, (x, y, _, _) = inspector.recipe, boards[0].defects[0].bbox
    top, left = min(max(int(y) - 20, 0), 400), min(max(int(x) - 60, 0), 440)
    pixels = np.ascontiguousarray(boards[0].pixels[top : top + 72, left : left + 200])  # one step's light
    example, classes = torch.from_numpy(pixels / light_of(pixels) - 1)[None], list(recipe.features.classes)
    wide = len(recipe.features.detector[0].bias) == WIDE[0].channels
    model = DetectorModel(len(classes), Curriculum(steps=0, patch_steps=0, wide=wide), example).eval()
    with torch.no_grad():
        load_weights("detector", model, recipe.memory.weights, classes, classes)
        outputs = model(example, torch.zeros(1, 9, 25, dtype=torch.bool))
    expected, sure = outputs.logits[0].sigmoid().numpy(), outputs.head[:, DEFECT].numpy() > 0
    features = extract_features(make_extractor(recipe.features, 3), find_silhouette(None, pixels)).values
    errors = features[expected > 0.5][:, QUARTERS:SIDES] - outputs.head.numpy()[sure, QUARTERS:SIDES]
    assert sure.any() and np.abs(errors).mean() < 0.15  # logits
    assert features[..., DEFECT] == pytest.approx(expected, abs=0.1)


def test_the_patch_classifier_on_the_line_agrees_with_pytorch(inspector, boards):
    pixels, settings = read_only(boards[0].pixels, np.uint8), inspector.recipe.features
    boxes = [tuple(map(float, each.bbox)) for each in boards[0].defects[:1]] + [
        (0.0, 470.0, 90.0, 10.0),
        (550.5, 440.0, 90.0, 40.0),
    ]
    patches, sizes = np.empty((3, PATCH, PATCH, VIEWS, 3), np.float32), np.empty((3, 2), np.float32)
    for box, patch, size in zip(boxes, patches, sizes, strict=True):
        cut_patch(pixels, box, 0.0, patch, size)
    shown, sizes = torch.from_numpy(patches / light_of(pixels) - 1).flatten(3), torch.from_numpy(sizes)
    model, classes = patch_training.PatchModel(len(settings.classes), shown).eval(), list(settings.classes)
    with torch.no_grad():
        load_weights("patch", model, inspector.recipe.memory.weights, classes, classes)
        logits, moves = (each.numpy() for each in model(shown, sizes))
    bounds = np.array([(x, y, x + width, y + height) for x, y, width, height in boxes]) / settings.block
    scores, corrections = PatchClassifier(settings)(pixels, np.tile(light_of(pixels), (20, 1)), bounds)
    # Only the line's scores allow for how common each class is, which shifts them alike for every patch.
    shifts = scores - logits
    assert np.ptp(shifts, axis=0).max() < 0.3 and np.abs(shifts[:, 0]).max() < 0.2 and np.ptp(scores) > 3
    assert corrections == pytest.approx(moves, abs=0.03)


def test_grey_images_of_any_size_with_only_boxes_train_the_same_each_time(tmp_path):
    samples = []
    for number, (height, width) in enumerate([(40, 300), (260, 30), (150, 170), (5, 7)]):
        image = np.random.default_rng(number).integers(100, 140, (height, width), np.uint8)
        image[10:24, 8:22] = 20
        cv2.imwrite(str(tmp_path / f"{number}.png"), image)
        samples.append(Sample(tmp_path / f"{number}.png", [Label("pit", (8, 10, 14, 14))] if height > 5 else []))
    options = TrainingOptions(effort=0.02, detection_size=(4, 3), recognition_size=(3, 2))
    first, again, other = (train(Dataset(samples, ["pit"]), replace(options, seed=seed)) for seed in (0, 0, 1))
    assert first.revision == again.revision != other.revision


def test_the_working_scale_follows_the_size_of_the_defects(boards_folder):
    samples = load_dataset(boards_folder).samples
    sized = [[replace(samples[0], labels=[Label("knot", (0, 0, 3 * side, side))])] for side in (4, 14, 70, 9000)]
    assert [choose_scale(Evidence(each, [], []), 20_000, None) for each in sized] == [1, 1, 5, 16]
    assert choose_scale(Evidence(sized[2], [], []), 1000, None) == 2  # A small image keeps its texture.
    assert choose_scale(Evidence([samples[0].without_labels()], [], []), 2800, None) == 4
    assert choose_scale(Evidence(samples, [], []), 640, 32) == 4
    with pytest.raises(OksaError, match="multiple of 8"):
        choose_scale(Evidence(samples, [], []), 640, 20)
