"""The controller's end of the vision process. It never waits."""

from collections.abc import Callable
from typing import Any

from edge.config import Config
from edge.daemon.child import Child, Ended, Program
from edge.terms.messages import Failed, FromVision, Ready, Recipe, ToVision
from edge.terms.units import S

START_NS = 60 * S
SILENCE_NS = 2 * S
EXIT_NS = 3 * S
"""A process that said why it failed may close its camera before it is killed."""
VISION = Program("edge.daemon.vision", FromVision, START_NS, SILENCE_NS)


class Supervisor:
    def __init__(self, config: Config, recipe: Recipe, collect: Callable[[Any], str] | None) -> None:
        self._child = Child(VISION, lambda: (config, recipe, collect))
        self._ready = False

    @property
    def pid(self) -> int | None:
        return self._child.pid

    @property
    def descriptors(self) -> list[int]:
        return [self._child.link.fileno()] if self._child.link else []

    def send(self, message: ToVision) -> None:
        """Drops what vision has no room for. Its tiles are then rejected."""
        if self._child.link and self._ready:
            self._child.link.offer(message)

    def receive(self, now_ns: int) -> list[FromVision]:
        return self._follow(self._child.receive(now_ns), now_ns)

    def tend(self, now_ns: int) -> list[FromVision]:
        """Call a few times a second, when no gate is due."""
        return self._follow(self._child.tend(now_ns), now_ns)

    def close(self) -> None:
        """Waits a few seconds at most, so make the outputs safe first."""
        self._child.close(EXIT_NS / S)
        self._child.kill()

    def _follow(self, heard: list[FromVision | Ended], now_ns: int) -> list[FromVision]:
        messages: list[FromVision] = []
        for message in heard:
            messages.append(
                Failed(f"The vision process {message.how}") if isinstance(message, Ended) else message
            )
            if isinstance(message, Ready):
                self._ready = True
                self._child.forgive()
            elif isinstance(message, Failed | Ended):
                self._ready = False
                if self._child.link:
                    self._child.dismiss(now_ns, EXIT_NS)
                break
        return messages
