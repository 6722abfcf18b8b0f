"""The file of operators: each one's name, and a salted scrypt hash of the password."""

import hashlib
import hmac
import os
import unicodedata
from pathlib import Path
from typing import Literal

import msgspec

from edge.terms.errors import TilegateError

SHORTEST_PASSWORD = 8
LONGEST_NAME = 40


class Secret(msgspec.Struct, frozen=True):
    salt: bytes
    hash: bytes

    @classmethod
    def of(cls, password: str) -> "Secret":
        salt = os.urandom(16)
        return cls(salt, _scrypt(password, salt))

    def fits(self, password: str) -> bool:
        return hmac.compare_digest(self.hash, _scrypt(password, self.salt))


class _File(msgspec.Struct):
    format: Literal[1]
    operators: dict[str, Secret]


def read_operators(path: Path) -> dict[str, Secret] | None:
    """None, for no logins, only if the file is missing. One that is empty or unreadable must not open the console."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=_File).operators
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TilegateError(
            f"{path} cannot be read: {error.strerror}. Let the group tilegate read it."
        ) from None
    except (ValueError, RecursionError):
        raise TilegateError(
            f"{path} is damaged, or from a newer release. "
            "Run `tilegate password --no-logins`, then add each operator again."
        ) from None


def encode_operators(operators: dict[str, Secret]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_File(1, operators))) + b"\n"


def spelt_as(name: str, operators: dict[str, Secret]) -> str:
    """A tablet's keyboard adds capitals and spaces of its own."""
    name = unicodedata.normalize("NFC", name.strip())
    return next((known for known in operators if known.casefold() == name.casefold()), name)


def _scrypt(password: str, salt: bytes) -> bytes:
    # OWASP's setting for 16 MB of memory.
    text = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return hashlib.scrypt(text, salt=salt, n=2**14, r=8, p=5, dklen=32)
