"""Deaths, hangs, deadlines and stopping."""

import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from oksa_daemon.faults import Reason
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import StatusBit
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from tests.waiting import eventually


def hold_in_worker(station, plc, piece_id):
    plc.wait_for(StatusBit.READY)
    assert station.send_signal("worker-1", signal.SIGSTOP)
    plc.trigger(piece_id)


def test_the_line_answers_for_dead_processes_and_sorts_again(station_with):
    # A piece takes four slots: two do not fit, and one does even if the last one's last slot is not yet given back.
    with station_with(ring={"slots": 7}) as station, station.plc() as plc:
        hold_in_worker(station, plc, 1)
        plc.trigger(2)
        plc.wait_for(StatusBit.READY)
        station.send_signal("worker-1")
        assert [plc.next_result().reason for _ in range(2)] == [Reason.WORKER_DOWN, Reason.RING_FULL]
        assert plc.reading["error_code"] == ErrorCode.WORKER_DOWN
        assert plc.sort(3).reason == Reason.GRADED  # so the dead worker's slots are free again
        plc.reset_error()
        assert not plc.reading.has(StatusBit.ERROR)

        station.send_signal("camera-1", signal.SIGSTOP)
        plc.trigger(4)
        station.send_signal("camera-1")
        assert plc.next_result().reason == Reason.CAMERA_DOWN
        assert plc.sort(5).reason == Reason.GRADED

        hold_in_worker(station, plc, 6)
        plc.wait_for(StatusBit.READY)
        station.send_signal("output")
        lost = plc.next_result()
        assert (lost.piece_id, lost.reason, lost.accept) == (6, 0, False)
        station.send_signal("worker-1", signal.SIGCONT)  # its result belongs to the boot before
        result = plc.sort(7)
        assert (result.piece_id, result["result_number"], result["boot_count"]) == (7, 1, 2)

        station.kill()
        station.start()
        assert plc.sort(8)["boot_count"] == 3


def test_a_hung_worker_is_restarted(station_with):
    with station_with(processes={"hang_ms": 2000}) as station, station.plc() as plc:
        # A stall of the machine may get other processes restarted too, so only the outcome is checked.
        plc.wait_for(StatusBit.READY)
        station.send_signal("worker-1", signal.SIGSTOP)
        eventually(lambda: "worker-1 has hung" in station.log)
        eventually(lambda: plc.sort(1).reason == Reason.GRADED)


def test_late_pieces_starve_the_watchdog_until_the_line_moves_again(station_with, systemd_library):
    station = station_with(plc={"deadline_ms": 300}, ring={"slots": 300, "slot_kilobytes": 256})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name := f"\0oksa-test-{station.port}")
        station.environment = {"NOTIFY_SOCKET": "@" + name[1:], "WATCHDOG_USEC": "800000"}
        heard = []

        def listen():  # all the time, as systemd does: the supervisor blocks when the socket is full
            while message := systemd.recv(999):
                heard.append(message.decode())

        def is_fed_during(reason, pieces):
            """Sort so many pieces, and tell whether the watchdog was fed meanwhile. None if any ends otherwise."""
            heard.clear()
            return "WATCHDOG=1" in heard if all(plc.sort(1).reason == reason for _ in range(pieces)) else None

        threading.Thread(target=listen, daemon=True).start()
        with station, station.plc() as plc:
            eventually(lambda: "WATCHDOG=1" in heard)
            plc.wait_for(StatusBit.READY)
            station.send_signal("worker-1", signal.SIGSTOP)
            eventually(lambda: is_fed_during(Reason.LATE, pieces=3) is False, seconds=40)
            station.send_signal("worker-1", signal.SIGCONT)
            eventually(lambda: is_fed_during(Reason.GRADED, pieces=1))
        systemd.sendto(b"", name)


def test_sigterm_finishes_the_piece_in_flight(station_with, replay, expected):
    with station_with(replay | {"rows_per_second": 400}) as station, station.plc() as plc:
        pids = station.pids().values()
        plc.trigger(1)
        for pid in [*pids, station.process.pid]:  # as systemd does
            os.kill(pid, signal.SIGTERM)
        result = plc.next_result()
        assert (result.reason, result.grade_number) == (Reason.GRADED, expected[0].grade_number)
        plc.scan()
        assert station.process.wait(60) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)
    assert "Traceback" not in station.log


def test_the_line_sorts_and_records_without_its_control_and_metrics_ports(station_with):
    with socket.create_server(("127.0.0.1", 0)) as control, socket.create_server(("127.0.0.1", 0)) as metrics:
        ports = [taken.getsockname()[1] for taken in (control, metrics)]
        station = station_with(control={"port": ports[0]}, records={"metrics_port": ports[1]})
        with station, station.plc() as plc:
            assert plc.sort(1).reason == Reason.GRADED
            eventually(lambda: Records(station.state).rows(Query()))
            eventually(lambda: "the metrics cannot be served" in station.log)
    assert "the control socket cannot listen" in station.log
    assert station.log.count("the metrics cannot be served") == 1


def test_a_recorder_that_is_down_sets_the_alarm_bit(station_with):
    with station_with(records={"keep_free_gb": 0}) as station, station.plc() as plc:

        def alarm_after_a_kill():
            station.send_signal("recorder")  # again and again, or a stall of this test could miss the time it is down
            plc.scan()
            return plc.reading.has(StatusBit.ALARM)

        plc.wait_for(StatusBit.ALARM, on=False)
        eventually(alarm_after_a_kill)
        plc.wait_for(StatusBit.ALARM, on=False)


def test_a_history_that_cannot_be_opened_is_named(station_with, oksa):
    station = station_with()
    station.state.mkdir()
    (station.state / "history.sqlite").mkdir()
    assert "history.sqlite: unable to open database file; check" in oksa("run", station.file, check=False).stderr


def test_a_silent_camera_spoils_its_piece_and_reconnects(station_with, replay):
    with station_with(replay | {"rows_per_second": 1, "timeout_ms": 100}) as station, station.plc() as plc:
        first = station.pids()["camera-1"]
        assert plc.sort(1).reason == Reason.CAMERA_DOWN
        plc.wait(lambda: station.pids().get("camera-1", first) != first, "a new camera process")
        plc.wait_for(StatusBit.READY)
        assert "the camera sent nothing for 0.1 s" in station.log


def test_only_the_lines_processes_get_real_time_priority(station_with):
    probe = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(12))"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode:
        pytest.skip("real-time priority is not permitted here")
    with station_with(processes={"realtime_priority": 10}) as station, station.plc() as plc:
        assert plc.sort(1).reason == Reason.GRADED
        priorities = {name: os.sched_getparam(pid).sched_priority for name, pid in station.pids().items()}
    assert priorities == {"worker-1": 10, "output": 10, "camera-1": 10, "control": 0, "recorder": 0}
