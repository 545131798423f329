"""The Modbus TCP server: a shell of sockets around two functions."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.plc.registers import COMMAND_BLOCK, READ_BLOCK
from oksa_fastpath.errors import OksaError

MAX_CONNECTIONS = 32
_MAX_UNSENT_BYTES = 64 << 10
_REGISTER_FUNCTIONS = {3, 4, 6, 16, 22, 23}

log = logging.getLogger(__name__)


class PlcServer(ModbusTcpServer):
    """Serves the register map to any unit id. `read` returns READ_BLOCK, and `write` takes an address and words."""

    def __init__(
        self, settings: PlcSettings, read: Callable[[], list[int]], write: Callable[[int, list[int]], None]
    ) -> None:
        self._settings, self._read, self._write = settings, read, write
        self._allowed = [ip_network(entry) for entry in settings.allow]
        self._next_complaint = 0.0
        memory = SimData(0, count=READ_BLOCK.end, datatype=DataType.REGISTERS)
        super().__init__(SimDevice(0, [memory], action=self._access), address=(settings.address, settings.port))

    async def start(self) -> None:
        """Start listening. Raises OksaError if the address or the port cannot be used."""
        # pymodbus would log each malformed request, and it hides why it cannot listen.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        try:
            self.is_listener, self.transport = True, await self.call_create()
        except OSError as error:
            where = f"{self._settings.address} port {self._settings.port}"
            raise OksaError(f"cannot listen on {where}: {error.strerror}; check plc.address and plc.port") from error

    @property
    def talking(self) -> int:
        """The number of connections that have sent a request."""
        return sum(bool(connection.last_request) for connection in self._connections())

    def callback_new_connection(self) -> ServerRequestHandler:
        """Give pymodbus the handler for a new connection."""
        return _Connection(self, None, None, None)

    def admit(self, host: str) -> bool:
        """Return whether `plc.allow` lets this host in, and make room for it.

        When the server is full, the connection that has been silent longest gives way, so idle ones cannot lock the PLC
        out.
        """
        address = ip_address(host.partition("%")[0])
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        if self._allowed and not any(address in network for network in self._allowed):
            if time.monotonic() > self._next_complaint:
                self._next_complaint = time.monotonic() + 10
                log.warning("refused a connection from %s, which is not in plc.allow", address)
            return False
        if len(self.active_connections) >= MAX_CONNECTIONS:
            min(self._connections(), key=lambda connection: connection.last_request).drop()
        return True

    def _connections(self) -> list["_Connection"]:
        return [each for each in self.active_connections.values() if isinstance(each, _Connection)]

    async def _access(
        self, function: int, start: int, address: int, count: int, registers: list[int], values: Any
    ) -> ExcCodes | None:
        if function not in _REGISTER_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if address + count <= COMMAND_BLOCK.end:
            if values:
                self._write(address, list(values))
        elif values or address < READ_BLOCK.address:
            return ExcCodes.ILLEGAL_ADDRESS
        else:
            registers[READ_BLOCK.address : READ_BLOCK.end] = self._read()
        return None


class _Connection(ServerRequestHandler):
    server: PlcServer

    def connection_made(self, transport: Any) -> None:
        peer = transport.get_extra_info("peername")
        if not peer or not self.server.admit(peer[0]):
            self.listener, self.is_closing = None, True
            transport.abort()
            return
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        transport.set_write_buffer_limits(_MAX_UNSENT_BYTES)
        transport.max_size = 1024  # of one read, so that a flood of requests takes turns with the line
        super().connection_made(transport)

    def pause_writing(self) -> None:
        """Drop a client that sends requests and does not read the replies."""
        self.drop()

    def drop(self) -> None:
        transport: Any = self.transport
        self.close()
        if transport:
            transport.abort()

    def handle_later(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None) -> None:
        """Handle a request in this loop. pymodbus would use another thread's queue, which costs two more turns."""
        asyncio.ensure_future(self.handle_request(pdu, addr))  # noqa: RUF006 - it ends in its first step
