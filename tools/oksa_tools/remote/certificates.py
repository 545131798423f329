"""Pairs OPC UA clients with a station, by their certificates."""

import re
from pathlib import Path

from oksa_daemon.store.certificates import CertificateFolder, certificate_key, require_opcua, thumbprint
from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import local_time, table
from oksa_tools.remote.stations import as_owner_of

_MAX_BYTES = 1 << 20


def trust(state: Path, name: str, wanted: str, may_write: bool) -> str:
    """Trust a certificate, given as a file or as the thumbprint of a refused one, and return its subject."""
    require_opcua()
    folder, digits = CertificateFolder(state), re.sub(r"[\s:]", "", wanted).lower()
    if re.fullmatch("[0-9a-f]{40}", digits):
        with as_owner_of(state):
            certificate = next((each for each, _ in folder.refused() if thumbprint(each) == digits), None)
        if certificate is None:
            raise OksaError(f"no refused certificate has the thumbprint {digits}; let the client connect once more")
    else:
        certificate = _read(Path(wanted))
    with as_owner_of(state):
        Keyring(state).admit(name, certificate_key(certificate), "opcua", may_write)
        folder.forget_refused(certificate)
    return _subject(certificate)


def describe_certificates(state: Path) -> str:
    """Write the thumbprint of the station's own certificate and a table of the refused, or nothing without OPC UA."""
    folder = CertificateFolder(state)
    with as_owner_of(state):
        own = folder.own_certificate.read_bytes() if folder.own_certificate.exists() else None
        refused = folder.refused()
    text = f"\n\nThis station's OPC UA certificate: {thumbprint(own)}, in {folder.own_certificate}" if own else ""
    if refused:
        require_opcua()
        rows = [[thumbprint(each), local_time(moment), _subject(each)] for each, moment in refused]
        text += f"\n\n{table([['Refused OPC UA certificate', 'Last tried', 'Subject'], *rows])}"
    return text


def _read(path: Path) -> bytes:
    """Return the first certificate of a DER or PEM file, as DER."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES)
        load = x509.load_pem_x509_certificate if b"-----BEGIN" in data else x509.load_der_x509_certificate
        return load(data).public_bytes(Encoding.DER)
    except OSError as error:
        raise OksaError(
            f"{path}: {error.strerror}; give a certificate's file, or all 40 digits of its thumbprint"
        ) from error
    except ValueError as error:
        raise OksaError(f"{path}: not a certificate in DER or PEM form") from error


def _subject(certificate: bytes) -> str:
    from cryptography import x509

    try:
        return x509.load_der_x509_certificate(certificate).subject.rfc4514_string()
    except ValueError:
        return "(cannot be read)"
