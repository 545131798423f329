"""The Modbus TCP server: a shell of sockets around a `RegisterHandler`."""

import asyncio
import logging
import socket
import time
from collections.abc import Sequence
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any, Protocol

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.plc.registers import READABLE_BLOCKS, WRITABLE_BLOCKS
from oksa_fastpath.errors import OksaError

MAX_CONNECTIONS = 32
_MAX_UNSENT_BYTES = 64 << 10
_READS, _WRITES = {3, 4, 23}, {6, 16, 22, 23}  # function codes

log = logging.getLogger(__name__)


class RegisterHandler(Protocol):
    """The registers behind the server. It gets only wholly valid requests, with the connection they came on."""

    def read(self, connection: object, address: int, count: int) -> list[int]:
        """Return `count` words from `address` on."""

    def write(self, connection: object, address: int, words: list[int]) -> None:
        """Take words of one of WRITABLE_BLOCKS."""


class PlcServer(ModbusTcpServer):
    """Serves the register map to any unit id. `handler` holds the registers."""

    def __init__(self, settings: PlcSettings, handler: RegisterHandler) -> None:
        self._settings, self.handler = settings, handler
        self._allowed = [ip_network(entry) for entry in settings.allow]
        self._next_complaint = 0.0
        unused_memory = SimDevice(0, [SimData(0, datatype=DataType.REGISTERS)])
        super().__init__(unused_memory, address=(settings.address, settings.port))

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


def _refusal(request: ModbusPdu) -> ExcCodes | None:
    """Return why a request cannot be served. pymodbus would do the write of function 23 before it checks the read."""
    function = request.function_code
    if function not in _READS | _WRITES:
        return ExcCodes.ILLEGAL_FUNCTION
    if function in _READS and not any(block.holds(request.address, request.count) for block in READABLE_BLOCKS):
        return ExcCodes.ILLEGAL_ADDRESS
    if function in _WRITES:
        address = getattr(request, "write_address", request.address)
        if not any(block.holds(address, len(request.registers) or 1) for block in WRITABLE_BLOCKS):
            return ExcCodes.ILLEGAL_ADDRESS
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

    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        """Answer a request. One that is refused has no effect."""
        if pdu.isError():  # pymodbus could not decode it, and has made the reply
            reply = pdu
        elif refusal := _refusal(pdu):
            reply = PDUexception(pdu.dev_id, pdu.function_code, refusal, transaction_id=pdu.transaction_id)
        else:
            reply = await pdu.build_response(self._read, self._write)
        self.server_send(reply, addr)

    async def _read(self, _unit: int, _function: int, address: int, count: int) -> list[int]:
        return self.server.handler.read(self, address, count)

    async def _write(self, _unit: int, _function: int, address: int, words: Sequence[int]) -> None:
        self.server.handler.write(self, address, list(words))
