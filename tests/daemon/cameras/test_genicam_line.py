"""viky.cti through the real daemon, to the PLC."""

import os
import signal
from pathlib import Path

import pytest
from msgspec import structs

from oksa_daemon.faults import Reason
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath.recipe.norms import ImageNorms
from oksa_tools.simulators.station import RunningStation
from tests.daemon.cameras.test_genicam import SMALL, VIKY
from tests.waiting import eventually


@pytest.fixture
def any_picture(recipe, tmp_path):
    """viky shows a ball on black, which a recipe for boards would call dark and uneven."""
    exposure = type(recipe.exposure)(darkest=0, brightest=255)
    least = {name: 0.0 for name in ImageNorms.__struct_fields__ if name.startswith("least")}
    norms = structs.replace(recipe.norms, image=ImageNorms(most_repeats=1e6, most_white=1.0, **least))
    recipe.replace(belt=None, exposure=exposure, norms=norms).save(tmp_path / "any.oksa")
    return tmp_path / "any.oksa"


def viky(serial, scan, **more):
    return {"source": "genicam", "producer": VIKY, "serial": serial, "scan": scan, "features": SMALL} | more


def sort_in_colour(plc, piece):
    """In about one frame of sixty, all that is probed is grey, and the piece is rightly not inspected."""
    return eventually(lambda: (result := plc.sort(piece)).reason != Reason.BAD_IMAGE and result)


def test_two_area_cameras_give_one_grade_and_come_back_after_dying(any_picture, tmp_path):
    with RunningStation(tmp_path, any_picture, [viky("0", "area"), viky("1", "area")]) as station, station.plc() as plc:
        first = sort_in_colour(plc, 1)
        assert (first.reason, first["length_mm"], first["width_mm"]) == (Reason.GRADED, 36, 60)
        killed = station.pids()["camera-2"]
        os.kill(killed, signal.SIGKILL)
        plc.wait(lambda: station.pids().get("camera-2", killed) != killed, "a new camera process")
        plc.wait_for(StatusBit.ONLINE)
        assert sort_in_colour(plc, 2).reason == Reason.GRADED


def test_a_piece_is_cut_from_a_line_cameras_frames(any_picture, tmp_path):
    camera = viky("2", "line", buffers=200)
    with RunningStation(tmp_path, any_picture, camera, pieces={"rows": 1000}) as station, station.plc() as plc:
        # A busy machine can stall the camera's process at a trigger, which rightly spoils or lengthens that piece.
        result = eventually(lambda: (result := plc.sort(1))["length_mm"] == 300 and result)
        process = station.pids()["camera-1"]
        threads = [int(task.name) for task in Path(f"/proc/{process}/task").iterdir()]
        cores = {len(os.sched_getaffinity(thread)) for thread in threads}
    assert result.reason == Reason.GRADED
    assert cores == {1, len(os.sched_getaffinity(0))}  # ours are pinned, and the driver's are not
