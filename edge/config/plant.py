"""The `[modbus]` and `[mqtt]` sections of the configuration."""

from pathlib import Path

import msgspec

from edge.config.console import Port, check_address


class ModbusSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    host: str = "0.0.0.0"
    """The address to listen on."""
    port: Port = 5020
    allow_writes: bool = False
    """Modbus has no login: anyone who reaches the port can then switch recipes and acknowledge."""
    recipes: tuple[str, ...] = ()
    """The PLC knows the first as 1. A list, so that adding a recipe renumbers no other."""

    def __post_init__(self) -> None:
        check_address(self.host)


class MqttSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    host: str
    """The broker."""
    port: Port | None = None
    """Left out, 8883 with TLS and 1883 without."""
    topic: str = ""
    """What this line's topics begin with. Left out, `tilegate/` and the computer's name."""
    tls: bool = True
    ca: Path | None = None
    """Who signed the broker's certificate. Left out, the system's authorities."""
    certificate: Path | None = None
    key: Path | None = None
    username: str | None = None
    password_file: Path | None = None

    def __post_init__(self) -> None:
        if not self.host or "/" in self.host or " " in self.host or self.host.count(":") == 1:
            raise ValueError('give the broker\'s name alone, such as host = "broker.plant", and `port` apart')
        if set(self.topic) & set("#+\0") or self.topic.startswith("$"):
            raise ValueError("a topic may not hold # or +, or begin with $; rename it")
        if not self.tls and (self.ca or self.certificate):
            raise ValueError("certificates need tls = true; set it or remove them")
        if self.key and not self.certificate:
            raise ValueError("`key` needs its `certificate`; give both")
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs its `username`; give both")
