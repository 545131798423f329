"""Each release's databases, opened as by a later release that has changed their tables."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query, Scope
from oksa_daemon.records.schema import RECORDS_DATABASE
from oksa_daemon.records.store import RecordStore
from oksa_daemon.store.feedback import FEEDBACK_DATABASE, FeedbackStore
from oksa_daemon.store.history import HISTORY_DATABASE, History
from oksa_fastpath import OksaError
from oksa_tools.reports.backup import back_up
from oksa_tools.reports.restore import restore

LATER = [
    (HISTORY_DATABASE, "ALTER TABLE changes ADD COLUMN approved_by TEXT; UPDATE changes SET who = who || '!'"),
    (FEEDBACK_DATABASE, "ALTER TABLE verdicts ADD COLUMN shift TEXT; UPDATE verdicts SET operator = operator || '!'"),
    (RECORDS_DATABASE, "ALTER TABLE pieces ADD COLUMN batch TEXT; UPDATE pieces SET grade = grade || '!'"),
]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def backup(request):
    return request.param / "station.zip"


@pytest.fixture
def state(backup, tmp_path):
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(tmp_path / "unpacked")
    return tmp_path / "unpacked/state"


def upgrade(monkeypatch):
    for database_format, script in LATER:
        monkeypatch.setitem(vars(database_format), "migrations", (*database_format.migrations, script))


def contents(state):
    return History(state).latest(999), FeedbackStore(state).latest(999), Records(state).rows(Query(count=999))


def as_migrated(changes, verdicts, rows):
    assert changes and verdicts and rows
    return (
        [replace(change, who=f"{change.who}!") for change in changes],
        [replace(verdict, operator=f"{verdict.operator}!") for verdict in verdicts],
        [replace(row, grade=f"{row.grade}!") for row in rows],
    )


def stored_version(database_format, state):
    with closing(sqlite3.connect(database_format.path(state))) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_a_station_keeps_every_row_and_goes_on_writing(state, monkeypatch):
    changes, verdicts, rows = as_migrated(*contents(state))
    upgrade(monkeypatch)
    with closing(RecordStore(state, RecordsSettings())) as store:
        assert contents(state) == (changes, verdicts, rows)
        store.add(Records(state).pieces(Query(count=1)))
    History(state).append(replace(changes[0]))
    FeedbackStore(state).add(replace(verdicts[0], operator="newcomer"), 1, [])
    assert [len(table) - 1 for table in contents(state)] == [len(changes), len(verdicts), len(rows)]


def test_a_report_reads_earlier_records_and_leaves_them_as_they_are(state, monkeypatch):
    before, stored = Records(state).summary(Scope()), RECORDS_DATABASE.path(state).read_bytes()
    upgrade(monkeypatch)
    records = Records(state)
    for _ in range(2):
        assert records.summary(Scope()).grades == [(f"{grade}!", *rest) for grade, *rest in before.grades] != []
    assert RECORDS_DATABASE.path(state).read_bytes() == stored


def test_a_restore_migrates_a_backup_and_refuses_that_of_a_later_release(backup, state, tmp_path, monkeypatch):
    wanted = as_migrated(*contents(state))
    with monkeypatch.context() as later_release:
        upgrade(later_release)
        station_file, restored = restore(backup, tmp_path / "spare", tmp_path / "spare/state")
        assert all(stored_version(each, restored) == each.version for each, _ in LATER)
        assert contents(restored) == wanted
        back_up(station_file, tmp_path / "later.zip")
    with pytest.raises(OksaError, match=r"later.zip: history.sqlite: database format \d+ is not known here"):
        restore(tmp_path / "later.zip", tmp_path / "old", tmp_path / "old/state")
    assert not [path for path in (tmp_path / "old").rglob("*") if path.is_file()]
