"""The remote I/O module, as a Modbus client sees it."""

import logging
from collections.abc import Callable

from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.pdu import ModbusPdu

from oksa_daemon.config.ejector import EjectorSettings, EncoderSettings
from oksa_daemon.plc.registers import join_words
from oksa_fastpath.errors import OksaError


class IoModule:
    """A Modbus TCP or RTU client of the module. A failed request raises OksaError.

    Requests are never retried: a repeated write could arrive after the next one, and fire a coil twice.
    """

    def __init__(self, settings: EjectorSettings) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every attempt to reconnect
        self._unit, timeout = settings.unit, settings.timeout_ms / 1000
        self._place = f"{settings.host} port {settings.port}" if settings.host else str(settings.device)
        self._client: ModbusTcpClient | ModbusSerialClient
        if settings.host:
            self._client = ModbusTcpClient(settings.host, port=settings.port, timeout=timeout, retries=0)
        else:
            self._client = ModbusSerialClient(
                self._place,
                baudrate=settings.baud,
                parity=settings.parity[0].upper(),
                stopbits=settings.stop_bits,
                timeout=timeout,
                retries=0,
            )

    def write(self, coil: int, on: bool) -> None:
        """Switch a coil on or off."""
        self._request(f"coil {coil}", lambda: self._client.write_coil(coil, on, device_id=self._unit))

    def count(self, encoder: EncoderSettings) -> int:
        """Read the encoder's counter."""
        read = self._client.read_input_registers if encoder.table == "input" else self._client.read_holding_registers
        reply = self._request(
            f"register {encoder.register}",
            lambda: read(encoder.register, count=encoder.bits // 16, device_id=self._unit),
        )
        return join_words(list(reply.registers), encoder.word_order)

    def _request(self, what: str, send: Callable[[], ModbusPdu]) -> ModbusPdu:
        try:
            reply = send()
        except (ModbusException, OSError) as error:
            self._client.close()
            raise OksaError(f"the I/O module at {self._place} does not answer") from error
        if reply.isError():
            raise OksaError(f"the I/O module at {self._place} refuses {what}; check the address")
        return reply
