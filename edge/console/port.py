"""The port of pages that a command serves on this computer."""

import socket

from edge.config.console import ConsoleSettings
from edge.plant.connections import listen
from edge.terms.errors import TilegateError


def open_port(settings: ConsoleSettings, option: str) -> socket.socket:
    """`option` is the command's own, which names the port."""
    try:
        return listen(settings.host, settings.port)
    except OSError as error:
        raise TilegateError(
            f"Port {settings.port} cannot be used: {error.strerror}. Give {option} another."
        ) from None
