"""The records' tables and files. The details have a table of their own, so that a report reads only short rows."""

from pathlib import Path

from oksa_daemon.database import DatabaseFormat

_SCHEMA = """
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, boot INTEGER NOT NULL, piece INTEGER NOT NULL,
    plc_id INTEGER NOT NULL, revision TEXT NOT NULL, grade TEXT NOT NULL, grade_number INTEGER NOT NULL,
    accept INTEGER NOT NULL, outcome TEXT NOT NULL, rule TEXT, reason TEXT NOT NULL, defects TEXT NOT NULL,
    latency_ms REAL
);
CREATE INDEX pieces_by_time ON pieces (time);
CREATE INDEX pieces_by_number ON pieces (boot, piece);
CREATE TABLE details (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE images (
    id INTEGER NOT NULL, face INTEGER NOT NULL, faces INTEGER NOT NULL, kind TEXT NOT NULL, bytes INTEGER NOT NULL,
    PRIMARY KEY (id, face)
) WITHOUT ROWID;
CREATE INDEX images_by_kind ON images (kind, id);
CREATE TABLE alarms (time REAL NOT NULL, name TEXT NOT NULL, raised INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX alarms_by_time ON alarms (time);
"""
_ADD_ORDERS_AND_SIZES = """
ALTER TABLE pieces ADD COLUMN order_name TEXT COLLATE NOCASE;
ALTER TABLE pieces ADD COLUMN recipe_number INTEGER;
ALTER TABLE pieces ADD COLUMN recipe_name TEXT COLLATE NOCASE;
ALTER TABLE pieces ADD COLUMN length_mm REAL;
ALTER TABLE pieces ADD COLUMN width_mm REAL;
ALTER TABLE pieces ADD COLUMN thickness_mm REAL;
ALTER TABLE pieces ADD COLUMN volume_m3 REAL;
ALTER TABLE pieces ADD COLUMN value REAL;
ALTER TABLE pieces ADD COLUMN running_m REAL;
CREATE INDEX pieces_by_order ON pieces (order_name) WHERE order_name IS NOT NULL;
CREATE TABLE defects (
    id INTEGER NOT NULL, number INTEGER NOT NULL, face INTEGER NOT NULL, side TEXT, class TEXT NOT NULL,
    start_mm REAL, length_mm REAL, left_mm REAL, width_mm REAL, area_mm2 REAL, confidence REAL,
    deciding INTEGER NOT NULL, running_m REAL, PRIMARY KEY (id, number)
) WITHOUT ROWID;
CREATE TABLE parts (
    id INTEGER NOT NULL, number INTEGER NOT NULL, start_mm REAL NOT NULL, end_mm REAL NOT NULL, grade TEXT NOT NULL,
    value REAL NOT NULL, PRIMARY KEY (id, number)
) WITHOUT ROWID;
"""
# The file may hold millions of rows, so prefer migrations that rewrite none, such as ADD COLUMN with a default.
RECORDS_DATABASE = DatabaseFormat("records.sqlite", _SCHEMA, (_ADD_ORDERS_AND_SIZES,))


def database_path(state_dir: Path) -> Path:
    """Return the records' database in a state folder."""
    return RECORDS_DATABASE.path(state_dir)


def image_folder(state_dir: Path) -> Path:
    """Return the folder of stored images in a state folder."""
    return state_dir / "images"


def image_path(state_dir: Path, record: int, face: int) -> Path:
    """Return the PNG file of a record's face, counted from 0."""
    return image_folder(state_dir) / f"{record}-{face}.png"
