"""The line's inputs and outputs by name, on gpiozero."""

from __future__ import annotations

import contextlib
import os
import select
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from gpiozero import Factory, GPIOZeroError, InputDevice, OutputDevice

from edge.line.controller import Controller
from edge.terms.errors import TilegateError
from edge.terms.units import S

if TYPE_CHECKING:
    from edge.config import Config
    from edge.line.kernel_encoder import KernelEncoder


class Edge(NamedTuple):
    sensor: str
    """`photo_eye`, `encoder` or `confirm:GATE`."""
    value: int
    """1 or 0 for a sensor that went active or idle. For the encoder, its steps."""
    at_ns: int


class Pins:
    """Every output is claimed at its idle level, and is left at it."""

    def __init__(
        self, config: Config, factory: Factory, *, inputs: bool = True, threaded: bool = True
    ) -> None:
        """`threaded` says that edges come on another thread, so that they must wake `select`."""
        self._edges: deque[Edge] = deque()
        self._outputs: dict[str, OutputDevice] = {}
        self._inputs: dict[str, InputDevice] = {}
        self._handlers: list[Callable[[float, int], None]] = []  # gpiozero holds them only weakly.
        self._encoder: KernelEncoder | None = None
        self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC) if threaded else None
        try:
            for name, (pin, high) in config.outputs.items():
                self._outputs[name] = OutputDevice(pin, active_high=high, pin_factory=factory)
            for name, (pin, high) in config.inputs.items() if inputs else ():
                self._listen(name, InputDevice(pin, pull_up=not high, pin_factory=factory), high)
            if inputs and config.encoder and config.encoder.device:
                from edge.line import kernel_encoder  # Only Linux has it, and the simulator runs anywhere.

                self._encoder = kernel_encoder.KernelEncoder(config.encoder.device)
        except GPIOZeroError as error:
            self.close()
            raise TilegateError(f"GPIO {pin} cannot serve as {name}: {error}. Choose another pin.") from error
        except BaseException:
            self.close()
            raise

    @property
    def levels(self) -> dict[str, bool]:
        """Whether each input is active now."""
        return {name: bool(device.is_active) for name, device in self._inputs.items()}

    @property
    def eye_blocked(self) -> bool:
        return self.levels.get("photo_eye", False)

    @property
    def descriptors(self) -> list[int]:
        """One of these is readable whenever there are edges to read."""
        return [
            fd for fd in (self._bell, self._encoder.descriptor if self._encoder else None) if fd is not None
        ]

    def set(self, output: str, on: bool) -> None:
        if device := self._outputs.get(output):
            device.value = on

    def read(self) -> Iterator[Edge]:
        if self._bell is not None:
            with contextlib.suppress(BlockingIOError):
                os.eventfd_read(self._bell)
        if self._encoder:
            yield from (Edge("encoder", steps, at_ns) for steps, at_ns in self._encoder.read())
        while self._edges:
            yield self._edges.popleft()

    def wait(self, timeout_s: float) -> list[Edge]:
        """Every edge since the last call, waiting at most `timeout_s` for one."""
        select.select(self.descriptors, [], [], 0 if self._edges else timeout_s)
        return list(self.read())

    def serve(self, controller: Controller, now_ns: int) -> None:
        """Gives the controller its edges and the time, and switches what it says."""
        for sensor, value, at_ns in self.read():
            if sensor == "encoder":
                controller.encoder_stepped(value, at_ns)
            elif sensor == "photo_eye":
                controller.eye_changed(bool(value), at_ns)
            elif value:
                controller.tile_arrived(sensor.removeprefix("confirm:"), at_ns)
        if self._encoder and (problem := self._encoder.take_problem()):
            controller.raise_alarm("encoder", problem)
        controller.advance(now_ns)
        if controller.switches:
            self.serve_switches(controller)

    def serve_switches(self, controller: Controller) -> None:
        for output, on in controller.switches:
            self.set(output, on)
        controller.switches.clear()

    def close(self) -> None:
        # Last in, first out: every output goes off before anything is closed, even if a step raises.
        with contextlib.ExitStack() as steps:
            if self._bell is not None:
                steps.callback(os.close, self._bell)
            for part in (self._encoder, *self._inputs.values(), *self._outputs.values()):
                if part:
                    steps.callback(part.close)
            for device in self._inputs.values():
                steps.callback(setattr, device.pin, "when_changed", None)
            for device in self._outputs.values():
                steps.callback(device.off)
            self._inputs, self._outputs, self._encoder, self._bell = {}, {}, None, None

    def _listen(self, sensor: str, device: InputDevice, active_high: bool) -> None:
        # lgpio reports every pin on one thread, which an exception would end: this only queues the edge.
        def changed(ticks_s: float, level: int) -> None:
            self._edges.append(Edge(sensor, int(bool(level) == active_high), round(ticks_s * S)))
            if (bell := self._bell) is not None:
                os.eventfd_write(bell, 1)

        self._inputs[sensor] = device
        self._handlers.append(changed)
        device.pin.edges = "rising" if sensor == "encoder" else "both"
        device.pin.when_changed = changed


@contextlib.contextmanager
def open_pins(config: Config, factory: Factory | None = None, *, inputs: bool = True) -> Iterator[Pins]:
    """The Pi's own pins unless `factory` gives others. With `inputs`, the light is on meanwhile."""
    with contextlib.ExitStack() as stack:
        if factory is None:
            from edge.line.chip import open_chip

            factory = stack.enter_context(contextlib.closing(open_chip(config.runtime_folder)))
        pins = stack.enter_context(contextlib.closing(Pins(config, factory, inputs=inputs)))
        pins.set("light", inputs)
        yield pins
