"""The remote I/O module, as a Modbus client sees it."""

import errno
import logging
from collections.abc import Callable
from typing import Any

import serial
from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.pdu import ModbusPdu

from oksa_daemon.config.ejector import EjectorSettings, EncoderSettings
from oksa_daemon.plc.registers import join_words
from oksa_fastpath.errors import OksaError

_EXCEPTIONS = {  # by their numbers in the Modbus specification
    1: "it does not serve that function, or is in a state in which it cannot",
    2: "it has no such address; check it, counting from 0",
    3: "it does not take that value or count",
    4: "it has failed, or its watchdog has tripped and must be reset",
    5: "it has not finished the request",
    6: "it is busy",
    10: "the gateway has no path to it; check `ejector.unit`",
    11: "it does not answer the gateway; check `ejector.unit` and the gateway's serial line",
}
_PORT_ERRORS = {
    errno.ENOENT: "there is no such device; plug the adapter in, or check `ejector.device`",
    errno.EACCES: "this user may not open it; add the user to the device's group",
    errno.EPERM: "the service's sandbox does not allow it; restart the service, or add a DeviceAllow line to its unit",
    errno.EWOULDBLOCK: "another program is using it",
}


class Unreachable(OksaError):
    """The module does not answer at all, so further requests would only wait as long."""


class IoModule:
    """A Modbus TCP or RTU client of the module. A request that fails, or is answered wrongly, raises OksaError.

    Requests are never retried: a repeated write could arrive after the next one, and fire a coil twice.
    """

    def __init__(self, settings: EjectorSettings) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every attempt to reconnect
        self._settings, self._unit, timeout = settings, settings.unit, settings.timeout_ms / 1000
        self._place = f"{settings.host} port {settings.port}" if settings.host else str(settings.device)
        self._client: ModbusTcpClient | ModbusSerialClient
        if settings.host:
            self._client = ModbusTcpClient(settings.host, port=settings.port, timeout=timeout, retries=0)
        else:
            self._client = ModbusSerialClient(self._place, timeout=timeout, retries=0, **self._serial_line)

    def write(self, coil: int, on: bool) -> None:
        """Switch a coil on or off."""
        what = f"coil {coil}"
        reply = self._request(what, lambda: self._client.write_coil(coil, on, device_id=self._unit))
        if (reply.address, list(reply.bits)) != (coil, [on]):
            raise self._wrong_reply(what, f"it confirms coil {reply.address} {'on' if reply.bits[0] else 'off'}")

    def count(self, encoder: EncoderSettings) -> int:
        """Read the encoder's counter."""
        read = self._client.read_input_registers if encoder.table == "input" else self._client.read_holding_registers
        what, words = f"register {encoder.register}", encoder.bits // 16
        reply = self._request(what, lambda: read(encoder.register, count=words, device_id=self._unit))
        if len(reply.registers) != words:
            raise self._wrong_reply(what, f"it sends {len(reply.registers)} words for {words}")
        return join_words(list(reply.registers), encoder.word_order)

    def make_safe(self, beat: Callable[[], None]) -> OksaError | None:
        """Put each coil that can be reached in its safe state, and return the first error. `beat` precedes each."""
        first_error = None
        for output in sorted(self._settings.outputs, key=lambda output: output.when != "accept"):
            try:
                beat()
                self.write(output.coil, output.safe)
            except Unreachable as error:
                return first_error or error
            except OksaError as error:
                first_error = first_error or error
        return first_error

    def close(self) -> None:
        """Let go of the connection or the port. The next request opens it again."""
        self._client.close()

    @property
    def _serial_line(self) -> dict[str, Any]:
        settings = self._settings
        return {"baudrate": settings.baud, "parity": settings.parity[0].upper(), "stopbits": settings.stop_bits}

    def _request(self, what: str, send: Callable[[], ModbusPdu]) -> ModbusPdu:
        if self._settings.device and not self._client.connect():
            raise Unreachable(f"cannot open {self._place} for the I/O module: {self._why_port_fails()}")
        try:
            reply = send()
        except (ModbusException, OSError) as error:
            self.close()
            raise Unreachable(f"the I/O module at {self._place} does not answer") from error
        if reply.isError():
            code = getattr(reply, "exception_code", 0)
            meaning = _EXCEPTIONS.get(code, "see its manual")
            raise OksaError(f"the I/O module at {self._place} refuses {what} with exception {code}: {meaning}")
        return reply

    def _wrong_reply(self, what: str, reply: str) -> OksaError:
        self.close()  # its replies may be out of step with the requests
        return OksaError(f"the I/O module at {self._place} answers wrongly for {what}: {reply}")

    def _why_port_fails(self) -> str:
        """Open the port once more, since pymodbus only logs the cause."""
        try:
            serial.Serial(self._place, exclusive=True, **self._serial_line).close()
        except Exception as error:  # pyserial lets termios's own errors through
            return _PORT_ERRORS.get(getattr(error, "errno", None) or 0, str(error))
        return "it has only just become free"
