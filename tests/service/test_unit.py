import re
import subprocess

from oksa_daemon.cameras.genicam_device import USB_MEMORY_LIMIT
from oksa_daemon.config.loading import load_station
from tests.service.container import PROJECT

FOLDER = PROJECT / "systemd"


def test_the_unit_is_hardened(program):
    command = [program("systemd-analyze"), "security", "--offline=true", "--threshold=20", FOLDER / "oksa.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_installed_station_file_is_valid_and_stays_on_loopback():
    station = load_station(FOLDER / "station.toml")
    assert (station.plc.address, str(station.state)) == ("127.0.0.1", "/var/lib/oksa")


def test_the_install_script_names_a_wrong_option():
    for arguments, message in (["--wheels"], "needs a folder"), (["--cores", "many"], "like 1-3"), (["-x"], "usage"):
        done = subprocess.run([FOLDER / "install.sh", *arguments], capture_output=True, text=True)
        assert done.returncode == 1
        assert message in done.stderr


def test_the_modules_of_the_allowed_serial_ports_load_before_the_unit_starts():
    unit = (FOLDER / "oksa.service").read_text()
    for device, module in ("ttyUSB", "usbserial"), ("ttyACM", "cdc_acm"):
        assert f"DeviceAllow=char-{device} rw" in unit
        assert all(re.search(f"^{key}=.*modprobe@{module}.service", unit, re.MULTILINE) for key in ("Wants", "After"))


def test_the_limit_on_usb_memory_is_raised_where_there_is_one(program, tmp_path):
    rule = (FOLDER / "oksa-usb.tmpfiles").read_text()
    command = [program("systemd-tmpfiles"), "--create", f"--root={tmp_path}", "-"]
    subprocess.run(command, input=rule, text=True, check=True)
    limit = tmp_path / USB_MEMORY_LIMIT.relative_to("/")
    assert not limit.exists()
    limit.parent.mkdir(parents=True)
    limit.write_text("16")
    subprocess.run(command, input=rule, text=True, check=True)
    assert limit.read_text() == "1000"
