"""The handshake with the PLC, as a state machine without sockets or clock."""

import math
from collections import deque
from dataclasses import dataclass, field

from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.plc.cadence import Cadence
from oksa_daemon.plc.cuts_block import NO_CUTS
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.order_block import words_text
from oksa_daemon.plc.registers import (
    COMMAND_BLOCK,
    COMMANDS,
    MAP_VERSION,
    ORDER_NAME,
    READ_BLOCK,
    RESULT_BLOCK,
    STATUS,
    WORD_ORDER_TEST,
    ControlBit,
    StatusBit,
    join_words,
    split_words,
)
from oksa_fastpath.errors import OksaError

_HEARTBEATS_PER_SECOND = 10
_SCAN_SECONDS = 0.25  # the slowest scan of a PLC that triggers for an ejector
_NO_RESULT = [0] * RESULT_BLOCK.words


@dataclass
class PlcRequest:
    """Work that the PLC asks for by raising a bit. Its outcome shows in `status` until the PLC drops that bit."""

    done: StatusBit
    failed: StatusBit
    awaited: int | None = None  # the question whose answer is the outcome
    outcome: int = 0

    def finish(self, succeeded: bool) -> None:
        """Show the `done` or the `failed` bit."""
        self.awaited, self.outcome = None, self.done if succeeded else self.failed


@dataclass(slots=True)
class QueuedResult:
    """The words of a RESULT_BLOCK, with the piece's id and the PLC's `Cadence.session` at the piece's start."""

    words: list[int]
    plc_id: int = 0
    session: int = 0
    cuts: list[int] = field(default_factory=NO_CUTS.copy)  # the words of its CUTS_BLOCK


