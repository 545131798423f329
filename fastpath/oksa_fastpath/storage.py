"""Versioned, checksummed msgpack files that hold plain data and arrays, and nothing executable.

A format can change in two ways. A `Stored` struct may gain a field whose default is the earlier behaviour; that needs
no new version and changes no hash. Any other change takes a new version, and a migration from the one before.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from oksa_fastpath.errors import OksaError

T = TypeVar("T")
Other = TypeVar("Other")

_ARRAY_TYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<f4", "<f8"}

# Takes the body of a file as plain dicts and lists, and returns the body that the next version would have stored.
# None says that the next version reads the body as it is.
Migration = Callable[[Any], Any] | None


class Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base class of everything in a stored file.

    A field that has its default is left out of the file, so adding one changes no earlier file's content hash. A
    default is therefore part of the format and never changes. A field that this release does not know is refused.

    A struct has at most 15 fields, as msgspec would pack it with another header from the 16th on. Nest the rest.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        # msgspec tells a default by identity, so a copy made field by field would store it and change its hash.
        return unpack, (pack(self), type(self))


class StoredState(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The same as `Stored`, for state that is changed in place."""


def always_stored(default: Any, name: str | None = None) -> Any:
    """A default that is written out all the same, as format 1 did and as its content hashes require."""
    return msgspec.field(default_factory=lambda: default, name=name)


def stored_fields(value: Stored) -> dict[str, Any]:
    """The fields that `pack` writes, by the names that they are stored under."""
    return {
        field.encode_name: getattr(value, field.name)
        for field in _fields_of(type(value))
        if getattr(value, field.name) is not field.default
    }


_fields_of = cache(msgspec.structs.fields)


def _pack_array(value: Any) -> Any:
    import numpy as np  # only here, as `oksa push` has no time to load it

    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.str in _ARRAY_TYPES:
        return value.dtype.str, value.shape, value.tobytes()
    raise NotImplementedError(f"cannot store {value!r}")


def _unpack_array(_: type, packed: Any) -> Any:
    import numpy as np

    code, shape, data = msgspec.convert(packed, tuple[str, list[int], bytes])
    if code not in _ARRAY_TYPES:
        raise ValueError(f"arrays of type {code!r} are not allowed")
    return np.frombuffer(data, code).reshape(shape).copy()


def pack(value: Any) -> bytes:
    """Return msgpack, with `np.ndarray` fields allowed."""
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(data: bytes | memoryview, kind: type[T]) -> T:
    """The inverse of `pack`. Raises `msgspec.MsgspecError` unless the data is a valid `kind`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_unpack_array)


def content_hash(value: Any) -> str:
    """Return the first 16 hex digits of the SHA-256 of the packed value."""
    return hashlib.sha256(pack(value)).hexdigest()[:16]


def write_durably(path: Path, data: bytes) -> None:
    """After a crash or a power cut, `path` holds either its old content or all of `data`."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@dataclass(frozen=True)
class FileFormat(Generic[T]):
    """A kind of file: a line `oksa NAME VERSION`, the SHA-256 of the body, and the body in msgpack.

    Files are written in the latest version, and read in any. `migrations[0]` leads from version 1 to 2, and so on.
    """

    name: str
    kind: type[T]
    max_bytes: int
    migrations: tuple[Migration, ...] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def read_as(self, kind: type[Other]) -> "FileFormat[Other]":
        """The same files, unpacked into another type."""
        return FileFormat(self.name, kind, self.max_bytes, self.migrations)

    def encode(self, value: T) -> bytes:
        """Return a whole file of the latest version."""
        body = pack(value)
        return f"oksa {self.name} {self.version}\n".encode() + hashlib.sha256(body).digest() + body

    def decode(self, data: bytes, source: str | None = None) -> T:
        """Read a whole file of any known version, or raise an OksaError that begins with `source`."""
        source = source or self.name
        self._check_size(len(data), source)
        line = data[:64].partition(b"\n")[0]
        title, _, version = line.rpartition(b" ")
        if title != f"oksa {self.name}".encode() or not version.isdigit():
            raise OksaError(f"{source}: not an Oksa {self.name} file")
        if not 1 <= int(version) <= self.version:
            raise OksaError(f"{source}: {self.name} format {int(version)} is not known here; upgrade Oksa")
        rest = memoryview(data)[len(line) + 1 :]
        if hashlib.sha256(rest[32:]).digest() != rest[:32]:
            raise OksaError(f"{source}: the file is truncated or damaged; copy it again")
        try:
            return unpack(self._migrated(rest[32:], int(version)), self.kind)
        except (msgspec.MsgspecError, ValueError, LookupError, TypeError, RecursionError, OksaError) as error:
            if unknown := re.match("Object contains unknown field (`.*?`)", str(error)):
                raise OksaError(
                    f"{source}: the {self.name} has a field {unknown[1]} that is not known here; upgrade Oksa"
                ) from error
            raise OksaError(f"{source}: not a valid {self.name} file: {error}") from error

    def load(self, path: str | Path) -> T:
        """Read and decode a file."""
        path = Path(path)
        try:
            self._check_size(path.stat().st_size, str(path))
            return self.decode(path.read_bytes(), str(path))
        except OSError as error:
            raise OksaError(f"{path}: cannot read the {self.name}: {error.strerror}") from error

    def save(self, value: T, path: str | Path) -> None:
        """Encode a value and write it durably."""
        data = self.encode(value)
        self._check_size(len(data), str(path))
        try:
            write_durably(Path(path), data)
        except OSError as error:
            raise OksaError(f"{path}: cannot write the {self.name}: {error.strerror}") from error

    def _migrated(self, body: memoryview, version: int) -> bytes | memoryview:
        steps = [step for step in self.migrations[version - 1 :] if step is not None]
        if not steps:
            return body
        plain = msgspec.msgpack.decode(body)
        for step in steps:
            plain = step(plain)
        return pack(plain)

    def _check_size(self, size: int, source: str) -> None:
        if size > self.max_bytes:
            raise OksaError(f"{source}: larger than the limit of {self.max_bytes >> 20} MB for a {self.name} file")
