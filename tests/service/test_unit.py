import subprocess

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
