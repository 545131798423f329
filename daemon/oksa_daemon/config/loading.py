"""From a station file to checked settings."""

from pathlib import Path
from typing import Any

from oksa_daemon.config.station import Station
from oksa_fastpath.toml_files import parse_toml, read_text

MAX_BYTES = 32 << 10  # it goes through a pipe to each new process, and the supervisor must not block on that


def load_station(path: Path) -> Station:
    """Read and check a station file. An OksaError names the key that is wrong."""
    return parse_station(read_station_text(path), path)


def read_station_text(path: Path) -> str:
    """Return a station file's text. Raises OksaError if it cannot be read, or is over MAX_BYTES."""
    return read_text(path, "station file", MAX_BYTES)


def parse_station(text: str, path: Path) -> Station:
    """Check the text of the station file at `path`. The paths in it are relative to that file."""

    def to_path(_: type, value: Any) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise TypeError("Expected a path")
        return path.absolute().parent / value

    return parse_toml(text, path, Station, {"state": "state"}, to_path)
