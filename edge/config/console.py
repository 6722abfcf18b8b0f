"""The `[console]` section of the configuration."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

Port = Annotated[int, Meta(ge=1, le=65_535)]


class ConsoleSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    enabled: bool = True
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs an operator with a password."""
    port: Port = 8080
    name: Annotated[str, Meta(max_length=40)] = ""
    """The line's name on each page. Left out, the computer's."""
    operators: Path = Path("/etc/tilegate/operators")
    """Written by `tilegate password`."""
    tls: bool | None = None
    """Left out, HTTPS on a network or with a `certificate`."""
    certificate: Path | None = None
    """Left out, the console makes its own."""
    key: Path | None = None
    shifts: Annotated[tuple[str, ...], Meta(min_length=1, max_length=12)] = ("06:00", "14:00", "22:00")
    """When each begins, in local time."""

    def __post_init__(self) -> None:
        check_address(self.host)
        if self.key and not self.certificate:
            raise ValueError("`key` needs its `certificate`; give both")
        if self.certificate and self.tls is False:
            raise ValueError("a certificate needs tls = true; set it or remove the certificate")
        for start in self.shifts:
            _clock(start)

    @property
    def on_loopback(self) -> bool:
        return self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback

    @property
    def uses_tls(self) -> bool:
        return bool(self.certificate) or not self.on_loopback if self.tls is None else self.tls

    @property
    def shift_starts(self) -> list[tuple[int, int]]:
        """Hours and minutes."""
        return sorted(set(map(_clock, self.shifts)))

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.uses_tls else 'http'}://{host}:{self.port}/"


def check_address(host: str) -> None:
    try:
        ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ValueError(
            f'host "{host}" is no IP address; write "127.0.0.1" for this computer alone, '
            'or "0.0.0.0" for every network'
        ) from None


def _clock(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)(:00)?", text.strip())):
        raise ValueError(f'the shift "{text}" is no time of day; write it like "06:00" or "22:30"')
    return int(parts[1]), int(parts[2])
