"""Gets the state folder ready for a start, and raises the alarms for what it has lost."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oksa_daemon.config.checking import check_faces
from oksa_daemon.config.station import Station
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.notices import Notices
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from oksa_daemon.store.boots import SKIPPED_BOOTS, BootCounter
from oksa_daemon.store.history import History
from oksa_daemon.store.keys import Keyring
from oksa_daemon.store.order import load_order, save_order
from oksa_daemon.store.revisions import RevisionStore
from oksa_daemon.store.startup import start_store
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError


def witness_path(station_file: Path) -> Path:
    """Return the place of the boot count's second copy: systemd's cache folder, or else beside the station file."""
    return Path(os.environ.get("CACHE_DIRECTORY") or station_file.parent) / f".{station_file.name}.boots"


def prepare_state(station: Station, boots: BootCounter, recipes: Mapping[int, Recipe]) -> None:
    """Mend the state folder and take in the recipe files. Raises OksaError if it is not known what should run."""
    state, store = station.state, RevisionStore(station.state)
    notices, history = Notices(state), store.history
    is_new = not history.path.exists() and not store.folder.exists()
    try:
        report = start_store(state, recipes)
        if is_new and boots.count:
            report.losses.append(f"{state} was deleted or moved: pushes, learning, keys and records begin anew")
        if boots.was_empty:
            _recover_boot_count(boots, history, Records(state))
    except (sqlite3.Error, OSError) as error:
        place = getattr(error, "filename", None) or history.path
        remedy = "check the disk and its free space, or restore a backup"
        raise OksaError(f"{place}: {getattr(error, 'strerror', error)}; {remedy}") from error
    with suppress(OksaError, OSError):  # here, or control and the stream might each make one; they say what is wrong
        Keyring(state).create()
    for loss in report.losses + _mend_order(state):
        notices.post(Alarm.STATE_LOST, loss)
    for surprise in report.surprises:
        notices.post(Alarm.RECIPE_FILE, surprise)
    for number in recipes:  # What was pushed stays in force, though a camera may have gone since.
        if (last := history.last(number=number)) and (pushed := store.get(last.revision)):
            file = station.recipes[number]
            source = f"revision {last.revision}, whose rules were pushed and hold until those of {file} change"
            check_faces(pushed, station.sides, source)


def _mend_order(state: Path) -> list[str]:
    try:
        load_order(state)
    except OksaError:
        with suppress(OksaError):
            save_order(state, None)
        return ["the file of the order in force was damaged, so pieces belong to no order until one is set"]
    return []


def _recover_boot_count(boots: BootCounter, history: History, records: Records) -> None:
    """Without a second copy, go well past the last boot on record, as later ones may have left no trace."""
    used = history.last_boot()
    with suppress(OksaError):
        used = max([used, *(row.boot for row in records.rows(Query(count=1)))])
    if used > boots.count:
        boots.advance(used + SKIPPED_BOOTS - boots.count)
