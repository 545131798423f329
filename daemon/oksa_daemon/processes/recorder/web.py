"""Follows an endless web: the running metre of each length, and the marks that repeat. It does no I/O."""

from oksa_daemon.config.web import WebSettings
from oksa_daemon.records.alarms import Alarm, AlarmState
from oksa_daemon.records.defects import defect_rows
from oksa_daemon.records.record import Record
from oksa_daemon.records.repeats import RepeatFinder

_NAMED_MARKS = 3


class WebMonitor:
    """Counts metres from the start of each order. `rows` are those of one length, and `last` is the latest record."""

    def __init__(self, settings: WebSettings, rows: int, last: Record | None) -> None:
        self._rows, self._last = rows, last
        self._finder = RepeatFinder(settings)
        self._offset_m = 0.0  # the length of the earlier coils, as a roller's marks go on into the next

    def place(self, record: Record, order_began: int) -> None:
        """Set the record's stretch, and look at its defects. Lengths without a record count all the same.

        `order_began` is the number of the order's first piece, or 0 if the order is from before this boot.
        """
        if (pixel_size := record.pixel_sizes[0]) is None:
            return
        last, pitch_m = self._last, self._rows * pixel_size.along / 1000
        end_m = last.stretch_m[1] if last and last.stretch_m else 0.0
        last_piece = last.piece if last and last.boot == record.boot else 0
        if last and last.order == record.order and last_piece >= order_began:
            start_m = end_m + (record.piece - last_piece - 1) * pitch_m
        else:
            start_m = (record.piece - max(order_began, 1)) * pitch_m
            self._offset_m += end_m + (record.piece - last_piece - 1) * pitch_m - start_m
        record.stretch_m, self._last = (round(start_m, 6), round(start_m + pitch_m, 6)), record
        self._finder.observe(defect_rows(record), record.stretch_m[1], self._offset_m)

    def update_alarm(self, alarms: AlarmState, now: float) -> None:
        """Raise or clear the alarm for repeating marks. `now` is in Unix seconds."""
        marks = self._finder.active
        more = [f"and {len(marks) - _NAMED_MARKS} more"] if len(marks) > _NAMED_MARKS else []
        text = "; ".join([mark.describe() for mark in marks[:_NAMED_MARKS]] + more)
        alarms.set(Alarm.REPEATING_MARK, bool(marks), now, text)
