"""A PLC that runs the handshake over real Modbus TCP, one scan at a time."""

import math
import socket
import struct
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass

from oksa_daemon.config.plc import JITTER, WordOrder
from oksa_daemon.plc.order_block import text_words
from oksa_daemon.plc.registers import (
    COMMAND_BLOCK,
    COMMANDS,
    CUTS_BLOCK,
    DEFECT_FIELDS,
    FIRST_PARTS,
    MAX_DEFECTS,
    ORDER_NAME,
    READ_BLOCK,
    ControlBit,
    ResultFlag,
    StatusBit,
    split_words,
)
from oksa_fastpath.errors import OksaError
from oksa_tools.simulators.plc_program import NO_CUTS_READ, CutsSnapshot, PlcProgram, RegisterSnapshot

# Function 23, framed here: pymodbus's client would share the server's faults, and it waits out its timeout when the
# server dies in the middle of a request.
_REQUEST = struct.Struct(f">HHHBBHHHHB{COMMAND_BLOCK.words}H")
_REPLY = struct.Struct(f">9x{READ_BLOCK.words}H")
_HEADER = 0, 0, _REQUEST.size - 6, 1, 23, *astuple(READ_BLOCK), *astuple(COMMAND_BLOCK), 2 * COMMAND_BLOCK.words
_NAME_REQUEST, _WRITE_REPLY_BYTES = struct.Struct(f">HHHBBHHB{ORDER_NAME.words}H"), 12  # function 16

_READ_REQUEST, _MOST_WORDS = struct.Struct(">HHHBBHH"), 125  # function 3


@dataclass(frozen=True)
class PlcResult:
    """What the PLC knows of a piece. All but the id is 0 if the station restarted before the result was read."""

    piece_id: int
    reading: RegisterSnapshot
    cuts: CutsSnapshot = NO_CUTS_READ

    def __getitem__(self, name: str) -> int:
        return self.reading[name]

    @property
    def grade_number(self) -> int:
        """The grade: 1 is the best, and 0 is not inspected."""
        return self["grade"]

    @property
    def reason(self) -> int:
        """The number of the `Reason`."""
        return self["reason"]

    @property
    def accept(self) -> bool:
        """Whether the piece may pass."""
        return bool(self["result_flags"] & ResultFlag.ACCEPT)

    @property
    def defects(self) -> list[dict[str, int]]:
        """The listed defects, each by the names of DEFECT_FIELDS."""
        words, size = self.reading.block("defects"), len(DEFECT_FIELDS)
        return [
            dict(zip(DEFECT_FIELDS, words[index * size : (index + 1) * size], strict=True))
            for index in range(min(self["defect_count"], MAX_DEFECTS))
        ]


