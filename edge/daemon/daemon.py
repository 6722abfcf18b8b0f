"""The controller's process: one loop that sleeps until an edge, a message or the next deadline.

It imports neither numpy nor the model, and nothing in the loop waits for another process or for a disk.
"""

import contextlib
import gc
import os
import select
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, Protocol

from gpiozero import Factory

from edge.config import Config
from edge.daemon.control import ControlSocket, Reply, Request
from edge.daemon.latch import Latch
from edge.daemon.recipes import Recipes
from edge.daemon.recorder import Recorder
from edge.daemon.requests import Requests, resumes
from edge.daemon.sidecar import Sidecar
from edge.daemon.supervisor import Supervisor
from edge.daemon.systemd import Notifier
from edge.line.controller import RUN_DOWN_NS, Controller
from edge.line.pins import Pins, open_pins
from edge.line.routing import Routing
from edge.terms.errors import TilegateError
from edge.terms.messages import LINES_OWN, Alive, Failed, FromVision, Ready, Recipe
from edge.terms.records import EventRecord, Record, TileRecord
from edge.terms.status import Status
from edge.terms.units import MS, NEVER, S

PRIORITY = 50
SPIN_NS = 300_000
"""Waking from sleep is not exact, so the last stretch before a gate moves is spent awake."""
SLACK_NS = 2 * MS
"""Other work waits while a gate is due within this time."""
CHORES_NS = 50 * MS
REQUESTS_NS = MS
"""The pause after each step for a client. A flood of requests cannot take the core."""
LINGER_NS = 300 * MS


class StandIn(Protocol):
    """A mock line, in place of the Pi's pins and all that is wired to them."""

    @property
    def pins(self) -> Factory: ...

    @property
    def due_ns(self) -> int: ...

    def feed(self, recipe: str, product: str) -> None:
        """The plant sends the tiles that the line is set for."""

    def start(self) -> None: ...

    def advance(self, now_ns: int) -> None: ...

    def clear_belt(self) -> None: ...

    def close(self) -> None: ...


def run_daemon(
    config: Config,
    stand_in: Callable[[Recipe], StandIn] | None = None,
    collect: Callable[[Any], str] | None = None,
    tiles: int | None = None,
    on_tile: Callable[[TileRecord], None] | None = None,
) -> Status:
    """Sorts until SIGTERM or Ctrl-C, or until `tiles` tiles are through.

    With `collect`, that gets each located tile in place of the model, no gate moves, and nothing is recorded.
    """
    recipes, recipe = Recipes(config.model), LINES_OWN
    with contextlib.suppress(TilegateError):  # Vision says what is wrong, once the outputs are idle.
        recipe = recipes.starting()
    if not collect and not recipes.current().is_file():
        raise TilegateError(
            f"There is no model at {config.model}. Correct `model` in the configuration, "
            "or begin with `tilegate recipe new NAME`."
        )
    # Undone in reverse, so the outputs are off before anything that could hang is closed.
    with contextlib.ExitStack() as stack:
        latch = stack.enter_context(closing(Latch(config.runtime_folder)))
        notifier = stack.enter_context(closing(Notifier()))
        vision = stack.enter_context(closing(Supervisor(config, recipe, collect)))
        vision.tend(time.monotonic_ns())
        rules = Routing.of(config.gates)
        journal = (
            None if collect else stack.enter_context(Recorder(config.journal, rules, config.runtime_folder))
        )
        sidecar = None if collect else stack.enter_context(closing(Sidecar(config)))
        mock = stack.enter_context(closing(stand_in(recipe))) if stand_in else None
        with _real_time(inherited=True):  # by lgpio's threads, which deliver the edges
            pins = stack.enter_context(open_pins(config, mock.pins if mock else None))
        stack.enter_context(_real_time(inherited=False))
        daemon = Daemon(config, recipe, pins, vision, journal, sidecar, notifier, latch, mock, on_tile)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, daemon.ask_to_stop))
        return daemon.run(tiles)


