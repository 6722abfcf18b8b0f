"""Who is logged in. The right to look outlasts a restart, and the right to change does not."""

import hashlib
import logging
import secrets
import threading
import time
from collections import deque
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from edge.console.operators import Secret, read_operators, spelt_as
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

FILE = "logins.json"
IDLE_S = 12 * 3600
MOST_LOGINS = 200
MOST_TRIES = 5
"""Wrong passwords from one address within TRIES_S."""
TRIES_S = 60
_NOBODY = Secret(b"", b"")

_log = logging.getLogger(__name__)


class Login(NamedTuple):
    name: str
    may_change: bool


class _File(msgspec.Struct):
    format: Literal[1]
    logins: list[str]


class Logins:
    """A login is known by a digest of its token and its operator's secret. So it ends with the password, and the
    file of logins lets nobody in."""

    def __init__(self, operators: Path, folder: Path) -> None:
        self._path, self._kept = operators, folder / FILE
        self._changes_until_s = dict.fromkeys(self._read(), 0.0)
        """For each login, the one seen longest ago first."""
        self._tries: deque[tuple[float, str]] = deque(maxlen=1000)
        self._checking = threading.Lock()  # Each check takes 16 MB and a core.
        self._saving, self._turn = threading.Lock(), threading.Lock()

    @property
    def operators(self) -> dict[str, Secret]:
        return read_operators(self._path) or {}

    @property
    def required(self) -> bool:
        """Also once the last operator has been removed."""
        return read_operators(self._path) is not None

    def find(self, token: str, in_use: bool) -> Login | None:
        """`in_use` says that a person is at work, which puts off the lapse."""
        now_s = time.monotonic()
        for key, name in self._keys(token).items():
            with self._turn:
                if (until_s := self._changes_until_s.pop(key, None)) is not None:
                    self._changes_until_s[key] = now_s + IDLE_S if in_use and now_s < until_s else until_s
                    return Login(name, now_s < until_s)
        return None

    def log_in(self, name: str, password: str, address: str) -> str:
        """The new login's token."""
        with self._checking:
            now_s, operators = time.monotonic(), self.operators
            if sum(tried == address and now_s < at_s + TRIES_S for at_s, tried in self._tries) >= MOST_TRIES:
                raise TilegateError("Too many wrong passwords. Wait a minute, and try again.")
            # An unknown name takes as long to refuse as a wrong password.
            if not (secret := operators.get(spelt_as(name, operators), _NOBODY)).fits(password):
                self._tries.append((now_s, address))
                raise TilegateError("The name or the password is wrong. Try again.")
        token = secrets.token_urlsafe()
        with self._turn:
            latest = [*self._changes_until_s.items(), (_key(token, secret), now_s + IDLE_S)]
            self._changes_until_s = dict(latest[-MOST_LOGINS:])
        self._save()
        return token

    def log_out(self, token: str) -> None:
        keys = self._keys(token)
        with self._turn:
            ended = [self._changes_until_s.pop(key) for key in keys if key in self._changes_until_s]
        if ended:
            self._save()

    def _keys(self, token: str) -> dict[str, str]:
        return {_key(token, secret): name for name, secret in self.operators.items()} if token else {}

    def _read(self) -> list[str]:
        try:
            return msgspec.json.decode(self._kept.read_bytes(), type=_File).logins
        except (OSError, ValueError, RecursionError):
            return []

    def _save(self) -> None:
        with self._saving:
            with self._turn:
                content = msgspec.json.encode(_File(1, list(self._changes_until_s)))
            try:
                self._kept.parent.mkdir(exist_ok=True)
                write_atomically(self._kept, content)
            except OSError as error:
                _log.error(
                    "%s cannot be written: %s. A restart will undo this login or logout.",
                    self._kept,
                    error.strerror,
                )


def _key(token: str, secret: Secret) -> str:
    return hashlib.sha256(secret.hash + token.encode(errors="replace")).hexdigest()
