"""Who is logged in. Logins live in memory, and end when the operator's password changes."""

import secrets
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from edge.console.operators import Secret, read_operators, spelt_as
from edge.terms.errors import TilegateError

IDLE_S = 12 * 3600
MOST_LOGINS = 200
MOST_TRIES = 5
"""Wrong passwords from one address within TRIES_S."""
TRIES_S = 60
_NOBODY = Secret(b"", b"")


class _Login(NamedTuple):
    name: str
    secret: Secret
    used_s: float


class Logins:
    def __init__(self, operators: Path) -> None:
        self._path = operators
        self._logins: dict[str, _Login] = {}
        self._tries: deque[tuple[float, str]] = deque(maxlen=1000)
        self._checking = threading.Lock()  # Each check takes 16 MB and a core.

    @property
    def operators(self) -> dict[str, Secret]:
        return read_operators(self._path) or {}

    @property
    def required(self) -> bool:
        """Also once the last operator has been removed."""
        return read_operators(self._path) is not None

    def name(self, token: str) -> str | None:
        if not (login := self._logins.get(token)):
            return None
        if self.operators.get(login.name) != login.secret or time.monotonic() > login.used_s + IDLE_S:
            self.log_out(token)
            return None
        self._logins[token] = login._replace(used_s=time.monotonic())
        return login.name

    def log_in(self, name: str, password: str, address: str) -> str:
        """The new login's token."""
        with self._checking:
            now_s, operators = time.monotonic(), self.operators
            if sum(tried == address and now_s < at_s + TRIES_S for at_s, tried in self._tries) >= MOST_TRIES:
                raise TilegateError("Too many wrong passwords. Wait a minute, and try again.")
            name = spelt_as(name, operators)
            # An unknown name takes as long to refuse as a wrong password.
            if not (secret := operators.get(name, _NOBODY)).fits(password):
                self._tries.append((now_s, address))
                raise TilegateError("The name or the password is wrong. Try again.")
            token = secrets.token_urlsafe()
            self._logins[token] = _Login(name, secret, now_s)
            if len(self._logins) > MOST_LOGINS:
                self.log_out(min(self._logins.copy().items(), key=lambda item: item[1].used_s)[0])
            return token

    def log_out(self, token: str) -> None:
        self._logins.pop(token, None)
