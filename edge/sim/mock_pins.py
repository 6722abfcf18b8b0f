"""gpiozero's mock pins, with edge times that the caller sets and no history to fill the memory."""

import time
from collections.abc import Callable
from typing import Any

from gpiozero.pins.mock import MockFactory, MockPin

from edge.terms.units import S


class Wire(MockPin):
    _state: bool

    def __init__(self, factory: "MockPins", info: Any) -> None:
        super().__init__(factory, info)
        self.on_output: Callable[[bool], None] | None = None
        """Called with the level when the pin is claimed as an output, and at each change."""
        self._driven: bool | None = None

    def drive(self, level: bool, at_ns: int | None = None) -> None:
        """What a sensor does to an input."""
        self._driven = level
        if level != self._state:
            self._state = level
            if self._when_changed is not None and (level or self._edges == "both"):
                self._last_change = (time.monotonic_ns() if at_ns is None else at_ns) / S
                self._call_when_changed()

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
