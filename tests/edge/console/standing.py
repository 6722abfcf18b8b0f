"""A real controller whose belt stands still, so that it has just the alarms that a test raises."""

import asyncio
import contextlib
import select
import threading
import time

from edge.config import load_config
from edge.console.server import ConsoleServer
from edge.daemon.control import ControlSocket
from edge.daemon.requests import Requests
from edge.line.controller import Controller
from edge.plant.modbus import ModbusServer
from edge.plant.poller import Poller
from tests.edge.console.lines import FAST_BELT, fetch, free_port
from tests.edge.daemon.running import wait_for

SECTIONS = """
mock = {{}}
console = {{ port = {console}, tls = {tls} }}
modbus = {{ host = "127.0.0.1", port = {modbus}, allow_writes = true, recipes = ["a", "b"] }}
"""


class StandingLine:
    """With its control socket, console and Modbus, on threads. `to_vision` gathers the changes asked for."""

    def __init__(self, folder, tls=False):
        (folder / "line.toml").write_text(
            FAST_BELT + SECTIONS.format(console=free_port(), modbus=free_port(), tls=str(tls).lower())
        )
        self.config = load_config(folder / "line.toml")
        self.config.runtime_folder.mkdir()
        self.url = self.config.console.url
        self._poller, self._ended, self._threads = Poller(self.config.runtime_folder), False, []
        self.restart("first")

    def restart(self, run):
        """The controller alone, with its alarms' numbers from the beginning."""
        self.to_vision = []
        self.controller = Controller(self.config, time.monotonic_ns())
        self.requests = Requests(run, self.to_vision.append, self.controller.records.append)

    def __enter__(self):
        for job in (self._answer, self._poll, lambda: asyncio.run(self._serve())):
            self._threads.append(threading.Thread(target=job, daemon=True))
            self._threads[-1].start()
        wait_for(self._is_up)
        return self

    def __exit__(self, *_):
        self._ended = True
        for thread in self._threads:
            thread.join()

    @property
    def alarms(self):
        return list(self.controller.condition.alarms)

    def raise_alarm(self, code):
        self.controller.raise_alarm(code, "")
        self.settle()
        return self.controller.condition.alarms[code].number

    def end_alarm(self, code):
        """As somebody elsewhere would."""
        self.controller.acknowledge([self.controller.condition.alarms[code].number], time.monotonic_ns())

    def settle(self):
        beats = self._poller.view.beats
        wait_for(lambda: self._poller.view.beats > beats + 1)

    def _is_up(self):
        with contextlib.suppress(OSError):
            return fetch(self.config.console.port, "/healthz").status == 200

    def _answer(self):
        def answer(request):
            return self.requests.answer(request, self.controller, time.monotonic_ns())

        with contextlib.closing(ControlSocket(self.config.runtime_folder, answer)) as control:
            while not self._ended:
                for descriptor in select.select(control.descriptors, [], [], 0.05)[0]:
                    control.serve(descriptor)

    def _poll(self):
        while not self._ended:
            self._poller.poll()
            time.sleep(0.01)

    async def _serve(self):
        servers = (ModbusServer(self.config, self._poller), ConsoleServer(self.config, self._poller))
        tasks = [asyncio.create_task(server.serve()) for server in servers]
        while not self._ended and not any(task.done() for task in tasks):
            await asyncio.sleep(0.05)
