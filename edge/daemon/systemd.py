"""Tells systemd that the daemon is ready, and that its loop still turns."""

import contextlib
import os
import socket


class Notifier:
    """Does nothing outside a service."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child can feed the watchdog for a hung controller.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._interval_ns = int(os.environ.pop("WATCHDOG_USEC", 0)) * 1000 // 4
        self._feed_ns = 0

    def say(self, text: str) -> None:
        if self._address:
            with contextlib.suppress(OSError):
                self._socket.sendto(text.encode(), self._address)

    def feed_watchdog(self, now_ns: int) -> None:
        if self._interval_ns and now_ns >= self._feed_ns:
            self._feed_ns = now_ns + self._interval_ns
            self.say("WATCHDOG=1")

    def close(self) -> None:
        self._socket.close()
