"""A station with a saw: the second block of registers, against the library's own cuts."""

import json
import re
import subprocess

import pytest

from oksa_daemon.plc.registers import CUTS_BLOCK, ControlBit, StatusBit
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.grading import Grading, parse_rules
from oksa_tools.simulators.plc_program import CutsSnapshot
from oksa_tools.simulators.station import RunningStation
from tests.waiting import eventually

MOUNTINGS = {"side": "top"}, {"side": "left", "mirrored": True, "offset_mm": 500}
RULES = """
    cut = { lengths_mm = [2, 5.4], kerf_mm = 1, max_parts = 32 }
    grade = [
        { name = "A", accept = true, price_per_m = { 2 = 40000 } },
        { name = "B", accept = true, price_per_m = { "5.4" = 300 } },
        { name = "out", accept = false },
    ]
    limit = [{ measure = "count", faces = ["edges"], max = { A = 0, B = 1 } }, { measure = "count", max = "any" }]"""


@pytest.fixture(scope="module")
def station(tmp_path_factory, recipe, replay):
    folder = tmp_path_factory.mktemp("saw")
    recipe.replace(grading=Grading(rules=parse_rules(RULES))).save(folder / "saw.oksa")
    cameras = [replay | each for each in MOUNTINGS]
    with RunningStation(folder, folder / "saw.oksa", cameras, plc={"allow_forced_results": True}) as station:
        yield station
    assert "Traceback" not in station.log


@pytest.fixture(scope="module")
def wanted(station, boards):
    """The registers that the library's result for each board should give."""
    inspector = Inspector(Recipe.load(station.settings["recipe"]))

    def registers(board):
        faces = [Mounting(**each).place(inspector.inspect_face(board, n).face) for n, each in enumerate(MOUNTINGS)]
        result = inspector.grade(faces)
        sizes = result.value, result.length_mm, result.width_mm, result.thickness_mm
        parts = [(each.start_mm, *{"A": (2, 1, 80_000), "B": (5, 2, 1620)}[each.grade]) for each in result.parts]
        return [round(1000 * size) for size in sizes], parts

    found = list(map(registers, boards))
    assert len(found[0][1]) == 32 and len({len(parts) for _, parts in found}) > 2
    return found


def as_read(cuts):
    sizes = [cuts[name] for name in ("cuts_value", "length_um", "width_um", "thickness_um")]
    return sizes, [tuple(part.values()) for part in cuts.parts]


def test_each_queued_result_has_its_own_cuts(station, wanted):
    with station.plc() as plc:
        plc.acknowledges = False
        for piece_id in range(70_000, 70_008):
            plc.trigger(piece_id)
        plc.wait(lambda: plc.reading["results_waiting"] == 8, "the results")
        plc.acknowledges = True
        for piece_id in range(70_000, 70_008):
            result = plc.next_result()
            assert (result.piece_id, result.cuts["cuts_piece_id"]) == (piece_id, piece_id)
            assert as_read(result.cuts) == wanted[(result["result_number"] - 1) % len(wanted)]
        plc.wait_for(StatusBit.RESULT_VALID, on=False)
        plc.scan()
    [record] = eventually(lambda: Records(station.state).pieces(Query(plc_id=70_007)))
    assert [(face.side, face.mirrored) for face in record.faces] == [("top", False), ("left", True)]
    assert len(record.result.parts) == result.cuts["part_count"]


def test_a_forced_result_has_no_parts(station):
    with station.plc() as plc:
        plc.set("forced_grade", 1)
        plc.set_bit(ControlBit.FORCE, True)
        result = plc.sort(5)
        plc.set_bit(ControlBit.FORCE, False)
        plc.wait_for(StatusBit.RESULT_VALID, on=False)
        plc.scan()
    assert (result.grade_number, result.cuts["cuts_piece_id"], as_read(result.cuts)) == (1, 5, ([0] * 4, []))


def test_mbpoll_reads_the_cuts(station, program, wanted):
    def mbpoll(register, *values, count=1):
        command = [program("mbpoll"), "-p", str(station.port), "-0", "-r", str(register), "-o", "10"]
        command += ["127.0.0.1", *map(str, values)] if values else ["-c", str(count), "-1", "127.0.0.1"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", output, re.MULTILINE)]

    def read_cuts():
        return mbpoll(300, count=125) + mbpoll(425, count=75)

    mbpoll(0, 0)
    eventually(lambda: mbpoll(100)[0] & StatusBit.READY)
    assert read_cuts() == [0] * CUTS_BLOCK.words
    mbpoll(0, 1, 0, 0, 4711)
    eventually(lambda: mbpoll(100)[0] & StatusBit.RESULT_VALID)
    words, (boot,), (number,) = read_cuts(), mbpoll(102), mbpoll(112)
    assert (words[:4], words[-2:]) == ([boot, number, 0, 4711], [boot, number])
    assert as_read(CutsSnapshot(words)) == wanted[(number - 1) % len(wanted)]
    mbpoll(0, 2)
    assert read_cuts() == [0] * CUTS_BLOCK.words
    mbpoll(0, 0)


def test_the_report_of_each_order_has_the_sums_of_the_cuts_that_the_plc_read(oksa, station):
    read = {}
    with station.plc() as plc:
        for order, piece_ids in (81, range(8100, 8105)), (82, range(8200, 8206)):
            assert plc.set_order(order)
            read[order] = list(plc.sort_all(piece_ids))
        plc.scan()
    eventually(lambda: Records(station.state).pieces(Query(plc_id=read[82][-1].piece_id)))
    for order, results in read.items():
        report = json.loads(oksa("report", "--order", order, "--sample", 0, "--json", "-s", station.file).stdout)
        [product] = report["products"]
        volume = sum(each["length_mm"] * each["width_mm"] * each["thickness"] for each in results)
        total = product["total"]
        assert total["accepted"] + total["rejected"] == len(results)
        assert round(total["volume_m3"] * 1e11) == volume > 0
        assert round(total["value"] * 1000) == sum(each.cuts["cuts_value"] for each in results) > 0
        assert sum(each["parts"] for each in product["parts"]) == sum(each.cuts["part_count"] for each in results)
