import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_fastpath import Calibration, Inspector, OksaError, PixelSize
from oksa_fastpath.pipeline.condition import condition
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import load_dataset
from oksa_tools.evaluation import match, score
from oksa_tools.evaluation.repainting import repaint
from oksa_tools.training import TrainingOptions, train


@pytest.fixture(scope="module")
def board():
    return generate_board(1, length=900, defects=9).pixels


@pytest.fixture(scope="module")
def clear_board():
    return generate_board(2, length=480, defects=0).pixels


@pytest.fixture(scope="module")
def inspector(recipe):
    return Inspector(recipe)


@pytest.fixture(scope="module", params=["context", "classic"])
def any_inspector(request, recipe, boards_folder):
    if request.param == "context":
        return Inspector(recipe)
    options = TrainingOptions(features="classic", block=24, detection_size=(9, 6), recognition_size=(5, 4))
    return Inspector(train(load_dataset(boards_folder).without_labels(), options))


def repainted(recipe, **changes):
    return recipe.replace(boundaries=structs.replace(recipe.boundaries, **changes))


def with_spot(image, x, y, width, height, colour=(70, 40, 20)):
    image = image.copy()
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    image[np.hypot((columns - x) / width * 2, (rows - y) / height * 2) <= 1] = colour
    return image


def covers(defect, x, y):
    left, top, width, height = defect.bbox
    return left <= x < left + width and top <= y < top + height


@given(st.lists(st.integers(0, 300), max_size=40), st.integers(1, 900), st.integers(1, 640), st.booleans())
def test_any_cutting_into_strips_gives_the_same_face(any_inspector, board, heights, rows, width, grey):
    image = board[-rows:, -width:, 1] if grey else board[-rows:, -width:]
    whole, scan = any_inspector.inspect_face(image), any_inspector.begin()
    for strip in np.split(image, np.cumsum(heights, dtype=int)):
        scan.feed(strip)
        scan.catch_up()
    assert scan.finish() == whole.face
    assert np.array_equal(scan.inspection().blocks.nodes, whole.blocks.nodes)
    assert np.array_equal(scan.inspection().blocks.novelty, whole.blocks.novelty)


def test_large_faces_in_strips_share_no_memory(inspector, board):
    long = np.tile(board, (5, 1, 1))
    scans = []
    for image in long, long[::-1], long:
        scans.append(inspector.begin())
        for top in range(0, len(image), 333):
            scans[-1].feed(image[top : top + 333])
        assert scans[-1].finish() == inspector.inspect_face(image).face
    assert np.array_equal(scans[1].inspection().blocks.image.pixels, long[::-1])


def test_single_rows_give_the_same_face_and_defects_come_before_the_end(any_inspector, board):
    scan, strip = any_inspector.begin(), np.empty_like(board[:1])
    for row in board:
        strip[0] = row  # one buffer, reused as a camera's is
        scan.feed(strip)
        scan.catch_up()
    assert scan.candidates
    assert len(scan.finish().defects) >= 4
    assert scan.finish() == any_inspector.inspect_face(board).face


def test_finds_and_names_the_defects_of_new_boards(inspector):
    boards = [generate_board(seed, length=480, defects=4) for seed in range(100, 112)]
    scores = score(match(each.defects, inspector.inspect(each.pixels).defects, (640, 480)) for each in boards)
    assert scores.defects > 30
    assert scores.escape <= 10
    assert scores.false_alarm <= 10
    assert scores.wrong_class <= 20
    assert scores.found_iou50 >= 70


def test_a_clear_board_gets_the_best_grade(inspector, clear_board, recipe):
    result = inspector.inspect(clear_board)
    assert (result.grade_number, result.accept, result.defects, result.revision) == (1, True, [], recipe.revision)


def test_the_last_partial_blocks_are_inspected(inspector, clear_board):
    image = with_spot(clear_board[100:329, 200:407], 205, 227, 12, 10)
    assert any(covers(defect, 205, 227) for defect in inspector.inspect(image).defects)


def test_a_belt_coloured_knot_on_the_edge_is_found(inspector, clear_board):
    edge = int(inspector.inspect_face(clear_board).blocks.image.spans[240, 0])
    image = with_spot(clear_board, edge, 240, 60, 26, clear_board[240, 1])
    assert any(covers(defect, edge + 15, 240) for defect in inspector.inspect(image).defects)


def test_sizes_in_mm_follow_each_axis_from_the_pieces_corner(recipe, clear_board):
    image = with_spot(clear_board, 300, 200, 40, 24)
    scan = Inspector(recipe.replace(pixel_size=None, norms=None), PixelSize(0.25, 2)).inspect_face(image)
    (defect,) = scan.face.defects
    edge, end = scan.blocks.image.edges[200, 0], np.flatnonzero(scan.blocks.image.spans[:, 1])[0]
    assert defect.bbox == pytest.approx((280, 188, 40, 24), abs=6)
    x, y, width, height = defect.bbox
    assert defect.bbox_mm == pytest.approx(((x - edge) * 0.25, (y - end) * 2, width * 0.25, height * 2), abs=0.3)
    assert defect.area_mm2 == pytest.approx(np.pi / 4 * 10 * 48, rel=0.35)


def test_neighbouring_knots_stay_apart(recipe, clear_board):
    inspector = Inspector(recipe.replace(norms=None))  # which would take such flat spots for one unknown thing
    image = with_spot(with_spot(clear_board, 300, 200, 24, 20), 340, 200, 24, 20)
    assert [defect.bbox[0] < 320 for defect in inspector.inspect(image).defects] in ([True, False], [False, True])