class SimulatedPlc:
    """A PLC on loopback that runs the manual's program, and reconnects by itself.

    It scans only within its methods, so a station sees the time between two calls as an outage of the link. Each method
    that waits raises OksaError after `patience` seconds.
    """

    def __init__(
        self, port: int, word_order: WordOrder = "high-first", scan_seconds: float = 0.001, patience: float = 60
    ) -> None:
        self._port = port
        self._socket: socket.socket | None = None
        self._order, self._scan_seconds, self._patience = word_order, scan_seconds, patience
        self._blank = RegisterSnapshot([0] * READ_BLOCK.words, word_order)
        self.results: deque[PlcResult] = deque()  # read, and not yet taken
        self.earlier_results: deque[PlcResult] = deque()  # of pieces from before its start, which the program ignores
        self.acknowledges = True
        self.reads_cuts = True  # It reads the second block of each result.
        self.lose_next_reply = False  # as when the cable is pulled in the middle of a request
        self.restart()

    def restart(self) -> None:
        """Forget everything, as after a power cut."""
        self.disconnect()
        self.program = PlcProgram(max_delay=math.inf)
        self._commands = [0] * COMMAND_BLOCK.words
        self.reading, self._read_at = self._blank, -math.inf
        self.awaited: deque[int] = deque()  # ids of the pieces that have come and have no result

    def __enter__(self) -> "SimulatedPlc":
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def disconnect(self) -> None:
        """Close the connection. The next scan opens a new one."""
        if self._socket:
            self._socket.close()
        self._socket = None

    def set(self, name: str, value: int) -> None:
        """Set a register of COMMANDS, which is written with the next scan."""
        register = COMMANDS[name]
        self._commands[register.address : register.end] = (
            split_words(value, self._order) if register.words == 2 else [value]
        )

    def set_bit(self, bit: ControlBit, on: bool) -> None:
        """Set a bit of `control`, which is written with the next scan."""
        self._commands[0] = self._commands[0] & ~bit | bit * on

    def scan(self) -> bool:
        """Write the commands, read the rest and run the program once. Returns whether that changed `control`."""
        try:
            self.reading, self._read_at = RegisterSnapshot(self._exchange(), self._order), time.monotonic()
            self._read_cuts()
        except OSError:
            self.disconnect()
            self.reading = self._blank
            time.sleep(0.01)
        control = self._commands[0]
        self.run_program(time.monotonic())
        return self._commands[0] != control

    def run_program(self, now: float) -> None:
        """Run the program on the last reading, as a PLC does between two Modbus requests."""
        program, reading = self.program, self.reading
        if not self.acknowledges:
            reading = RegisterSnapshot([reading.words[0] & ~StatusBit.RESULT_VALID, *reading.words[1:]], self._order)
        untold, had_acknowledged = len(program.ids) + program.taken, program.result_ack
        program.with_cuts = self.reads_cuts
        program.scan(reading, self._commands, now)
        if program.restarted:  # A trigger that we still hold is answered by the new boot. No earlier piece will be.
            while len(self.awaited) > untold:
                self.results.append(PlcResult(self.awaited.popleft(), self._blank))
        if program.result_ack and not had_acknowledged:
            result = PlcResult(program.result_id, reading, program.cuts if self.reads_cuts else NO_CUTS_READ)
            (self.results if program.new_result else self.earlier_results).append(result)
            if program.new_result and self.awaited:
                self.awaited.popleft()

    def piece_comes(self, piece_id: int, now: float) -> None:
        """Let a piece come to the light barrier. With `program.gate`, the trigger is held until `piece_leaves`."""
        self.piece_leaves(now)
        self.program.piece_at_camera, self.program.piece_id = True, piece_id
        self.run_program(now)
        self.awaited.append(piece_id)

    def piece_leaves(self, now: float) -> None:
        """Let the light barrier go off."""
        self.program.piece_at_camera = False
        self.run_program(now)

    def wait(self, holds: Callable[[], object], what: str) -> None:
        """Scan until `holds()` is true. `what` names it in the error."""
        deadline = time.monotonic() + self._patience
        while not holds():
            if time.monotonic() > deadline:
                raise OksaError(f"the simulated PLC waited {self._patience:g} s for {what}")
            if not self.scan() and not holds():
                time.sleep(self._scan_seconds)

    def wait_for(self, bit: StatusBit, on: bool = True) -> None:
        """Scan until a fresh read shows this status bit on, or off."""
        self.reading = self._blank
        self.wait(lambda: self.reading is not self._blank and self.reading.has(bit) == on, bit.name.lower())

    @property
    def can_trigger(self) -> bool:
        """Whether the last trigger's handshake is over."""
        busy = self._commands[0] & ControlBit.TRIGGER or self.reading.has(StatusBit.TRIGGER_ACK)
        return self.reading is not self._blank and not busy

    @property
    def ready(self) -> bool:
        """Whether a trigger can be given, and the station would serve it."""
        return self.can_trigger and self.reading.has(StatusBit.READY)

    def trigger(self, piece_id: int, wait_for_ready: bool = True) -> None:
        """Trigger a piece, without waiting for its result."""
        if time.monotonic() - self._read_at > JITTER:  # the station has taken the pause for an outage
            self.scan()
        self.wait(lambda: self.ready if wait_for_ready else self.can_trigger, "ready")
        self.piece_comes(piece_id, time.monotonic())
        self.scan()

    def next_result(self) -> PlcResult:
        """Wait for the oldest result that has not been taken, and return it."""
        self.wait(lambda: self.results, "a result")
        return self.results.popleft()

    def sort(self, piece_id: int) -> PlcResult:
        """Trigger a piece, and return the next result."""
        self.trigger(piece_id)
        return self.next_result()

    def sort_all(self, piece_ids: Iterable[int], in_flight: int = 2) -> Iterator[PlcResult]:
        """Yield the pieces' results, triggering each piece once the station is ready and has fewer than `in_flight`."""
        for piece_id in piece_ids:
            self.wait(lambda: len(self.awaited) < in_flight, "a result")
            self.trigger(piece_id)
            while self.results:
                yield self.results.popleft()
        while self.awaited or self.results:
            yield self.next_result()

    def reset_error(self) -> None:
        """Pulse the bit `reset_error`."""
        for on in True, False:
            self.set_bit(ControlBit.RESET_ERROR, on)
            self.scan()

    def select_recipe(self, number: int) -> bool:
        """Ask for a recipe by number, and return whether the station changed to it."""
        self.set("recipe_number", number)
        return self._request(ControlBit.SELECT_RECIPE, StatusBit.RECIPE_DONE, StatusBit.RECIPE_FAILED)

    def set_order(self, order: str | int) -> bool:
        """Begin an order, by its name or by a number above 0, and return whether the station stored it."""
        self.set("order_number", order if isinstance(order, int) else 0)
        if isinstance(order, str):
            words = ORDER_NAME.words
            header = 0, 0, _NAME_REQUEST.size - 6, 1, 16, ORDER_NAME.address, words, 2 * words
            self._transact(_NAME_REQUEST.pack(*header, *text_words(order)), _WRITE_REPLY_BYTES)
        return self._request(ControlBit.SET_ORDER, StatusBit.ORDER_DONE, StatusBit.ORDER_FAILED)

    def overrule(self, piece_id: int, grade_number: int, operator: int) -> bool:
        """Give an operator's grade for a piece, and return whether the station stored it."""
        for name, value in ("overrule_piece_id", piece_id), ("overrule_grade", grade_number), ("operator", operator):
            self.set(name, value)
        return self._request(ControlBit.OVERRULE, StatusBit.OVERRULE_DONE, StatusBit.OVERRULE_FAILED)

    def _exchange(self) -> list[int]:
        return list(_REPLY.unpack(self._transact(_REQUEST.pack(*_HEADER, *self._commands), _REPLY.size)))

    def _transact(self, request: bytes, reply_bytes: int) -> bytes:
        self._socket = self._socket or socket.create_connection(("127.0.0.1", self._port), self._patience)
        self._socket.sendall(request)
        if self.lose_next_reply:
            self.lose_next_reply = False
            self._socket.recv(1)
            raise ConnectionResetError
        reply = b""
        while len(reply) < reply_bytes:
            if not (more := self._socket.recv(reply_bytes - len(reply))):
                raise ConnectionResetError
            reply += more
            if reply[7:8] > b"\x7f":
                raise OksaError(f"the station refused a Modbus request: {reply.hex(' ')}")
        return reply

    def _read_cuts(self) -> None:
        """Read the second block of a result that waits to be taken, in as many requests as its parts need."""
        if self.reads_cuts and self.reading.has(StatusBit.RESULT_VALID) and not self.program.result_ack:
            words, rest = self._read(CUTS_BLOCK.address, _MOST_WORDS), CUTS_BLOCK.words - _MOST_WORDS
            has_more = CutsSnapshot(words)["part_count"] > FIRST_PARTS
            words += self._read(CUTS_BLOCK.address + _MOST_WORDS, rest) if has_more else [0] * rest
            self.program.cuts = CutsSnapshot(words, self._order)

    def _read(self, address: int, count: int) -> list[int]:
        reply = self._transact(_READ_REQUEST.pack(0, 0, _READ_REQUEST.size - 6, 1, 3, address, count), 9 + 2 * count)
        return list(struct.unpack(f">9x{count}H", reply))

    def _request(self, bit: ControlBit, done: StatusBit, failed: StatusBit) -> bool:
        self.set_bit(bit, True)
        self.wait(lambda: self.reading.has(done) or self.reading.has(failed), done.name.lower())
        succeeded = self.reading.has(done)
        self.set_bit(bit, False)
        self.wait_for(done if succeeded else failed, on=False)
        return succeeded
