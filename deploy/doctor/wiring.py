"""The wiring test: shows the inputs as they change, and pulses one output when asked."""

import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.config import Config
from edge.daemon.latch import Latch
from edge.line.pins import Pins, open_pins
from edge.sim.mock_line import MockLine
from edge.terms.errors import TilegateError

SIGNAL_PULSE_MS = 500.0
REDRAW_S = 0.05
STOPPERS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP}


def pulses_ms(config: Config) -> dict[str, float]:
    """What may be pulsed, and for how long. Never line-OK, which could start the belt."""
    signals = {name: SIGNAL_PULSE_MS for name in ("alarm", "light") if name in config.outputs}
    return {f"gate:{gate.name}": gate.pulse_ms for gate in config.gates} | signals


def pulse_gate(config: Config, name: str) -> None:
    output = f"gate:{name}"
    if output not in config.outputs:
        raise TilegateError(
            f"There is no gate `{name}`. Name one of: {', '.join(g.name for g in config.gates)}."
        )
    with _opened(config) as (pins, _):
        print(_pulse(pins, config, output))


def watch_wiring(config: Config) -> None:
    choices = {str(number): output for number, output in enumerate(pulses_ms(config), 1)}
    with _opened(config) as (pins, mock):
        print(
            "Line-OK stays off. Keep hands clear of the gates. Type a number and Enter to pulse, or q to end."
        )
        for key, output in choices.items():
            print(f"  {key}  {output}, on GPIO {config.outputs[output][0]}")
        counts = dict.fromkeys(config.inputs, 0) | ({"encoder": 0} if config.encoder else {})
        shown, typed = "", b""
        while True:
            if mock:
                mock.advance(time.monotonic_ns())
            for edge in pins.read():
                counts[edge.sensor] += edge.value
            if (state := _state(config, pins, counts)) != shown:
                shown = state
                print(f"\r\033[K{state} > " if sys.stdout.isatty() else f"{state}\n", end="", flush=True)
            if not select.select([sys.stdin], [], [], REDRAW_S)[0]:
                continue
            if not (more := os.read(sys.stdin.fileno(), 256)):
                return
            *lines, typed = (typed + more).split(b"\n")
            for key in (line.decode(errors="replace").strip().lower() for line in lines):
                if key == "q":
                    return
                print(_pulse(pins, config, choices[key]) if key in choices else "Type a listed number, or q.")
                shown = ""


def _state(config: Config, pins: Pins, counts: dict[str, int]) -> str:
    levels = pins.levels
    return (
        " | ".join(
            f"encoder {count} edges, {count * config.encoder.mm_per_edge:.0f} mm"
            if name == "encoder" and config.encoder
            else f"{name} {'ON' if levels[name] else 'off'} ({count} times)"
            for name, count in counts.items()
        )
        or "no inputs"
    )


def _pulse(pins: Pins, config: Config, output: str) -> str:
    length_ms = pulses_ms(config)[output]
    # Neither Ctrl-Z nor a dropped ssh session may come between on and off.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPERS)
    try:
        pins.set(output, True)
        time.sleep(length_ms / 1000)
    finally:
        pins.set(output, False)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return f"Pulsed {output} for {length_ms:g} ms."


@contextmanager
def _opened(config: Config) -> Iterator[tuple[Pins, MockLine | None]]:
    with ExitStack() as stack:
        stack.enter_context(closing(Latch(config.runtime_folder)))
        mock = stack.enter_context(closing(MockLine(config))) if config.mock else None
        # lgpio's threads inherit this mask, so that no signal can reach the process through them either.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPERS)
        try:
            pins = stack.enter_context(open_pins(config, mock.pins if mock else None))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        pins.set("light", False)
        if mock:
            mock.start()
        yield pins, mock
