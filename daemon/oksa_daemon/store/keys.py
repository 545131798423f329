"""The station's own key, and the keys that it lets in. Each has a file, which is read afresh for each request."""

import base64
import logging
import os
import re
import struct
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import zmq
from msgspec import Struct, structs
from zmq.utils import z85

from oksa_daemon.store.history import FEEDBACK
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat, Stored, always_stored

INVITATION_SECONDS = 24 * 3600
LOCAL = "local"  # whoever can read the station's own key
_RESERVED_NAMES = {LOCAL, "config", "plc", FEEDBACK}
_CODE_PREFIX = "oksa1-"
_CODE = struct.Struct(">32s32sH")

Use = Literal["control", "stream", "opcua"]  # a key for the control socket may read the stream too

log = logging.getLogger(__name__)


class KeyPair(Stored, frozen=True):
    """A CURVE key pair, of 32 bytes each."""

    public: bytes
    secret: bytes

    @classmethod
    def new(cls) -> "KeyPair":
        """Make a random key pair."""
        return cls(*map(z85.decode, zmq.curve_keypair()))

    @classmethod
    def from_secret(cls, secret: bytes) -> "KeyPair":
        """Work out the pair that a secret key belongs to."""
        return cls(z85.decode(zmq.curve_public(z85.encode(secret))), secret)


class Grant(Stored, frozen=True, kw_only=True):
    """The name and rights of a public key. `created` is in Unix seconds."""

    name: str
    may_push: bool
    created: float
    expires: float | None = always_stored(None)  # Unix seconds; set only for an invitation
    use: Use = "control"

    @property
    def is_invitation(self) -> bool:
        """Whether the key is good for nothing but pairing."""
        return self.expires is not None


class Invitation(Struct, frozen=True):
    """What a pairing code holds. Its key works once, so an engineer's lasting secret never travels."""

    station_key: bytes
    secret: bytes
    port: int

    @property
    def code(self) -> str:
        """The pairing code, as text with a checksum."""
        body = _CODE.pack(self.station_key, self.secret, self.port)
        return _CODE_PREFIX + base64.b32encode(body + zlib.crc32(body).to_bytes(4)).decode().lower()

    @classmethod
    def from_code(cls, code: str) -> "Invitation":
        """Read a pairing code, in any letter case and with any spaces. Raises OksaError if it is mistyped."""
        try:
            data = base64.b32decode("".join(code.split()).lower().removeprefix(_CODE_PREFIX), casefold=True)
        except ValueError:
            data = b""
        body, checksum = data[: _CODE.size], data[_CODE.size :]
        if zlib.crc32(body).to_bytes(4) != checksum:
            raise OksaError("the pairing code is incomplete or mistyped; copy all of it from `oksa keys invite`")
        return cls(*_CODE.unpack(body))


KEY_PAIR_FILE = FileFormat("key", KeyPair, max_bytes=1 << 20)
GRANT_FILE = FileFormat("grant", Grant, max_bytes=1 << 20)


