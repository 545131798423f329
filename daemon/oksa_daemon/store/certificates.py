"""OPC UA's certificates in the state folder. A trusted client has a grant, under the SHA-256 of its certificate."""

import hashlib
import logging
from importlib.util import find_spec
from pathlib import Path

from oksa_fastpath.errors import OksaError

MAX_REFUSED = 20

log = logging.getLogger(__name__)


def require_opcua() -> None:
    """Raise OksaError unless the libraries for OPC UA are installed."""
    if find_spec("asyncua") is None:
        raise OksaError("[opcua] needs the library asyncua; install Oksa with its extra: pip install '.[opcua]'")


def certificate_key(certificate: bytes) -> bytes:
    """Return what stands for a DER certificate in the keyring."""
    return hashlib.sha256(certificate).digest()


def thumbprint(certificate: bytes) -> str:
    """Return a DER certificate's SHA-1 in hex, which is how OPC UA programs show it."""
    return hashlib.sha1(certificate).hexdigest()


class CertificateFolder:
    """The station's own certificate and key, and the latest certificates that it has refused."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "keys" / "opcua"
        self.own_certificate, self.own_key = self.folder / "station.der", self.folder / "station.pem"

    def note_refused(self, certificate: bytes) -> bool:
        """Keep a certificate, so that a person can trust it. Returns False if it was kept already."""
        path = self._refused_path(certificate)
        is_new = not path.exists()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(certificate)
            for old in self._refused_paths()[:-MAX_REFUSED]:
                old.unlink()
        except OSError as error:
            log.error("%s: cannot keep a refused certificate: %s", self.folder, error.strerror)
        return is_new

    def refused(self) -> list[tuple[bytes, float]]:
        """Return the refused certificates, each with the Unix time of its last try, the oldest first."""
        return [(path.read_bytes(), path.stat().st_mtime) for path in self._refused_paths()]

    def forget_refused(self, certificate: bytes) -> None:
        """Take a certificate off the list of the refused."""
        self._refused_path(certificate).unlink(missing_ok=True)

    def _refused_path(self, certificate: bytes) -> Path:
        return self.folder / f"refused-{thumbprint(certificate)}.der"

    def _refused_paths(self) -> list[Path]:
        return sorted(self.folder.glob("refused-*.der"), key=lambda path: path.stat().st_mtime)
