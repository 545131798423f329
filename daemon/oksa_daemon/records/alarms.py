"""Alarms warn of what a person should look at. Unlike errors, they say nothing about any one piece."""

from collections.abc import Callable
from enum import StrEnum

from oksa_daemon.records.condition import ActiveAlarm

CLEAR_SHARE = 0.7  # an alarm clears when its measure falls below this share of its limit


class Alarm(StrEnum):
    """The alarms, by the names that the status, the metrics and the records use."""

    REJECT_BURST = "reject_burst"
    LIGHTING_DRIFT = "lighting_drift"
    MAP_MISFIT = "map_misfit"
    RECORDS_LOST = "records_lost"
    DISK_LOW = "disk_low"
    REPEATING_MARK = "repeating_mark"
    SHADOW_MODE = "shadow_mode"
    RECIPE_FILE = "recipe_file"
    STATE_LOST = "state_lost"


REMEDIES = {
    Alarm.REJECT_BURST: "Look at the latest pieces and at `oksa report`. If a push caused it, `oksa rollback`.",
    Alarm.LIGHTING_DRIFT: "Clean the lens and the lamp, or replace the lamp. Then run `oksa calibrate` and restart.",
    Alarm.MAP_MISFIT: "Check the recipe number and the focus. For new material, `oksa pull --images` and retrain.",
    Alarm.RECORDS_LOST: "Free some space or replace the disk. Move a damaged `records.sqlite` away. Sorting goes on.",
    Alarm.DISK_LOW: "Delete other files from the disk, or lower `records.database_gb`. Images are not being kept.",
    Alarm.REPEATING_MARK: "Look at that roller, at that distance from the edge. Clean it, or change it.",
    Alarm.SHADOW_MODE: "The rules alone sort. Give more verdicts and run `oksa decision sort`, or else `oksa reset`.",
    Alarm.RECIPE_FILE: "Check `oksa history` and the PLC's numbers. `oksa rollback` undoes it. Then `oksa reset`.",
    Alarm.STATE_LOST: "Check the disk and the running revision. Restore a backup, or go on with `oksa reset`.",
}


class AlarmState:
    """Keeps the active alarms, and calls `on_change(time, alarm, raised, text)` when one is raised or cleared."""

    def __init__(self, on_change: Callable[[float, Alarm, bool, str], None]) -> None:
        self._on_change = on_change
        self._active: dict[Alarm, ActiveAlarm] = {}

    @property
    def active(self) -> list[ActiveAlarm]:
        """The active alarms, the oldest first."""
        return list(self._active.values())

    def compare(self, alarm: Alarm, value: float, limit: float, now: float, text: str) -> None:
        """Raise the alarm when `value` is at `limit` or above, and clear it below CLEAR_SHARE of that."""
        threshold = limit * CLEAR_SHARE if alarm in self._active else limit
        self.set(alarm, value >= threshold, now, text)

    def set(self, alarm: Alarm, on: bool, now: float, text: str) -> None:
        """Raise or clear the alarm. `now` is in Unix seconds."""
        before = self._active.get(alarm)
        if on:
            self._active[alarm] = ActiveAlarm(alarm.value, before.since if before else now, text)
        elif before:
            del self._active[alarm]
        if on != bool(before):
            self._on_change(now, alarm, on, text)
