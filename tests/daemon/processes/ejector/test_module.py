"""An I/O module that answers wrongly, or is not there."""

import os
import socket
import threading
from contextlib import contextmanager

import pytest
import serial

from oksa_daemon.config.ejector import EjectorSettings, EncoderSettings, OutputSettings
from oksa_daemon.processes.ejector.module import IoModule
from oksa_fastpath.errors import OksaError

COMMON = {"timeout_ms": 5000, "outputs": [OutputSettings(coil=3, delay_ms=100)]}


@contextmanager
def answering(reply):
    """A client whose first request gets this function code and data, given in hex."""

    def answer():
        with server.accept()[0] as client:
            request, body = client.recv(300), bytes.fromhex(reply)
            client.sendall(request[:5] + bytes([len(body) + 1, 1]) + body)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        module = IoModule(EjectorSettings(host="127.0.0.1", port=server.getsockname()[1], **COMMON))
        yield module
        module.close()


def test_the_right_echo_is_a_success():
    with answering("05 0003 ff00") as module:
        module.write(3, True)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("05 0004 ff00", "answers wrongly for coil 3: it confirms coil 4 on"),
        ("05 0003 0000", "it confirms coil 3 off"),
        ("05 0003 1234", "I/O module"),
        ("05 0003", "I/O module"),
        ("06 0003 ff00", "I/O module"),
        ("85 02", "exception 2: it has no such address"),
        ("85 04", "exception 4: it has failed"),
        ("85 0b", "exception 11: it does not answer the gateway"),
        ("85 63", "exception 99: see its manual"),
    ],
)
def test_any_other_reply_to_a_write_is_a_failure(reply, message):
    with answering(reply) as module, pytest.raises(OksaError, match=message):
        module.write(3, True)


@pytest.mark.parametrize("reply", ["04 02 0001", "04 06 000100020003", "04 00"])
def test_a_count_of_the_wrong_size_is_a_failure(reply):
    with answering(reply) as module, pytest.raises(OksaError, match="I/O module"):
        module.count(EncoderSettings(register=0))


def test_a_serial_port_that_is_missing_or_taken_is_called_so(tmp_path):
    with pytest.raises(OksaError, match="there is no such device"):
        IoModule(EjectorSettings(device=tmp_path / "ttyUSB0", **COMMON)).write(3, True)
    ends = os.openpty()
    with serial.Serial(name := os.ttyname(ends[1]), exclusive=True), pytest.raises(OksaError, match="another program"):
        IoModule(EjectorSettings(device=name, parity="none", **COMMON)).write(3, True)
    for end in ends:
        os.close(end)
