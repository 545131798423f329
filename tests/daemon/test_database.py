"""Migrations, on a small database of the test's own. tests/stored runs them on the databases of a release."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from oksa_daemon.database import DatabaseFormat, ReadOnlyDatabase, insert_row
from oksa_fastpath import OksaError
from tests.waiting import eventually


def number_the_grades(database):
    database.execute("ALTER TABLE boards ADD COLUMN grade_number INTEGER")
    for row in database.execute("SELECT id, grade FROM boards").fetchall():
        database.execute("UPDATE boards SET grade_number = ? WHERE id = ?", ("ABC".index(row["grade"]) + 1, row["id"]))


TO_MILLIMETRES = """
ALTER TABLE boards RENAME COLUMN length_m TO length_mm;
UPDATE boards SET length_mm = 1000 * length_mm;
ALTER TABLE boards ADD COLUMN note TEXT DEFAULT 'measured; converted'
"""
FIRST = DatabaseFormat("boards.sqlite", "CREATE TABLE boards (id INTEGER PRIMARY KEY, grade TEXT, length_m REAL)")
SECOND = replace(FIRST, migrations=(TO_MILLIMETRES,))
THIRD = replace(FIRST, migrations=(TO_MILLIMETRES, number_the_grades))
MIGRATED = {"id": 1, "grade": "B", "length_mm": 4800, "note": "measured; converted", "grade_number": 2}


def add_board(folder, grade="B"):
    with FIRST.durable_transaction(folder) as database:
        insert_row(database, "boards", {"grade": grade, "length_m": 4.8})


def boards(opened):
    with opened as database:
        return [dict(row) for row in database.execute("SELECT * FROM boards")]


@pytest.mark.parametrize("releases", [[THIRD], [SECOND, THIRD], [THIRD, THIRD]])
def test_each_migration_runs_once_whichever_releases_were_skipped(tmp_path, releases):
    add_board(tmp_path)
    assert [boards(release.durable_transaction(tmp_path)) for release in releases][-1] == [MIGRATED]


def test_a_new_database_has_the_tables_of_a_migrated_one(tmp_path):
    def tables(folder):
        with THIRD.durable_transaction(folder) as database:
            return [row["sql"] for row in database.execute("SELECT sql FROM sqlite_master")]

    add_board(tmp_path)
    (tmp_path / "new").mkdir()
    assert tables(tmp_path / "new") == tables(tmp_path) != []


def test_processes_that_start_together_migrate_once(tmp_path):
    add_board(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: boards(THIRD.durable_transaction(tmp_path)), range(4))) == [[MIGRATED]] * 4


@pytest.mark.parametrize("last_step", [number_the_grades, "UPDATE boards SET note = 'unfinished"])
def test_a_migration_that_fails_leaves_the_file_as_it_was(tmp_path, last_step):
    add_board(tmp_path, grade="Z")
    before = FIRST.path(tmp_path).read_bytes()
    with pytest.raises((ValueError, sqlite3.Error)):
        replace(FIRST, migrations=(TO_MILLIMETRES, last_step)).connect(tmp_path)
    assert FIRST.path(tmp_path).read_bytes() == before


def test_an_earlier_release_refuses_a_migrated_database(tmp_path):
    SECOND.connect(tmp_path).close()
    for opened in FIRST.durable_transaction(tmp_path), ReadOnlyDatabase(FIRST, tmp_path).connection():
        with pytest.raises(OksaError, match="format 2 is not known here; upgrade Oksa"):
            boards(opened)


def test_a_reader_sees_the_latest_format_while_the_earlier_release_goes_on_writing(tmp_path):
    with closing(FIRST.connect(tmp_path)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        add_board(tmp_path)
        reader = ReadOnlyDatabase(THIRD, tmp_path)
        assert boards(reader.connection()) == [MIGRATED]
        add_board(tmp_path)  # which the earlier release could not do if the reader had migrated the file
        eventually(lambda: len(boards(reader.connection())) == 2)
    with THIRD.durable_transaction(tmp_path) as database:
        database.execute("DELETE FROM boards WHERE id = 2")
    assert boards(reader.connection()) == [MIGRATED]
