"""The console's own certificate, for a line that names none: self-signed, kept, and renewed before it lapses."""

import contextlib
import ipaddress
import socket
import ssl
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

FILE = Path("console-tls/certificate-and-key.pem")
"""One file, so that a power cut cannot part the two."""
LIFE = timedelta(days=820)
"""Apple's devices refuse one of more than 825 days."""
RENEWAL = timedelta(days=30)
CLOCK_SLACK = timedelta(days=1)


class OwnCertificate(NamedTuple):
    path: Path
    fingerprint: str
    """SHA-256."""


def own_certificate(folders: Sequence[Path], host: str, now: datetime) -> OwnCertificate:
    """One that is kept under any of `folders`, or else a new one under the first that can be written."""
    paths, problems = [folder / FILE for folder in folders], []
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            kept = x509.load_pem_x509_certificate(path.read_bytes())
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
            # Its beginning is not checked: a Pi's clock may be behind until the network sets it.
            if now < kept.not_valid_after_utc - RENEWAL:
                return OwnCertificate(path, _fingerprint(kept))
    key = ec.generate_private_key(ec.SECP256R1())
    made, secret = (
        _signed(key, host, now),
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    )
    for path in paths:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.parent.chmod(0o700)  # Before the key is in it.
            write_atomically(path, made.public_bytes(Encoding.PEM) + secret)
            path.chmod(0o600)
            return OwnCertificate(path, _fingerprint(made))
        except OSError as error:
            problems.append(f"{path.parent}: {error.strerror}")
    raise TilegateError(
        f"The console cannot keep its certificate ({'; '.join(problems)}). "
        "Let it write to one of these folders, or name a `certificate`."
    )


def _signed(key: ec.EllipticCurvePrivateKey, host: str, now: datetime) -> x509.Certificate:
    computer = socket.gethostname()
    names = ["localhost", *([computer, f"{computer}.local"] if computer.isascii() else [])]
    addresses = map(ipaddress.ip_address, sorted({"127.0.0.1", "::1", host} - {"localhost", "0.0.0.0", "::"}))
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "tilegate console")])
    begins = now - CLOCK_SLACK
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(begins)
        .not_valid_after(begins + LIFE)
        .add_extension(
            x509.SubjectAlternativeName([*map(x509.DNSName, names), *map(x509.IPAddress, addresses)]), False
        )
        # Whoever trusts it must not thereby trust what its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )


def _fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()
