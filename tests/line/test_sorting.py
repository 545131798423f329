import json
import math
import os
import re
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress

import pytest
from pymodbus.client import ModbusTcpClient

from oksa_daemon.faults import Reason
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import WORD_ORDER_TEST, ControlBit, ResultFlag, StatusBit
from oksa_daemon.plc.result_block import class_numbers
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from tests.waiting import eventually


@pytest.fixture(scope="module")
def blind_recipe(recipe, tmp_path_factory):
    painted = recipe.boundaries
    fields = {name: getattr(painted, name) for name in painted.__struct_fields__}
    path = tmp_path_factory.mktemp("blind") / "blind.oksa"
    recipe.replace(boundaries=Boundaries(**fields | {"detection": bytes(len(painted.detection))})).save(path)
    return path


@pytest.fixture(scope="module")
def station(tmp_path_factory, recipe_file, blind_recipe, replay):
    tables = {
        "plc": {"allow_forced_results": True, "allow": ["127.0.0.1"], "queue": 8},
        "other_recipes": {7: blind_recipe},
        "processes": {"workers": 2},
    }
    with RunningStation(tmp_path_factory.mktemp("station"), recipe_file, replay, **tables) as station:
        yield station
    assert "Traceback" not in station.log


@pytest.fixture
def plc(station):
    with station.plc() as plc:
        plc.scan()
        plc.reset_error()
        yield plc
        plc.wait_for(StatusBit.RESULT_VALID, on=False)
        plc.scan()


def test_each_piece_gets_the_inspectors_result_in_order(plc, expected):
    ids = [0xFFFF_FFF0 + n for n in range(16)]
    results = list(plc.sort_all(ids, in_flight=4))
    assert [result.piece_id for result in results] == ids
    for result in results:
        wanted = expected[(result["result_number"] - 1) % len(expected)]
        assert (result.grade_number, result.accept) == (wanted.grade_number, wanted.accept)
        assert (result.reason, result["defect_count"]) == (Reason.GRADED, len(wanted.defects))
        assert result["revision"] == int(wanted.revision[:8], 16)
    assert plc.reading["error_code"] == 0


def test_processes_are_pinned_as_check_says(station, oksa):
    plan = re.search("cores: (.*)", oksa("check", station.file).stdout)[1]
    cores = {name: {*map(int, listed.split(","))} for name, listed in map(str.split, plan.split("; "))}
    assert {name: os.sched_getaffinity(pid) for name, pid in station.pids().items()} == cores


def test_whole_handshake_by_mbpoll(station, program, expected):
    def mbpoll(register, *values, count=1, kind="4"):
        options = ["-c", str(count), "-1"] if not values else []
        command = [program("mbpoll"), "-m", "tcp", "-p", str(station.port), "-0", "-r", str(register), "-t", kind, "-B"]
        command += ["-o", "10", *options, "127.0.0.1", *map(str, values)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", output, re.MULTILINE)]

    def await_status(mask, wanted):
        assert any(mbpoll(100)[0] & mask == wanted for _ in range(2000))

    assert mbpoll(108, kind="4:int") == [WORD_ORDER_TEST]
    mbpoll(0, 0)
    await_status(StatusBit.READY | StatusBit.RESULT_VALID, StatusBit.READY)
    mbpoll(2, 100_000, kind="4:int")
    mbpoll(0, 1)
    await_status(StatusBit.TRIGGER_ACK | StatusBit.RESULT_VALID, StatusBit.TRIGGER_ACK | StatusBit.RESULT_VALID)
    number, flags, high, low, grade, reason = mbpoll(112, count=6)
    wanted = expected[(number - 1) % len(expected)]
    assert (high << 16 | low, grade, reason, flags) == (100_000, wanted.grade_number, 1, 2 + wanted.accept)
    mbpoll(0, 2)
    await_status(StatusBit.TRIGGER_ACK | StatusBit.RESULT_VALID, 0)
    assert mbpoll(112, count=6) == [0] * 6
    mbpoll(0, 0)


def test_recipe_is_selected_by_number_between_pieces(plc, recipe, blind_recipe):
    plc.trigger(1)
    assert plc.select_recipe(7)
    before, after = plc.next_result(), plc.sort(2)
    assert before["revision"] == int(recipe.revision[:8], 16)
    assert (after["revision"], after["active_recipe"]) == (int(Recipe.load(blind_recipe).revision[:8], 16), 7)
    assert not plc.select_recipe(9)
    assert (plc.reading["error_code"], plc.reading["active_recipe"]) == (ErrorCode.RECIPE_REFUSED, 7)
    assert plc.select_recipe(1)
    assert plc.sort(3)["revision"] == before["revision"]


def test_forced_results_are_flagged_and_not_called_inspected(plc):
    plc.set("forced_grade", 3)
    plc.set_bit(ControlBit.FORCE, True)
    plc.set_bit(ControlBit.FORCE_ACCEPT, True)
    result = plc.sort(1)
    assert (result.grade_number, result.reason) == (3, Reason.FORCED)
    assert result["result_flags"] == ResultFlag.ACCEPT | ResultFlag.FORCED
    assert result.reading.has(StatusBit.FORCING)
    plc.set("forced_grade", 0)
    assert not plc.sort(2).accept
    plc.set_bit(ControlBit.FORCE, False)
    assert plc.sort(3).reason == Reason.GRADED


def test_a_full_queue_drops_ready_and_a_trigger_then_is_missed(plc):
    plc.acknowledges = False
    for piece_id in range(8):
        plc.trigger(piece_id)
    plc.wait(lambda: plc.reading["results_waiting"] == 8, "the results")
    assert not plc.reading.has(StatusBit.READY) and not plc.reading.has(StatusBit.ERROR)
    plc.trigger(8, wait_for_ready=False)
    assert plc.reading.has(StatusBit.MISSED_TRIGGER) and plc.reading.has(StatusBit.OVERRUN)
    plc.acknowledges = True
    results = [plc.next_result() for _ in range(8)]
    assert [result.piece_id for result in results] == [0, *range(2, 9)]
    assert (results[-1].reason, results[-1].grade_number, results[-1].accept) == (Reason.MISSED_TRIGGER, 0, False)


def test_idle_connections_neither_lock_out_nor_drop_the_plc(station, plc):
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection(("127.0.0.1", station.port)))
        with ModbusTcpClient("127.0.0.1", port=station.port, timeout=30) as newcomer:
            assert newcomer.read_holding_registers(107).registers == [1]
        plc.scan()
        assert plc.reading.has(StatusBit.ONLINE)
        assert plc.sort(1).reason == Reason.GRADED


