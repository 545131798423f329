"""The stations that this user has paired with."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oksa_daemon.store.keys import Keyring, fingerprint
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat
from oksa_tools.remote.connection import Address

ADDRESS_FILE = FileFormat("station key", Address, max_bytes=1 << 20)
_ANY_HOST = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def home() -> Path:
    """Return the folder of this user's keys and notes."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "oksa"
    return Path(os.environ.get("OKSA_HOME") or default)


def private_folder(name: str) -> Path:
    """Return a folder in `home` that only this user can enter, after making it if need be."""
    folder = home() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OksaError(f"{folder}: cannot make the folder: {error.strerror}; set OKSA_HOME to another") from error
    return folder


def remember(address: Address) -> None:
    """Store a paired station's address and key, for this user alone."""
    path = _path(address)
    ADDRESS_FILE.save(address, path)
    path.chmod(0o600)


def forget(address: Address) -> None:
    """Delete this user's key for a station."""
    _path(address).unlink()


def paired() -> list[Address]:
    """Return the stations that this user has keys for, by name."""
    return sorted(map(ADDRESS_FILE.load, (home() / "stations").glob("*.key")), key=str)


def is_station_file(station: str | Path | None) -> bool:
    """Whether a `--station` value names a station file, and not a paired station."""
    return str(station).lower().endswith(".toml")


def find(station: str | Path | None = None) -> Address:
    """Look a station up by its name, host, host:port or station file. None is the only paired station."""
    if station is not None and is_station_file(station):
        return local(Path(station))
    known, wanted = paired(), str(station).casefold()
    found = [
        address
        for address in known
        if station is None or wanted in map(str.casefold, (address.name, address.host, address.place))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise OksaError(f"choose a station with --station: {', '.join(map(str, found))}")
    raise OksaError(
        f"there is no key for {'any station' if station is None else repr(station)}"
        + (f", only for {', '.join(map(str, known))}" if known else "")
        + "; run `oksa keys invite` on the station to pair with it, or give its station file if it runs on this machine"
    )


def local(station_file: Path) -> Address:
    """Return the address of a station on this machine. Whoever can read its own key needs no other."""
    from oksa_daemon.config.loading import load_station

    station = load_station(station_file)
    try:
        keys = Keyring(station.state).own()
    except OksaError as error:
        raise OksaError(f"{error}; start the station first, and run this as its user") from error
    host = _ANY_HOST.get(station.control.host, station.control.host)
    return Address(station.name, host, station.control.port, keys.public, keys.secret)


def public_host(listening: str) -> str:
    """Return the host by which other machines know a station that listens on this address."""
    return socket.gethostname() if listening in _ANY_HOST else listening


@contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """If run as root, act as the folder's owner within the block, so that new files belong to the station's user."""
    try:
        owner = folder.stat() if os.geteuid() == 0 and folder.exists() else None
        group = os.getegid()
        try:
            if owner:
                os.setegid(owner.st_gid)
                os.seteuid(owner.st_uid)
            yield
        finally:
            if owner:
                os.seteuid(0)
                os.setegid(group)
    except OSError as error:
        raise OksaError(
            f"{error.filename or folder}: {error.strerror}; run this as the station's user, or as root"
        ) from error


def _path(address: Address) -> Path:
    return private_folder("stations") / f"{fingerprint(address.station_key)}.key"
