"""A remote I/O module with coils and an encoder counter, on Modbus TCP or RTU."""

import asyncio
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from oksa_daemon.plc.registers import split_words

COILS = 16
_WRITE_COIL, _READ_INPUT_REGISTERS = 5, 4


class SimulatedIoModule:
    """Serves a loopback port or a serial device. The counter is in input registers 0 and 1, high word first."""

    def __init__(self, place: int | Path, counter: Callable[[], int] = lambda: 0) -> None:
        self._place, self._counter = place, counter
        self.coils: dict[int, bool] = {}
        self.edges: list[tuple[int, bool, float]] = []  # coil, new state, monotonic time

    def __enter__(self) -> "SimulatedIoModule":
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self._listen())
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> ModbusTcpServer | ModbusSerialServer:
        bits = [SimData(0, values=[False] * COILS, datatype=DataType.BITS)]
        words = [SimData(0, count=2, datatype=DataType.REGISTERS)]
        device = SimDevice(1, (bits, bits, words, words), action=self._access)
        server = (
            ModbusTcpServer(device, address=("127.0.0.1", self._place))
            if isinstance(self._place, int)
            else ModbusSerialServer(device, port=str(self._place))
        )
        await server.serve_forever(background=True)
        return server

    async def _access(self, function: int, _: int, address: int, __: int, registers: list[int], values: Any) -> None:
        if function == _READ_INPUT_REGISTERS:
            registers[:2] = split_words(self._counter(), "high-first")
        elif function == _WRITE_COIL and values and self.coils.get(address) != values[0]:
            self.coils[address] = values[0]
            self.edges.append((address, values[0], time.monotonic()))
