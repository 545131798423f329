"""The function block of docs/plc.md in Python, statement for statement. A test runs the two side by side."""

from collections import deque
from dataclasses import dataclass

from oksa_daemon.config.plc import WordOrder
from oksa_daemon.plc.registers import (
    COMMANDS,
    CUTS,
    CUTS_BLOCK,
    FIRST_PARTS,
    MAX_PARTS,
    PART_FIELDS,
    PART_WORDS,
    READ_BLOCK,
    RESULT,
    STATUS,
    ControlBit,
    ResultFlag,
    StatusBit,
    join_words,
    split_words,
)

MAX_WAITING = 64
_READABLE = STATUS | RESULT
_OWN_BITS = ControlBit.TRIGGER | ControlBit.RESULT_ACK | ControlBit.LATE_TRIGGER


@dataclass(frozen=True)
class RegisterSnapshot:
    """The status and result registers from one read. Index it by a register's name to get that value."""

    words: list[int]
    order: WordOrder = "high-first"

    def block(self, name: str) -> list[int]:
        """Return the words of the register with this name."""
        return self.words[_READABLE[name].address - READ_BLOCK.address : _READABLE[name].end - READ_BLOCK.address]

    def __getitem__(self, name: str) -> int:
        return join_words(self.block(name), self.order)

    def has(self, bit: StatusBit) -> bool:
        """Whether this bit of `status` is on."""
        return bool(self.words[0] & bit)


@dataclass(frozen=True)
class CutsSnapshot:
    """The second block of a result, as the PLC has read it. Index it by a register's name to get that value."""

    words: list[int]
    order: WordOrder = "high-first"

    def block(self, name: str) -> list[int]:
        """Return the words of the register with this name."""
        return self.words[CUTS[name].address - CUTS_BLOCK.address : CUTS[name].end - CUTS_BLOCK.address]

    def __getitem__(self, name: str) -> int:
        return join_words(self.block(name), self.order)

    @property
    def parts(self) -> list[dict[str, int]]:
        """The parts from the leading end, each by the names of PART_FIELDS."""
        words, firsts = self.block("parts"), range(0, min(self["part_count"], MAX_PARTS) * PART_WORDS, PART_WORDS)
        rows = ([*words[first : first + 3], join_words(words[first + 3 : first + 5], self.order)] for first in firsts)
        return [dict(zip(PART_FIELDS, row, strict=True)) for row in rows]

    def belongs_to(self, status: RegisterSnapshot) -> bool:
        """Whether every request that holds some of its parts was answered while that result was shown."""
        wanted = [status["boot_count"], status["result_number"]]
        has_the_rest = self["part_count"] <= FIRST_PARTS or self.block("cuts_check") == wanted
        return [self["cuts_boot_count"], self["cuts_result_number"]] == wanted and has_the_rest


NO_CUTS_READ = CutsSnapshot([0] * CUTS_BLOCK.words)


class PlcProgram:
    """The block's inputs, outputs and memory, under its own names. A new one is a PLC that has just started."""

    def __init__(self, max_delay: float) -> None:
        self.piece_at_camera, self.piece_id, self.gate, self.max_delay = False, 0, False, max_delay
        self.new_result = self.accept = self.restarted = self.alive = False
        self.with_cuts, self.cuts = False, NO_CUTS_READ  # inputs
        self.result_id = self.grade = self.value = 0
        self.parts: list[dict[str, int]] = []
        self.ids: deque[int] = deque()  # of the pieces whose triggers have not been acknowledged
        self.trigger = self.taken = self.result_ack = False
        self._was_at_camera, self._own = True, False
        self.beat = self._boot = self._earlier = self._heartbeat = 0
        self._silent_since: float | None = None
        self._came_at: float | None = None

    def scan(self, status: RegisterSnapshot, commands: list[int], now: float) -> None:
        """Run the block once, at this time in seconds. It changes the words of `commands`."""
        self.beat = commands[COMMANDS["plc_heartbeat"].address] = (self.beat + 1) % 30_000
        if status["heartbeat"] != self._heartbeat:
            self._silent_since = None
        elif self._silent_since is None:
            self._silent_since = now
        self._heartbeat = status["heartbeat"]
        self.alive = self._silent_since is None or now - self._silent_since < 1

        if self.piece_at_camera and not self._was_at_camera:
            if len(self.ids) == MAX_WAITING:
                self.ids.pop()
            self.ids.append(self.piece_id)
            self._came_at = None
        self._was_at_camera = self.piece_at_camera
        self._came_at = now if self._came_at is None else self._came_at

        self.new_result = self.restarted = False
        if status["boot_count"]:
            if status["boot_count"] != self._boot:
                self.restarted = self._own = self._boot != 0
                self._boot, self._earlier = status["boot_count"], status["piece_count"]
            self._run_trigger(status, commands)
            self._take_result(status)

        is_late = self.trigger and not self.taken and (len(self.ids) > 1 or now - self._came_at >= self.max_delay)
        commands[0] &= ~_OWN_BITS
        commands[0] |= ControlBit.TRIGGER * self.trigger | ControlBit.LATE_TRIGGER * is_late
        commands[0] |= ControlBit.RESULT_ACK * self.result_ack

    def _run_trigger(self, status: RegisterSnapshot, commands: list[int]) -> None:
        trigger_ack = status.has(StatusBit.TRIGGER_ACK)
        if self.trigger and trigger_ack and not self.taken:
            self.taken = True
            self.ids.popleft()
        if self.taken:
            self.trigger = self.taken = self.gate and self.piece_at_camera and not self.ids
        elif self.ids and not self.trigger and not trigger_ack:
            self.trigger, register = True, COMMANDS["piece_id"]
            commands[register.address : register.end] = split_words(self.ids[0], status.order)

    def _take_result(self, status: RegisterSnapshot) -> None:
        result_valid = status.has(StatusBit.RESULT_VALID)
        is_whole = not self.with_cuts or self.cuts.belongs_to(status)
        if result_valid and is_whole and not self.result_ack:
            self._own = self._own or (status["result_number"] - self._earlier - 1) % 65_536 < 32_768
            self.new_result = self._own
            self.result_id, self.grade = status["result_piece_id"], status["grade"]
            self.accept = self._own and bool(status["result_flags"] & ResultFlag.ACCEPT)
            is_cut = self.with_cuts and self._own and status["result_flags"] & ResultFlag.INSPECTED
            self.value, self.parts = (self.cuts["cuts_value"], self.cuts.parts) if is_cut else (0, [])
        self.result_ack = result_valid and (is_whole or self.result_ack)
