"""Makes a spare box the station of a backup. Nothing is deleted, and a damaged archive changes nothing."""

import json
import os
import re
import shutil
import sqlite3
import tempfile
import time
import tomllib
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from oksa_daemon.config.loading import parse_station
from oksa_daemon.records.schema import RECORDS_DATABASE
from oksa_daemon.store.boots import SKIPPED_BOOTS, BootCounter
from oksa_daemon.store.feedback import FEEDBACK_DATABASE
from oksa_daemon.store.history import HISTORY_DATABASE
from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import write_durably
from oksa_tools.remote.stations import as_owner_of
from oksa_tools.reports.backup import MANIFEST_FILE, named_files

_TOML_STRING = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'""")


def restore(backup: Path, folder: Path, state: Path | None = None, replace: bool = False) -> tuple[Path, Path]:
    """Unpack a backup into `folder`, and return the new station file and state folder.

    With `replace`, files that are in the way are renamed. Without it, they stop the restore.
    """
    try:
        with zipfile.ZipFile(backup) as archive:
            # A directory entry that was zeroed reads as an empty file, whose checksum of 0 is right.
            if any(member.file_size and not member.compress_size for member in archive.infolist()):
                raise zipfile.BadZipFile
            return _restore(archive, folder.absolute(), state and state.absolute(), replace)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError) as error:
        raise OksaError(f"{backup}: not an Oksa backup, or damaged; copy it again") from error
    except OSError as error:
        raise OksaError(f"{error.filename or backup}: {error.strerror}") from error


def _restore(archive: zipfile.ZipFile, folder: Path, state: Path | None, replace: bool) -> tuple[Path, Path]:
    manifest = MANIFEST_FILE.decode(_read(archive, "manifest"), archive.filename)
    old_file = Path(manifest.station_file)
    old = parse_station(manifest.station_text, old_file)
    # Files from elsewhere on the old box come into the folder too: an archive chooses no other place to write.
    old_folder = old_file.parent
    moves = {
        path: Path(f"{number}-{path.name}") if _is_outside(path, old_folder) else path.relative_to(old_folder)
        for number, path in enumerate(named_files(old), 1)
    }
    if state or not _is_outside(old.state, old_folder):
        moves[old.state] = state or old.state.relative_to(old_folder)
    text, station_file = _with_paths_moved(manifest.station_text, old_folder, moves), folder / old_file.name
    if state and "state" not in tomllib.loads(text):
        text = f"state = {json.dumps(str(state), ensure_ascii=False)}\n{text}"
    station = parse_station(text, station_file)
    files_moved = named_files(station) == [folder / moves[path] for path in named_files(old)]
    if not files_moved or state not in (None, station.state):
        raise OksaError("the station file's paths cannot be rewritten; write each in plain quotes, and back up again")
    files = {path: _read(archive, f"files/{number}") for number, path in enumerate(named_files(station))}
    files[station_file] = text.encode()
    in_the_way = [path for path, data in files.items() if path.exists() and path.read_bytes() != data]
    if not replace and (taken := [*in_the_way, *_contents(station.state)]):
        raise OksaError(
            f"{taken[0]}: exists already; choose another folder and --state, or set it aside with --replace"
        )
    revoked = [key for known in (old.state, station.state) for key in _revoked_in(known)]
    aside = time.strftime("before-restore-%Y%m%d-%H%M%S")
    folder.mkdir(parents=True, exist_ok=True)
    with as_owner_of(station.state):
        _restore_state(archive, station.state, f".{aside}", revoked)
    for path, data in files.items():
        if path in in_the_way:
            path.rename(path.with_name(f"{path.name}.{aside}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, data)
    return station_file, station.state


def _restore_state(archive: zipfile.ZipFile, state: Path, aside: str, revoked: list[bytes]) -> None:
    members = [member for member in archive.infolist() if member.filename.startswith("state/")]
    state.mkdir(parents=True, exist_ok=True)
    if (size := sum(member.file_size for member in members)) > shutil.disk_usage(state).free:
        raise OksaError(f"{state}: the backup needs {size / 1e9:.1f} GB here; free some space")
    with tempfile.TemporaryDirectory(prefix=".", dir=state) as scratch:
        archive.extractall(scratch, members)
        unpacked = Path(scratch) / "state"
        _migrate_databases(unpacked, archive.filename)
        keyring = Keyring(unpacked)
        keyring.folder.mkdir(exist_ok=True)
        keyring.folder.chmod(0o700)
        keyring.shut_out(revoked)
        with closing(BootCounter(unpacked)) as boots:
            backed_up_boot = boots.count
            boots.advance(SKIPPED_BOOTS)  # past those that the old box has used since, so that the PLC sees a change
        if _contents(state):
            with closing(BootCounter(state)) as boots:  # refuses while a station runs here
                if 0 <= boots.count - backed_up_boot < SKIPPED_BOOTS // 2:  # a spare box would be further on
                    keyring.shut_out(_removed_since(keyring, Keyring(state)))
                (state / aside).mkdir()
                for path in _contents(state):
                    path.rename(state / aside / path.name)
        for path in unpacked.iterdir():
            path.rename(state / path.name)
    os.sync()


def _revoked_in(state: Path) -> list[bytes]:
    """Return the keys that a state folder on this box marks as revoked. One that cannot be read knows of none."""
    with suppress(OSError):
        return Keyring(state).revoked()
    return []


def _removed_since(backed_up: Keyring, present: Keyring) -> list[bytes]:
    """Return the backup's keys that its own box no longer has. Oksa 0.1 revoked keys without leaving a mark."""
    with suppress(OksaError):
        if backed_up.own() == present.own():
            return list(backed_up.grants().keys() - present.grants().keys())
    return []


def _migrate_databases(state: Path, backup: str | None) -> None:
    """Migrate the unpacked databases, so that one of a later release is refused before anything is replaced."""
    for database_format in HISTORY_DATABASE, FEEDBACK_DATABASE, RECORDS_DATABASE:
        path, source = database_format.path(state), f"{backup}: {database_format.file_name}"
        if path.exists():
            try:
                with closing(sqlite3.connect(path)) as database:
                    database_format.migrate(database, source)
            except sqlite3.Error as error:
                raise OksaError(f"{source}: {error}") from error


def _with_paths_moved(text: str, folder: Path, moves: dict[Path, Path]) -> str:
    """Rewrite the moved paths in a station file's text, keeping its comments and layout."""

    def moved(match: re.Match[str]) -> str:
        with suppress(ValueError):  # a comment
            written = tomllib.loads(f"path = {match[0]}")["path"]
            if (new := moves.get(folder / written, Path(written))) != Path(written):
                return json.dumps(str(new), ensure_ascii=False)
        return match[0]

    return _TOML_STRING.sub(moved, text)


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > RECIPE_FILE.max_bytes:
        raise zipfile.BadZipFile
    return archive.read(name)


def _is_outside(path: Path, folder: Path) -> bool:
    return ".." in path.relative_to(folder).parts if path.is_relative_to(folder) else True


def _contents(state: Path) -> list[Path]:
    paths = sorted(state.iterdir()) if state.exists() else []
    return [path for path in paths if not path.name.startswith(".") and path.name != "lost+found"]
