"""Alarms about events, which stay until a person resets them. Each is a file, so it outlasts any restart."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from oksa_daemon.records.alarms import Alarm
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat, Stored, content_hash

EVENT_ALARMS = Alarm.STATE_LOST, Alarm.RECIPE_FILE, Alarm.SHADOW_MODE

log = logging.getLogger(__name__)


class Notice(Stored, frozen=True):
    """One event. `time` is in Unix seconds."""

    time: float
    text: str


NOTICE_FILE = FileFormat("notice", Notice, max_bytes=1 << 20)


class Notices:
    """The events in a state folder that nobody has reset. Any process may post one, and the recorder shows them."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "notices"

    def post(self, alarm: Alarm, text: str, subject: str | None = None) -> None:
        """Raise the alarm. A later notice on the same `subject`, which is the text unless given, replaces this one."""
        log.warning("%s", text)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            NOTICE_FILE.save(Notice(time.time(), text), self._path(alarm, subject or text))
        except (OSError, OksaError) as error:
            log.error("the alarm %s cannot be stored: %s", alarm.value, error)

    def withdraw(self, alarm: Alarm, subject: str) -> None:
        """Clear one notice, whose cause is gone."""
        self._path(alarm, subject).unlink(missing_ok=True)

    def reset(self) -> list[str]:
        """Clear every notice, and return the names of the alarms that this ends."""
        ended = [alarm.value for alarm in EVENT_ALARMS if self._paths(alarm)]
        for alarm in EVENT_ALARMS:
            for path in self._paths(alarm):
                path.unlink(missing_ok=True)
        return ended

    def of(self, alarm: Alarm) -> list[Notice]:
        """Return an alarm's notices, the oldest first."""
        notices = []
        for path in self._paths(alarm):
            with suppress(OksaError):  # it was reset just now
                notices.append(NOTICE_FILE.load(path))
        return sorted(notices, key=lambda notice: notice.time)

    def _path(self, alarm: Alarm, subject: str) -> Path:
        return self._folder / f"{alarm.value}-{content_hash(subject)}"

    def _paths(self, alarm: Alarm) -> list[Path]:
        return list(self._folder.glob(f"{alarm.value}-*"))
