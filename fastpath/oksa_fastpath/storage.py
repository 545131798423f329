"""Versioned, checksummed msgpack files that hold plain data and arrays, and nothing executable."""

import hashlib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from oksa_fastpath.errors import OksaError

T = TypeVar("T")

_ARRAY_TYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<f4", "<f8"}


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
    """msgpack, with `np.ndarray` fields allowed."""
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(data: bytes | memoryview, kind: type[T]) -> T:
    """The inverse of `pack`. Raises `msgspec.MsgspecError` unless the data is a valid `kind`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_unpack_array)


def content_hash(value: Any) -> str:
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
    """A line `oksa NAME VERSION`, the SHA-256 of the body, and the body in msgpack."""

    name: str
    version: int
    kind: type[T]
    max_bytes: int

    def encode(self, value: T) -> bytes:
        body = pack(value)
        return f"oksa {self.name} {self.version}\n".encode() + hashlib.sha256(body).digest() + body

    def decode(self, data: bytes, source: str | None = None) -> T:
        source = source or self.name
        self._check_size(len(data), source)
        line = data[:64].partition(b"\n")[0]
        title, _, version = line.rpartition(b" ")
        if title != f"oksa {self.name}".encode() or not version.isdigit():
            raise OksaError(f"{source}: not an Oksa {self.name} file")
        if int(version) != self.version:
            raise OksaError(f"{source}: {self.name} format {int(version)} is not known here; upgrade Oksa")
        rest = memoryview(data)[len(line) + 1 :]
        if hashlib.sha256(rest[32:]).digest() != rest[:32]:
            raise OksaError(f"{source}: the file is truncated or damaged; copy it again")
        try:
            return unpack(rest[32:], self.kind)
        except (msgspec.MsgspecError, ValueError, RecursionError, OksaError) as error:
            raise OksaError(f"{source}: not a valid {self.name} file: {error}") from error

    def load(self, path: str | Path) -> T:
        path = Path(path)
        try:
            self._check_size(path.stat().st_size, str(path))
            return self.decode(path.read_bytes(), str(path))
        except OSError as error:
            raise OksaError(f"{path}: cannot read the {self.name}: {error.strerror}") from error

    def save(self, value: T, path: str | Path) -> None:
        data = self.encode(value)
        self._check_size(len(data), str(path))
        try:
            write_durably(Path(path), data)
        except OSError as error:
            raise OksaError(f"{path}: cannot write the {self.name}: {error.strerror}") from error

    def _check_size(self, size: int, source: str) -> None:
        if size > self.max_bytes:
            raise OksaError(f"{source}: larger than the limit of {self.max_bytes >> 20} MB for a {self.name} file")