@dataclass
class Handshake:
    """The registers of one boot, and the queue of results behind them. Times are monotonic seconds."""

    settings: PlcSettings
    boot: int
    commands: list[int] = field(default_factory=lambda: [0] * COMMAND_BLOCK.words)
    control_written: bool = False  # the PLC has written `control` in this boot, so a change in it is an edge
    was_read: bool = False  # a PLC has read the registers in this boot
    error: ErrorCode = ErrorCode.NONE
    error_text: str = ""
    latched: int = 0  # status bits that stay until a reset
    trigger_ack: bool = False
    shown: QueuedResult | None = None
    waiting: deque[QueuedResult] = field(default_factory=deque)
    recipe: PlcRequest = field(default_factory=lambda: PlcRequest(StatusBit.RECIPE_DONE, StatusBit.RECIPE_FAILED))
    overrule: PlcRequest = field(default_factory=lambda: PlcRequest(StatusBit.OVERRULE_DONE, StatusBit.OVERRULE_FAILED))
    order: PlcRequest = field(default_factory=lambda: PlcRequest(StatusBit.ORDER_DONE, StatusBit.ORDER_FAILED))
    order_name: list[int] = field(default_factory=lambda: [0] * ORDER_NAME.words)
    order_name_written: bool = False  # in this boot
    heartbeat_at: float | None = None  # when the PLC's heartbeat last changed
    written_at: float = -math.inf  # when the PLC last wrote `control`

    def __post_init__(self) -> None:
        self.cadence = Cadence(self.settings.trigger_ms / 1000)

    def command(self, name: str) -> int:
        """Return what the PLC last wrote to the register of this name in COMMANDS."""
        register = COMMANDS[name]
        return join_words(self.commands[register.address : register.end], self.settings.word_order)

    def write_order_name(self, address: int, words: list[int]) -> None:
        """Take the PLC's write within ORDER_NAME."""
        first, self.order_name_written = address - ORDER_NAME.address, True
        self.order_name[first : first + len(words)] = words

    def wanted_order(self) -> str:
        """Return the order that the PLC has written. Raises OksaError if a restart has cleared it, or it is no text."""
        if number := self.command("order_number"):
            return str(number)
        if not self.order_name_written:
            raise OksaError("order_number is 0, and order_name has not been written since the station started")
        return words_text(self.order_name)

    def write(self, address: int, words: list[int], now: float, connection: object = None) -> tuple[int, int]:
        """Take the PLC's write, and return masks of the control bits that rose and that fell.

        Acknowledgements and resets are served here. The caller serves triggers and the other requests.
        """
        control, heartbeat, *others = self.commands
        self.commands[address : address + len(words)] = words
        beats = self.commands[1] != heartbeat
        if address == 0:
            self.written_at = now
            self.cadence.write(connection, self.commands[0] != control or self.commands[2:] != others, beats, now)
        elif beats:
            self.cadence.beat(now)
        if beats and self.control_written:
            self.heartbeat_at = now
        rose, fell = self.commands[0] & ~control, control & ~self.commands[0]
        if address == 0 and not self.control_written:
            # These bits were meant for the boot before. A trigger among them is answered as a missed one.
            if rose & ControlBit.RESULT_ACK and self.shown and self.settings.acknowledge:
                self.waiting.appendleft(self.shown)  # the PLC drops `result_ack` only when `result_valid` is off
                self.shown = None
            return rose & ~ControlBit.RESULT_ACK, 0
        if rose & ControlBit.RESULT_ACK:
            self.shown = None
        if rose & ControlBit.RESET_ERROR:
            self.reset_error()
        if fell & ControlBit.TRIGGER:
            self.trigger_ack = False
        for bit, request in (
            (ControlBit.SELECT_RECIPE, self.recipe),
            (ControlBit.OVERRULE, self.overrule),
            (ControlBit.SET_ORDER, self.order),
        ):
            if fell & bit:
                request.awaited, request.outcome = None, 0
        self.show_next()
        return rose, fell

    def publish(self, result: QueuedResult) -> None:
        """Queue a result. In a full queue, the oldest result behind the shown one is dropped."""
        if not self.settings.acknowledge:
            self.shown = result
            return
        if self.results_waiting >= self.settings.queue:
            self.latched |= StatusBit.OVERRUN
            self._report_overrun()
            if not self.waiting:
                return
            self.waiting.popleft()
        self.waiting.append(result)
        self.show_next()

    def show_next(self) -> None:
        """Show the next result, if the last one has been acknowledged and the PLC has dropped `result_ack`."""
        if self.shown is None and self.waiting and not self.commands[0] & ControlBit.RESULT_ACK:
            self.shown = self.waiting.popleft()

    @property
    def boot_count(self) -> int:
        """The boot's number as the PLC reads it, which is never 0."""
        return (self.boot - 1) % 0xFFFF + 1

    @property
    def cuts(self) -> list[int]:
        """The words of CUTS_BLOCK, which are those of the result that is shown."""
        return self.shown.cuts if self.shown else NO_CUTS

    @property
    def unread(self) -> list[QueuedResult]:
        """The results that the PLC has not acknowledged, from the shown one on."""
        return [self.shown, *self.waiting] if self.shown else list(self.waiting)

    @property
    def results_waiting(self) -> int:
        """The number of results that the PLC has not acknowledged, the shown one included."""
        return len(self.waiting) + (self.shown is not None)

    @property
    def forcing(self) -> bool:
        """Whether the PLC asks for forced results, and the station file allows them."""
        return self.settings.allow_forced_results and bool(self.commands[0] & ControlBit.FORCE)

    def has_room(self, in_flight: int) -> bool:
        """Whether the queue has room for one more piece, so that a PLC which waits for `ready` sees no overrun."""
        unread = self.results_waiting if self.settings.acknowledge else 0
        return in_flight + unread < self.settings.queue

    def heartbeat_lost(self, now: float) -> bool:
        """Whether the PLC's heartbeat has stopped. One that has never changed is not watched."""
        return self.heartbeat_at is not None and now - self.heartbeat_at > self.settings.heartbeat_timeout_ms / 1000

    def triggering_until(self, now: float) -> float | None:
        """Return the time up to which the PLC is known to have triggered every piece, or None if it is silent.

        Only its writes count. An open connection proves nothing, since its cable may be cut.
        """
        is_writing = now - self.written_at < _SCAN_SECONDS and self.cadence.settled(now)
        return self.written_at if is_writing and not self.heartbeat_lost(now) else None

    def _report_overrun(self) -> None:
        """An overrun is an error once there is a PLC. Before that it would only hide the errors that matter."""
        if self.latched & StatusBit.OVERRUN and self.was_read:
            self.raise_error(ErrorCode.OVERRUN, "results were dropped before the PLC had acknowledged them")

    def reset_error(self) -> None:
        """Clear the error and the latched status bits."""
        self.error, self.error_text, self.latched = ErrorCode.NONE, "", 0

    def raise_error(self, code: ErrorCode, text: str) -> None:
        """Set the error that the PLC reads, unless one is set: the first cause stays until the PLC resets it."""
        if not self.error:
            self.error, self.error_text = code, text

    def read(self, station_bits: int, pieces: int, recipe_number: int, now: float, order_number: int = 0) -> list[int]:
        """Return the words of READ_BLOCK. `station_bits` are the status bits that the caller knows, such as `ready`."""
        self.was_read = True
        self._report_overrun()
        status = station_bits | self.latched | self.recipe.outcome | self.overrule.outcome | self.order.outcome
        status |= StatusBit.TRIGGER_ACK * self.trigger_ack | StatusBit.RESULT_VALID * (self.shown is not None)
        status |= StatusBit.ERROR * bool(self.error) | StatusBit.FORCING * self.forcing
        fields = {
            "status": [status],
            "heartbeat": [int(now * _HEARTBEATS_PER_SECOND) & 0xFFFF],
            "boot_count": [self.boot_count],
            "error_code": [int(self.error)],
            "active_recipe": [recipe_number],
            "results_waiting": [self.results_waiting],
            "piece_count": [pieces & 0xFFFF],
            "map_version": [MAP_VERSION],
            "word_order_test": split_words(WORD_ORDER_TEST, self.settings.word_order),
            "active_order_number": split_words(order_number, self.settings.word_order),
        }
        block = [0] * (READ_BLOCK.words - RESULT_BLOCK.words)
        for name, words in fields.items():
            block[STATUS[name].address - READ_BLOCK.address : STATUS[name].end - READ_BLOCK.address] = words
        return block + (self.shown.words if self.shown else _NO_RESULT)
