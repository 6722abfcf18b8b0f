"""HTTPS on the console's port, with the certificate that the configuration names or else its own."""

import asyncio
import logging
import socket
import ssl
from datetime import UTC, datetime
from pathlib import Path

from edge.config import Config
from edge.config.journal import JournalSettings
from edge.terms.errors import TilegateError

CHECK_S = 3600.0
HANDSHAKE = b"\x16"
"""The first byte that a TLS client sends."""

_log = logging.getLogger(__name__)


class Tls:
    def __init__(self, config: Config) -> None:
        self._config, self._fingerprint = config, ""
        settings = config.console
        self.context = _context(settings.certificate, settings.key) if settings.certificate else self._own()

    async def keep_renewed(self) -> None:
        while not self._config.console.certificate:
            await asyncio.sleep(CHECK_S)
            try:
                self.context = await asyncio.to_thread(self._own)
            except TilegateError as error:
                _log.error("%s", error)

    def _own(self) -> ssl.SSLContext:
        from edge.console.certificate import own_certificate  # Only a line that needs its library loads it.

        config = self._config
        # Not in the journal's folder, which people copy. The service may write the last two wherever that is.
        system = [] if config.mock else [JournalSettings().folder.parent]
        folders = [config.journal.folder.parent, *system, config.runtime_folder]
        own = own_certificate(folders, config.console.host, datetime.now(UTC))
        if own.fingerprint != self._fingerprint:
            self._fingerprint = own.fingerprint
            _log.warning("The console's certificate, %s, has the SHA-256 fingerprint %s", *own)
        return _context(own.path, None)


async def begins_handshake(end: socket.socket) -> bool:
    """Waits for the client's first byte, and leaves it unread."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(end, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(end)
    return end.recv(1, socket.MSG_PEEK) == HANDSHAKE


def _context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise TilegateError(
            f"The console cannot use its certificate: {error}. Check `certificate` and `key`, and their rights."
        ) from None
    return context