class Keyring:
    """The keys in a station's state folder."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "keys"
        self._own_path = self.folder / "station.key"

    def create(self) -> KeyPair:
        """Return the station's own key pair, after making it if there is none."""
        self.put_back(KeyPair.new())
        return self.own()

    def put_back(self, own: KeyPair) -> bool:
        """Store this as the station's own key pair if there is none, and return whether there was none."""
        if self._own_path.exists():
            return False
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        KEY_PAIR_FILE.save(own, self._own_path)
        self._own_path.chmod(0o600)
        return True

    def own(self) -> KeyPair:
        """Return the station's own key pair. Raises OksaError if it cannot be read."""
        return KEY_PAIR_FILE.load(self._own_path)

    def grant_for(self, public: bytes) -> Grant | None:
        """Return a public key's grant, or None if it is unknown, revoked, expired or unreadable."""
        if public == self.own().public:
            return Grant(name=LOCAL, may_push=True, created=0)
        try:
            grant = GRANT_FILE.load(self._path(public))
        except OksaError as error:
            if not isinstance(error.__cause__, FileNotFoundError):
                log.warning("%s", error)
            return None
        return None if grant.expires is not None and grant.expires < time.time() else grant

    def grants(self) -> dict[bytes, Grant]:
        """Return the valid grants and invitations, by public key."""
        return {key: grant for key in self._keys("grant") if (grant := self.grant_for(key))}

    def revoked(self) -> list[bytes]:
        """Return the public keys that were revoked, and those of the invitations that were used."""
        return self._keys("revoked")

    def invite(self, name: str, may_push: bool, port: int) -> Invitation:
        """Make an invitation that works once, within INVITATION_SECONDS. `port` is that of the control socket."""
        _check_name(name)
        station, once, now = self.create(), KeyPair.new(), time.time()
        grant = Grant(name=name, may_push=may_push, created=now, expires=now + INVITATION_SECONDS)
        GRANT_FILE.save(grant, self._path(once.public))
        return Invitation(station.public, once.secret, port)

    def admit(self, name: str, public: bytes, use: Use, may_push: bool) -> None:
        """Let a subscriber's public key in, or an OPC UA client by the SHA-256 of its certificate."""
        _check_name(name)
        self.create()
        GRANT_FILE.save(Grant(name=name, may_push=may_push, created=time.time(), use=use), self._path(public))
        self._path(public, "revoked").unlink(missing_ok=True)  # or a restore would shut it out again

    def pair(self, invitation: bytes, public: bytes) -> Grant:
        """Trade an invitation's public key for a lasting one, which gets the same name and rights."""
        grant = self.grant_for(invitation)
        if self.grant_for(public):
            raise OksaError("that key is already in use; pair with a new one")
        used = OksaError("the pairing code has been used or has expired; ask for a new one")
        if grant is None or not grant.is_invitation:
            raise used
        try:
            self._path(invitation).rename(self._path(invitation, "revoked"))
        except FileNotFoundError:
            raise used from None
        grant = structs.replace(grant, created=time.time(), expires=None)
        GRANT_FILE.save(grant, self._path(public))
        return grant

    def revoke(self, name: str) -> int:
        """Remove each key and invitation of this name, or the one with this fingerprint.

        Returns how many there were.
        """
        grants = self.grants()
        keys = [key for key, grant in grants.items() if name.casefold() in (grant.name.casefold(), fingerprint(key))]
        if not keys:
            names = ", ".join(sorted({grant.name for grant in grants.values()})) or "none"
            raise OksaError(f"no key is named {name!r}; the keys are: {names}")
        self.shut_out(keys)
        return len(keys)

    def shut_out(self, keys: Iterable[bytes]) -> None:
        """Remove these keys' grants, and leave a mark for each, so that restoring a backup does not let it in again."""
        for key in keys:
            try:
                self._path(key).rename(self._path(key, "revoked"))  # which needs no room on the disk
            except FileNotFoundError:
                self._path(key, "revoked").touch()
        folder = os.open(self.folder, os.O_RDONLY)
        os.fsync(folder)  # or a power cut could bring the keys back
        os.close(folder)

    def _keys(self, kind: str) -> list[bytes]:
        paths = self.folder.iterdir() if self.folder.exists() else ()  # unlike `glob`, it fails when it may not look
        return [bytes.fromhex(path.stem) for path in paths if re.fullmatch(rf"[0-9a-f]{{64}}\.{kind}", path.name)]

    def _path(self, public: bytes, kind: str = "grant") -> Path:
        return self.folder / f"{public.hex()}.{kind}"


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .@'-]{0,63}", name) or name.casefold() in _RESERVED_NAMES:
        raise OksaError(f"{name!r} cannot name a key; use its holder's name, in up to 64 letters and digits")


def fingerprint(public: bytes) -> str:
    """Return the twelve hex digits by which people tell keys apart."""
    return public[:6].hex()