def test_an_unlisted_address_is_cut_off(station):
    stranger = socket.create_connection(("127.0.0.1", station.port), 30, source_address=("127.0.0.2", 0))
    with stranger, suppress(ConnectionResetError):
        assert stranger.recv(1) == b""
    eventually(lambda: "127.0.0.2, which is not in plc.allow" in station.log)


def test_only_commands_can_be_written_and_coils_are_refused(station, plc):
    count = plc.reading["piece_count"]
    with ModbusTcpClient("127.0.0.1", port=station.port, timeout=30) as client:
        refused = client.write_register(116, 1), client.write_coil(0, True), client.write_registers(15, [1, 1])
        assert [reply.exception_code for reply in refused] == [2, 1, 2]
        assert client.read_input_registers(106, device_id=255).registers == [count]


def test_a_request_that_is_refused_does_nothing_and_no_other_function_succeeds(station, plc):
    def ask(request):
        with socket.create_connection(("127.0.0.1", station.port), 30) as client:
            client.sendall(struct.pack(">HHHB", 1, 0, len(request) + 1, 1) + request)
            return tuple(client.recv(300)[7:])

    count = plc.reading["piece_count"]
    for first, words, exception in (16, 1, 2), (200, 25, 2), (0, 101, 2), (65_535, 2, 2), (100, 0, 3), (100, 126, 3):
        assert ask(struct.pack(">BHHHHBH", 23, first, words, 0, 1, 2, ControlBit.TRIGGER)) == (0x80 + 23, exception)
    requests = "07", "0800001234", "0800040000", "0b", "0c", "11", "140706000400010002", "180000", "2b0e0100", "41"
    for request in map(bytes.fromhex, requests):
        assert ask(request) == (0x80 + request[0], 1)
    assert ask(struct.pack(">BHHH", 22, 9, 0, 0x1234))[0] == 22 and ask(struct.pack(">BHH", 3, 9, 1))[2:] == (18, 52)
    plc.scan()
    assert plc.reading["piece_count"] == count


def test_a_second_station_is_refused_the_state_folder_and_the_port(station, oksa, tmp_path, recipe_file, replay):
    assert "another station is running here" in oksa("run", station.file, check=False).stderr
    rival = RunningStation(tmp_path, recipe_file, replay, plc={"port": station.port})
    done = oksa("run", rival.file, check=False)
    assert done.returncode == 1 and f"error: cannot listen on 127.0.0.1 port {station.port}" in done.stderr


def test_the_600_lumber_frames_equal_oksa_inspect(tmp_path, shared, lumber_recipe_file, oksa):
    frames = shared / "data/lumber/test"
    inspected = [json.loads(line) for line in oksa("inspect", lumber_recipe_file, frames, "--json").stdout.splitlines()]
    classes = class_numbers(Recipe.load(lumber_recipe_file).boundaries.class_names)
    camera = {"source": "replay", "folder": frames, "rows_per_second": 1e6, "strip_rows": 50}
    with RunningStation(tmp_path, lumber_recipe_file, camera) as station, station.plc() as plc:
        results = list(plc.sort_all(range(600)))
        eventually(lambda: Records(station.state).rows(Query(piece=600)))
    assert [result.piece_id for result in results] == list(range(len(inspected)))
    for result, wanted in zip(results, inspected, strict=True):
        assert (result.grade_number, result.accept) == (wanted["grade_number"], wanted["accept"])
        assert result["defect_count"] == len(wanted["defects"])
        places = {(classes[d["class"]], *map(math.floor, d["bbox_mm"][:2])) for d in wanted["defects"]}
        assert {(d["class"], d["left_mm"], d["start_mm"]) for d in result.defects} <= places
    assert len({result.grade_number for result in results}) > 2
    records = Records(station.state).pieces(Query(count=600, oldest_first=True))
    for record, wanted in zip(records, inspected, strict=True):  # what the registers have no room for
        assert json.loads(json.dumps(record.result.readable())).items() <= wanted.items()


def test_the_record_holds_the_whole_result_and_the_pixels(station, plc, recipe, boards):
    with StationClient(station.file) as client:
        # A recorder that is behind skips images, so pieces go on coming until it has kept one.
        [record] = eventually(lambda: plc.sort(900) and client.pieces(Query(count=1, plc_id=900, with_images=True)))
        board = boards[(record.piece - 1) % len(boards)]
        assert record.result == Inspector(recipe).inspect(board)
        assert (client.image(record.id, 0) == board).all()
