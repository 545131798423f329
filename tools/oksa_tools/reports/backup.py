"""A station as one zip file: its station file, the files which that names, and its state folder."""

import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from oksa_daemon.config.loading import parse_station, read_station_text
from oksa_daemon.config.station import Station
from oksa_daemon.database import open_read_only
from oksa_daemon.records import schema
from oksa_daemon.store.history import HISTORY_DATABASE
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat, Stored
from oksa_tools.reports.files import drafting


class Manifest(Stored, frozen=True, kw_only=True):
    """The first file of a backup: when it was made, in Unix seconds, and the station file."""

    time: float
    station_file: str  # its absolute path on the old machine
    station_text: str


MANIFEST_FILE = FileFormat("backup", Manifest, max_bytes=1 << 20)


def named_files(station: Station) -> list[Path]:
    """Return the recipes and calibrations, in the order that numbers them in the archive.

    Drivers and folders of images belong to the machine, and are left out.
    """
    calibrations = [camera.calibration for camera in station.cameras if camera.calibration]
    return list(dict.fromkeys([*station.recipes.values(), *calibrations]))


def back_up(station_file: Path, path: Path, records: bool = True, images: bool = False) -> None:
    """Write a backup of a station, which may be running. Only its owner can read it, as it holds the station's key."""
    text = read_station_text(station_file)
    station = parse_station(text, station_file)
    manifest = Manifest(time=time.time(), station_file=str(station_file.absolute()), station_text=text)
    if path.exists() and not _is_backup(path):
        raise OksaError(f"{path}: exists, and is not a backup; choose another name")
    with (
        drafting(path, mode=0o600) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        if path.resolve().is_relative_to(station.state.resolve()):
            raise OksaError(f"{path}: lies in the state folder that it would save; choose another disk")
        archive.writestr("manifest", MANIFEST_FILE.encode(manifest))
        for number, file in enumerate(named_files(station)):
            archive.write(file, f"files/{number}")
        # The databases go first, so that every revision and image they name is there when its turn comes.
        for file in _databases(station.state, records):
            _write_snapshot(archive, file, path.parent)
        for file in _plain_files(station.state, images and records):
            with suppress(FileNotFoundError):  # it made room for a newer one
                packing = zipfile.ZIP_STORED if file.suffix == ".png" else None
                archive.write(file, f"state/{file.relative_to(station.state)}", packing)


def _is_backup(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "manifest" in archive.namelist()
    return False


def _databases(state: Path, records: bool) -> list[Path]:
    files = [file for file in state.iterdir() if file.suffix == ".sqlite"] if state.exists() else []
    if HISTORY_DATABASE.path(state) not in files:
        raise OksaError(f"{state}: the station has never run, so its station file and recipe are all there is to copy")
    return [file for file in files if records or file != schema.database_path(state)]


def _write_snapshot(archive: zipfile.ZipFile, file: Path, scratch: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".", dir=scratch) as folder:
        copy = Path(folder) / file.name
        try:
            with (
                closing(open_read_only(file)) as source,
                closing(sqlite3.connect(copy)) as target,
            ):
                source.backup(target)
        except sqlite3.Error as error:
            raise OksaError(f"{file}: cannot be copied: {error}") from error
        archive.write(copy, f"state/{file.name}")


def _plain_files(folder: Path, images: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or ".sqlite" in path.name or path.name == "lost+found":
            continue
        if not path.is_dir():
            yield path
        elif images or path != schema.image_folder(folder):
            yield from _plain_files(path, images)
