"""The station's own certificate, which it makes and signs itself."""

import logging
import socket
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import quote

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from oksa_daemon.config.listeners import OpcUaSettings
from oksa_daemon.store.certificates import CertificateFolder, thumbprint
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import write_durably

VALID_DAYS = 20 * 365  # a certificate that ran out would stop the plant's data on a day that nobody remembers

log = logging.getLogger(__name__)


class Identity(NamedTuple):
    """A certificate and its private key."""

    certificate: x509.Certificate
    key: Any

    @property
    def names(self) -> x509.SubjectAlternativeName:
        """The application's URI, and the host names and addresses."""
        return self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value

    @property
    def application_uri(self) -> str:
        """The URI by which clients know this server."""
        return self.names.get_values_for_type(x509.UniformResourceIdentifier)[0]


def own_identity(folder: CertificateFolder, station_name: str, settings: OpcUaSettings) -> Identity:
    """Return the stored identity. One that is missing, has run out or lacks a configured name is made anew."""
    hosts = [_host_name(name) for name in (settings.host, *settings.names) if name not in ("0.0.0.0", "::")]
    with suppress(OSError, ValueError, TypeError, IndexError, x509.ExtensionNotFound):
        stored = Identity(
            x509.load_der_x509_certificate(folder.own_certificate.read_bytes()),
            serialization.load_pem_private_key(folder.own_key.read_bytes(), None),
        )
        is_whole = stored.application_uri and stored.key.public_key() == stored.certificate.public_key()
        if is_whole and set(hosts) <= set(stored.names) and datetime.now(UTC) < stored.certificate.not_valid_after_utc:
            return stored
    machine, key = socket.gethostname(), cert_gen.generate_private_key()
    uri = x509.UniformResourceIdentifier(f"urn:{machine}:oksa:{quote(station_name)}")
    names = [uri, *dict.fromkeys([_host_name(machine), *hosts])]
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    common_name = station_name.encode()[:64].decode(errors="ignore")
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, common_name, {"organizationName": "Oksa"}, names, uses, VALID_DAYS
    )
    der = certificate.public_bytes(serialization.Encoding.DER)
    try:
        folder.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(folder.own_key, cert_gen.dump_private_key_as_pem(key))
        folder.own_key.chmod(0o600)
        write_durably(folder.own_certificate, der)
    except OSError as error:
        raise OksaError(f"{folder.folder}: cannot store the OPC UA certificate: {error.strerror}") from error
    log.warning("made a new OPC UA certificate, which clients have to trust; its thumbprint is %s", thumbprint(der))
    return Identity(certificate, key)


def _host_name(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ip_address(name))
    return x509.DNSName(name)
