"""gpiozero's mock pins, with edge times that the caller sets and no history to fill the memory."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

from edge.terms.units import S

KERNEL_EDGES = 16
"""The kernel keeps this many edges of each pin, and drops the earliest without a word."""


class Wire(MockPin):
    _state: bool

    def __init__(self, factory: "MockPins", info: Any) -> None:
        super().__init__(factory, info)
        self.on_output: Callable[[bool], None] | None = None
        """Called with the level when the pin is claimed as an output, and at each change."""
        self.unread: deque[tuple[int, bool]] | None = None
        """Edges that wait in the kernel, while nobody reads them."""
        self._driven: bool | None = None

    def drive(self, level: bool, at_ns: int | None = None) -> None:
        """What a sensor does to an input."""
        self._driven = level
        if level != self._state:
            self._state = level
            if self._when_changed is not None and (level or self._edges == "both"):
                at_ns = time.monotonic_ns() if at_ns is None else at_ns
                if self.unread is None:
                    self.report(at_ns, level)
                else:
                    self.unread.append((at_ns, level))

    def report(self, at_ns: int, level: bool) -> None:
        now, self._state, self._last_change = self._state, level, at_ns / S
        self._call_when_changed()
        self._state = now

    def output_with_state(self, state: bool) -> None:
        self._function, self._state = "output", state
        if self.on_output:
            self.on_output(state)

    def close(self) -> None:
        self.when_changed = None

    def _set_pull(self, value: str) -> None:
        super()._set_pull(value)
        if self._driven is not None:
            self._state = self._driven  # A sensor is stronger than a pull.

    def _change_state(self, value: bool) -> bool:
        changed: bool = value != self._state
        self._state = value
        if changed and self.on_output and self._function == "output":
            self.on_output(value)
        return changed


class MockPins(MockFactory):
    def __init__(self) -> None:
        super().__init__(revision="c03114", pin_class=Wire)  # a Pi 4

    def freeze(self) -> None:
        for wire in self.pins.values():
            wire.unread = deque(maxlen=KERNEL_EDGES)

    def thaw(self) -> None:
        edges = [(*edge, wire) for wire in self.pins.values() for edge in wire.unread or ()]
        for wire in self.pins.values():
            wire.unread = None
        for at_ns, level, wire in sorted(edges, key=lambda edge: edge[0]):
            wire.report(at_ns, level)
