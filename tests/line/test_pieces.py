"""Pieces that the cameras delimit, and pieces with several faces."""

import time

import numpy as np
from PIL import Image

from oksa_daemon.faults import Reason
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath import Calibration, Inspector, PixelSize
from oksa_tools.benchmarks.line.stock import replay_camera
from tests.waiting import eventually


def graded(plc, count):
    """From the first piece on: a start is no fault."""
    plc.wait(lambda: len(plc.earlier_results) + len(plc.results) >= count, "the results")
    results = [*plc.earlier_results, *plc.results][:count]
    assert [(result["result_number"], result.reason) for result in results] == [(n + 1, 1) for n in range(count)]
    return results


def test_four_faces_give_one_grade_each_with_its_cameras_scale_and_calibration(
    station_with, replay, recipe, boards, tmp_path
):
    calibration = Calibration(np.zeros((640, 3), np.float32), np.full((640, 3), 250, np.float32))
    calibration.save(tmp_path / "white.cal")
    cameras = [
        replay,
        replay | {"mm_per_pixel": [0.25, 0.35]},
        replay | {"calibration": tmp_path / "white.cal"},
        replay,
    ]
    inspectors = [Inspector(recipe, *made) for made in [(), (PixelSize(0.25, 0.35),), (None, calibration), ()]]
    station = station_with(cameras, processes={"workers": 2}, plc={"word_order": "low-first"})
    with station, station.plc() as plc:
        results = list(plc.sort_all(range(70_000, 70_004)))
    for piece_id, result, board in zip(range(70_000, 70_004), results, boards, strict=True):
        wanted = inspectors[0].grade([each.inspect_face(board, face).face for face, each in enumerate(inspectors)])
        assert (result.piece_id, result.grade_number) == (piece_id, wanted.grade_number)
        assert result["defect_count"] == len(wanted.defects)
        places = {(defect.face + 1, int(defect.bbox_mm[1])) for defect in wanted.defects}
        assert {(defect["face"], defect["start_mm"]) for defect in result.defects} <= places
    assert results[0].reading.block("word_order_test") == [0x5678, 0x1234]


def test_boards_are_seen_to_arrive(station_with, replay, expected):
    camera = replay | {"gap_rows": 150, "rows_per_second": 2500}
    with station_with(camera, pieces={"by": "arrival", "belt": [0, 0]}) as station, station.plc() as plc:
        seen = [(result.grade_number, result["defect_count"]) for result in graded(plc, 4)]
    wanted = [(result.grade_number, len(result.defects)) for result in expected]
    assert seen in [wanted[first:] + wanted[:first] for first in range(4)]


def test_dead_lamps_are_an_error_where_boards_are_seen_to_arrive(station_with, boards, tmp_path):
    camera = replay_camera(tmp_path, [boards[0] // 30], rows_per_second=2500)
    with station_with(camera, pieces={"by": "arrival"}) as station, station.plc() as plc:
        plc.wait(lambda: plc.reading["error_code"] == ErrorCode.BAD_IMAGE, "the error")
        assert plc.reading["piece_count"] == 0
        eventually(lambda: "check the lamps" in station.log)


def test_a_web_is_cut_to_length(station_with, replay, recipe):
    station = station_with(replay | {"rows_per_second": 2500}, pieces={"by": "length", "rows": 250})
    with station, station.plc() as plc:
        lengths = [result["length_mm"] for result in graded(plc, 4)]
    assert all(230 < length / recipe.pixel_size.along < 255 for length in lengths)


def test_a_piece_lasts_while_the_gate_is_held(station_with, replay):
    with station_with(replay | {"rows_per_second": 2000}, pieces={"by": "gate"}) as station, station.plc() as plc:
        plc.program.gate = True
        plc.trigger(5)
        opened = plc.reading["heartbeat"]
        plc.wait(lambda: (plc.reading["heartbeat"] - opened) % 65_536 > 5, "half a second")
        assert not plc.results and not plc.reading.has(StatusBit.READY)
        plc.piece_leaves(time.monotonic())
        result = plc.next_result()
    assert (result.piece_id, result.reason) == (5, Reason.GRADED)


def test_dark_and_grey_images_and_lost_rows_never_pass(station_with, replay, boards, tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for name, pixels in enumerate([boards[0], boards[0] // 30, boards[0][..., 1]]):
        Image.fromarray(pixels).save(folder / f"{name}.png")
    with station_with(replay | {"folder": folder, "lose_strips": 0.08}) as station, station.plc() as plc:
        results = list(plc.sort_all(range(45)))
    assert {result.reason for result in results[::3]} == {Reason.GRADED, Reason.LOST_FRAME}
    assert {result.reason for result in results[1::3] + results[2::3]} == {Reason.BAD_IMAGE, Reason.LOST_FRAME}
    assert all(result.accept == bool(result.grade_number) == (result.reason == Reason.GRADED) for result in results)