@pytest.mark.parametrize("belt", [True, False])
@pytest.mark.parametrize("spoil", ["black", "dim", "white", "lamp flickers", "lamp fails", "no rows"])
def test_what_cannot_be_seen_is_not_inspected(recipe, clear_board, belt, spoil):
    image = {
        "black": clear_board * 0,
        "dim": clear_board // 4,
        "white": clear_board | 255,
        "lamp fails": np.vstack([clear_board[:300], clear_board[300:] // 16]),
        "lamp flickers": np.vstack([clear_board[:200], clear_board[:100] // 16, clear_board[300:]]),
        "no rows": clear_board[:0],
    }[spoil]
    result = Inspector(recipe if belt else recipe.replace(belt=None)).inspect(image)
    assert (result.inspected, result.accept, result.grade_number) == (False, False, 0)


def test_a_piece_that_shows_only_in_part_is_not_inspected(inspector, clear_board):
    unlit = clear_board.copy()
    unlit[:, :400] = 0
    assert "dark" in inspector.inspect(unlit).reason
    assert "blank" in inspector.inspect(np.full_like(clear_board, 170)).reason


def test_the_condition_is_the_pieces_level_and_its_unknown_share(inspector, clear_board):
    scan = inspector.inspect_face(clear_board)
    left, right = scan.blocks.image.spans[len(clear_board) // 2]
    level, unknown = condition(scan.blocks)
    assert level == pytest.approx(np.median(clear_board[:, left:right, 1]), abs=4)
    assert unknown == 0
    stained = clear_board.copy()
    stained[:128, left:right] = 40, 90, 250
    scan = inspector.inspect_face(stained)
    assert condition(scan.blocks)[1] == pytest.approx((scan.blocks.novelty[scan.blocks.nodes >= 0] > 1).mean()) != 0
    assert condition(inspector.inspect_face(np.zeros_like(clear_board)).blocks) == (0, 0)


def test_a_scan_that_was_never_fed_is_not_inspected(inspector):
    assert not inspector.grade([inspector.begin().finish()]).inspected


def test_what_is_painted_decides(recipe, board):
    before = Inspector(recipe).inspect_face(board)
    assert before.face.defects
    changes = [
        {"detection": bytes(recipe.detection.nodes)},
        {"detection": bytes([Zone.DOUBTFUL]) * recipe.detection.nodes},
        {"recognition": bytes(recipe.recognition.nodes)},
    ]
    for change in changes:
        assert Inspector(repainted(recipe, **change)).inspect(board).defects == []
    renamed = Inspector(repainted(recipe, recognition=bytes([2]) * recipe.recognition.nodes))
    assert {each.class_name for each in renamed.inspect(board).defects} == {recipe.boundaries.class_names[2]}


@given(st.integers(0, 1000), st.floats(0, 0.3))
def test_repainting_equals_inspecting_afresh(recipe, board, seed, share):
    rng, zones = np.random.default_rng(seed), np.frombuffer(recipe.boundaries.detection, np.uint8)
    zones = np.where(rng.random(len(zones)) < share, rng.integers(0, 3, len(zones), np.uint8), zones)
    before, after = Inspector(recipe).inspect_face(board), Inspector(repainted(recipe, detection=zones.tobytes()))
    face = before.face
    assert repaint(before, after).face == after.inspect_face(board).face
    assert repaint(repaint(before, after), Inspector(recipe)).face == face


def test_a_look_far_from_every_node_is_unknown_even_when_all_is_painted_sound(recipe, clear_board):
    blind = repainted(recipe, detection=bytes(recipe.detection.nodes), recognition=bytes(recipe.recognition.nodes))
    result = Inspector(blind).inspect(with_spot(clear_board, 300, 200, 60, 60, (0, 90, 255)))
    assert {defect.class_name for defect in result.defects} == {UNKNOWN}
    assert not result.accept


def test_calibration_undoes_uneven_light(recipe, board):
    rng = np.random.default_rng(0)
    dark = rng.uniform(0, 12, (640, 3)).astype(np.float32)
    light = (np.linspace(0.45, 0.95, 640)[:, None] * rng.uniform(0.9, 1, (640, 3))).astype(np.float32)
    raw = np.rint(dark + board * light).astype(np.uint8)
    inspector = Inspector(recipe, calibration=Calibration(dark, dark + 240 * light))
    inspector.prepare()
    streamed = inspector.begin()
    for strip in np.array_split(raw, 7):
        streamed.feed(strip)
    scan = inspector.inspect_face(raw)
    assert streamed.finish() == scan.face
    assert np.abs(scan.blocks.image.pixels.astype(int) - board).max() <= 1
    with pytest.raises(OksaError, match="640 columns"):
        inspector.inspect(raw[:, :600])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((9, 9, 3), np.uint16), "uint8 array, not uint16"),
        (np.zeros((9, 9, 4), np.uint8), "not 9 x 9 x 4"),
        (np.zeros(9, np.uint8), "H x W"),
        (np.zeros((9, 0), np.uint8), "px wide"),
        (np.zeros((1, 70_000), np.uint8), "px wide"),
        ("board.jpg", "not str"),
    ],
)
def test_what_is_no_image_is_refused(inspector, image, message):
    with pytest.raises(OksaError, match=message):
        inspector.inspect(image)


def test_a_strip_of_another_width_is_refused(inspector, board):
    scan = inspector.begin()
    scan.feed(board[:10])
    with pytest.raises(OksaError, match="began 640 px wide"):
        scan.feed(board[:10, :600])
