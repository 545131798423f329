import logging
import os
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from oksa_daemon.service.journal import _name_fields
from oksa_daemon.service.notify import Notifier
from oksa_fastpath.errors import OksaError


@pytest.fixture
def heard(tmp_path_factory, monkeypatch, systemd_library):
    """Gives what a socket in systemd's place has received."""
    path = str(tmp_path_factory.mktemp("n") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", path)
    monkeypatch.setenv("WATCHDOG_USEC", "8000000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(path)

        def receive():
            messages = []
            with suppress(BlockingIOError):
                while True:
                    messages.append(listener.recv(4096).decode())
            return messages

        yield receive


def test_systemd_hears_of_each_change_once_and_a_status_stays_one_line(heard):
    notifier = Notifier()
    notifier.ready()
    for text in "sorting", "sorting", "camera down\nREADY=0":
        notifier.status(text)
    notifier.stopping()
    assert heard() == ["READY=1", "STATUS=sorting", "STATUS=camera down READY=0", "STOPPING=1"]


def test_the_watchdog_is_fed_at_a_limited_rate(heard):
    notifier = Notifier(clock=iter([0.0, 0.5, 0.9, 1.0, 1.5]).__next__)
    for _ in range(5):
        notifier.watchdog()
    assert heard() == ["WATCHDOG=1"] * 2


def test_the_library_is_needed_only_under_systemd(monkeypatch):
    monkeypatch.setitem(sys.modules, "systemd.daemon", None)
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    Notifier().ready()
    monkeypatch.setenv("NOTIFY_SOCKET", "/absent")
    with pytest.raises(OksaError, match="needs systemd-python"):
        Notifier()


def test_extras_become_journal_fields():
    record = logging.makeLogRecord({"msg": "late", "piece": 7})
    _name_fields(record)
    assert {name: value for name, value in vars(record).items() if name.isupper()} == {"OKSA_PIECE": 7}


def test_a_terminal_gets_the_log_though_it_inherited_the_journals_variable():
    code = (
        "import logging; from oksa_daemon.service.journal import configure_logging; configure_logging('output');"
        "logging.getLogger('oksa_daemon.x').info('100%% of %d', 7); logging.getLogger('pymodbus').info('chatter')"
    )
    environment = os.environ | {"JOURNAL_STREAM": "8:1"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stderr[9:] == "output: 100% of 7\n"


def test_a_log_that_nobody_reads_holds_up_no_process():
    code = (
        "import logging, os; from oksa_daemon.service.journal import BackgroundLog, configure_logging;"
        "configure_logging('output'); log = BackgroundLog();"
        "[logging.warning('piece %d %s', number, 'x' * 1000) for number in range(5000)]; log.flush(); os._exit(0)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert "output: piece 0 x" in process.stderr.readline()
