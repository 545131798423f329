"""Installed by its script under a real systemd. The first run downloads Debian and the wheels, and keeps them."""

import json
import os
import shutil
import sys

import pytest

from tests.service.container import PYTHON, booted, build_root, call, cgroup2_mount, wait_until

SORT = """
from oksa_tools.simulators.plc import SimulatedPlc
with SimulatedPlc(502) as plc:
    print([[each.piece_id, each.grade_number] for each in map(plc.sort, range(1, 6))])
"""
VIKY = """
source = "genicam"
producer = "/opt/oksa/current/lib/python3.11/site-packages/genicam/viky.cti"
scan = "area"
serial = "0"
"""


@pytest.fixture
def box(tmp_path, program, missing):
    for name in "debootstrap", "systemd-nspawn", "nsenter":
        program(name)
    if os.geteuid() or not cgroup2_mount() or sys.version_info[:2] != PYTHON:
        missing("root, a writable cgroup2 and Debian 12's version of Python")
    (root := tmp_path / "root").mkdir()
    call("mount", "-t", "tmpfs", "-o", "size=4G", "none", root)  # on a disk, its many files take minutes
    try:
        build_root(root)
        with booted(root) as container:
            yield container
            print(container("journalctl", "--unit=oksa", "--lines=60"))  # shown on a failure
    finally:
        call("umount", "--lazy", root)


def sorts(box):
    results = json.loads(box("/opt/oksa/current/bin/python", "-c", SORT))
    return [piece for piece, grade in results if grade > 0] == [1, 2, 3, 4, 5]


def journal(box, *matches):
    return [json.loads(line) for line in box("journalctl", "--output=json", *matches).splitlines()]


@pytest.mark.timeout(1500)
def test_the_installed_service_sorts_survives_a_hang_and_stops_cleanly(box, recipe_file):
    core = min(os.sched_getaffinity(0))
    box("/srv/systemd/install.sh", "--wheels", "/srv/wheels", "--cores", core)
    station = box.root / "etc/oksa/station.toml"
    shutil.copy(recipe_file, station.with_name("recipe.oksa"))
    for table, patience in ("[plc]", "deadline_ms = 60000\ntrigger_ms = 60000"), ("[processes]", "hang_ms = 60000"):
        station.write_text(station.read_text().replace(table, f"{table}\n{patience}"))
    station.write_text(station.read_text() + "\n[stream]\n[opcua]\n")
    box("oksa", "check", "/etc/oksa/station.toml")
    box("systemd-analyze", "verify", "--recursive-errors=no", "oksa.service")
    box("systemd-analyze", "security", "--threshold=20", "oksa.service")

    box("systemctl", "enable", "--now", "oksa")
    assert sorts(box)
    wait_until(lambda: box.show("StatusText") == "sorting", "the status line")
    started = journal(box, "SYSLOG_IDENTIFIER=oksa", "OKSA_PROCESS=supervisor")[0]
    assert started["_UID"] == box("id", "-u", "oksa") != "0"
    supervisor = box.show("MainPID")
    assert "SCHED_FIFO" in box("chrt", "--pid", supervisor)
    assert box("taskset", "--cpu-list", "--pid", supervisor).endswith(f": {core}")
    assert ", online" in box("oksa", "status", "--station", "/etc/oksa/station.toml")
    listeners = "stream is up", "opcua is up"
    wait_until(lambda: all(line in box("journalctl", "--unit=oksa") for line in listeners), "the listeners", 300)

    box("systemctl", "kill", "--kill-whom=main", "--signal=STOP", "oksa")
    wait_until(lambda: box.show("NRestarts") != "0" and box.show("ActiveState") == "active", "a restart")
    assert journal(box, "UNIT=oksa.service", "UNIT_RESULT=watchdog")
    assert sorts(box)

    station.write_text(station.read_text().replace('source = "generated"', VIKY))
    box("systemctl", "restart", "oksa")
    wait_until(lambda: box.show("StatusText") == "sorting", "a GenICam camera inside the sandbox", 60)

    box("systemctl", "stop", "oksa")
    assert [box.show(name) for name in ("ActiveState", "Result", "ExecMainStatus")] == ["inactive", "success", "0"]
    assert not any("Traceback" in str(entry["MESSAGE"]) for entry in journal(box, "--unit=oksa"))