class Daemon:
    def __init__(
        self,
        config: Config,
        recipe: Recipe,
        pins: Pins,
        vision: Supervisor,
        journal: Recorder | None,
        sidecar: Sidecar | None,
        notifier: Notifier,
        latch: Latch,
        mock: StandIn | None,
        on_tile: Callable[[TileRecord], None] | None,
    ) -> None:
        self._config, self._pins, self._vision, self._journal = config, pins, vision, journal
        self._notifier, self._latch, self._mock, self._on_tile = notifier, latch, mock, on_tile
        self._sidecar = sidecar
        self._log: deque[bytes] = deque(maxlen=200)
        self._ready = self._stop_asked = False
        self._start_failure = self._picture_problem = ""
        self._chores_ns = self._requests_ns = 0
        # A full collection over all that was imported would take longer than a gate may be late.
        gc.freeze()
        now_ns = time.monotonic_ns()
        self._controller = Controller(config, now_ns, pins.eye_blocked, latch.left, recipe)
        self._requests = Requests(
            journal.run if journal else "", vision.send, self._controller.records.append
        )
        if not journal:
            self._controller.set_trial(True, now_ns)
        pins.serve(self._controller, now_ns)

    def ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def run(self, tiles: int | None) -> Status:
        controller = self._controller
        with closing(ControlSocket(self._config.runtime_folder, self._answer)) as control:
            while not (
                self._stop_asked or self._start_failure or controller.ledger.settled >= (tiles or NEVER)
            ):
                self._turn(control)
            self._notifier.say("STOPPING=1")
            controller.stop(time.monotonic_ns())
            until_ns = time.monotonic_ns() + (RUN_DOWN_NS if self._stop_asked else 0)
            while controller.tiles_in_flight and time.monotonic_ns() < until_ns:
                self._turn(control)
            controller.close(time.monotonic_ns())
            self._pins.serve_switches(controller)
            self._pass_on(time.monotonic_ns())
            if self._config.mqtt and self._ready:
                self._linger(control)
        self._write_log()
        self._latch.remember(controller.left_by_a_stop)
        gc.unfreeze()
        if self._start_failure:
            raise TilegateError(self._start_failure)
        return controller.status(time.monotonic_ns())

    def _linger(self, control: ControlSocket) -> None:
        """Lets the last tiles be fetched and published."""
        until_ns = time.monotonic_ns() + LINGER_NS
        while (left_ns := until_ns - time.monotonic_ns()) > 0:
            for client in select.select(control.descriptors, [], [], left_ns / S)[0][:1]:
                control.serve(client)

    def _turn(self, control: ControlSocket) -> None:
        controller = self._controller
        now_ns = self._serve_pins()
        self._hear(self._vision.receive(now_ns), now_ns)
        wake_ns = min(controller.due_ns, controller.gate_due_ns - SPIN_NS)
        if self._mock:
            wake_ns = min(wake_ns, self._mock.due_ns)
        clients = []
        # Only on a line so fast that it never has slack do the chores go ahead without.
        if controller.gate_due_ns - now_ns > SLACK_NS or now_ns > self._chores_ns + 10 * CHORES_NS:
            if now_ns >= self._chores_ns:
                self._do_chores(now_ns)
            self._pass_on(now_ns)
            clients = control.descriptors if now_ns >= self._requests_ns else []
            wake_ns = min(wake_ns, self._chores_ns, NEVER if clients else self._requests_ns)
        else:
            self._tell_vision(now_ns)
        wait_s = max(0, min(wake_ns, controller.due_ns) - time.monotonic_ns()) / S
        # select, unlike poll and epoll, takes its timeout in microseconds.
        readable = select.select(
            [*self._pins.descriptors, *self._vision.descriptors, *clients], [], [], wait_s
        )[0]
        if controller.gate_due_ns - time.monotonic_ns() <= SPIN_NS:
            while time.monotonic_ns() < controller.gate_due_ns:
                pass
            return
        asking = [client for client in clients if client in readable]
        if asking and controller.gate_due_ns - time.monotonic_ns() > SLACK_NS:
            control.serve(asking[0])
            self._requests_ns = time.monotonic_ns() + REQUESTS_NS

    def _serve_pins(self) -> int:
        now_ns = time.monotonic_ns()
        if self._mock:
            self._mock.advance(now_ns)
        self._pins.serve(self._controller, now_ns)
        if self._mock:
            self._mock.feed(*self._controller.products.coming[:2])
        return now_ns

    def _hear(self, messages: list[FromVision], now_ns: int) -> None:
        for message in messages:
            if isinstance(message, Alive):
                self._picture_problem = message.journal_problem
            elif isinstance(message, Failed) and not (self._ready and self._journal):
                self._start_failure = message.reason  # Starting it again would not help.
            else:
                self._controller.hear(message, now_ns)
                self._requests.models.hear(message, now_ns)
            if isinstance(message, Ready):
                self._ready = True
                self._notifier.say("READY=1")
                if self._mock:
                    self._mock.start()
        if messages:
            self._serve_pins()

    def _do_chores(self, now_ns: int) -> None:
        self._chores_ns = now_ns + CHORES_NS
        self._latch.remember(self._controller.left_by_a_crash(now_ns))
        self._hear(self._vision.tend(now_ns), now_ns)
        if self._journal:
            self._controller.journal_says(self._journal.poll() or self._picture_problem)
        if self._sidecar and self._ready:
            self._sidecar.tend(now_ns)
        self._write_log()
        # Fed from this loop and no other: the pins have just been served, and vision has been seen to
        # make progress or is being replaced.
        self._notifier.feed_watchdog(now_ns)

    def _tell_vision(self, now_ns: int) -> None:
        for message in self._controller.take_for_vision(now_ns):
            self._vision.send(message)

    def _pass_on(self, now_ns: int) -> None:
        self._tell_vision(now_ns)
        controller = self._controller
        if controller.records:
            self._latch.remember(controller.left_by_a_crash(now_ns))
            for record in controller.records:
                self._record(record)
            controller.records.clear()

    def _record(self, record: Record) -> None:
        self._requests.note(record)
        if self._journal:
            self._journal.record(record)
        if isinstance(record, TileRecord) and self._on_tile:
            self._on_tile(record)
        if isinstance(record, EventRecord):
            detail = f": {record.detail}" if record.detail else ""
            self._log.append(f"{record.kind} {record.name}{detail}\n".encode()[-select.PIPE_BUF :])
            if record.kind == "state":
                self._notifier.say(f"STATUS={record.name}")

    def _write_log(self) -> None:
        """A terminal that is paused, or a pipe that nobody reads, must not hold up the line."""
        with contextlib.suppress(OSError):
            while self._log and select.select([], [2], [], 0)[1]:
                os.write(2, self._log.popleft())

    def _answer(self, request: Request) -> Reply:
        if self._mock and resumes(request, self._controller):
            self._mock.clear_belt()
            self._serve_pins()
        return self._requests.answer(request, self._controller, time.monotonic_ns())


@contextlib.contextmanager
def _real_time(*, inherited: bool) -> Iterator[None]:
    """Real-time priority where it is granted, as the service's unit does. Otherwise the usual one."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    interval_s = sys.getswitchinterval()
    sys.setswitchinterval(0.0001)
    with contextlib.suppress(PermissionError):
        policy = os.SCHED_FIFO if inherited else os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        os.sched_setscheduler(0, policy, os.sched_param(PRIORITY))
    try:
        yield
    finally:
        sys.setswitchinterval(interval_s)
        with contextlib.suppress(PermissionError):
            # Only a privileged process may clear that flag once it is set.
            os.sched_setscheduler(0, before[0] | os.sched_getscheduler(0) & os.SCHED_RESET_ON_FORK, before[1])
