"""A real controller whose belt stands still, so that it has just the alarms that a test raises."""

import asyncio
import contextlib
import itertools
import select
import threading
import time

import cv2

from edge.config import load_config
from edge.console.server import ConsoleServer
from edge.daemon.control import ControlSocket
from edge.daemon.requests import Requests
from edge.journal.picture_folder import TILE_SUFFIX
from edge.line.controller import Controller
from edge.model.model import Model
from edge.plant.modbus import ModbusServer
from edge.plant.poller import Poller
from edge.terms.messages import Ready, Recipe
from tests.edge.console.lines import FAST_BELT, fetch, free_port
from tests.edge.daemon.running import wait_for
from tests.edge.journal.samples import store, tile

SECTIONS = """
mock = {{}}
console = {{ port = {console}, tls = {tls}, host = "{host}" }}
modbus = {{ host = "127.0.0.1", port = {modbus}, allow_writes = true, recipes = ["a", "b"] }}
"""


class StandingLine:
    """With its control socket, console and Modbus, on threads. `to_vision` gathers the changes asked for."""

    def __init__(self, folder, tls=False, host="127.0.0.1", belt=FAST_BELT):
        ports = {"console": free_port(), "modbus": free_port()}
        (folder / "line.toml").write_text(belt + SECTIONS.format(**ports, tls=str(tls).lower(), host=host))
        self.config = load_config(folder / "line.toml")
        self.config.runtime_folder.mkdir()
        self.url = self.config.console.url.replace(host, "127.0.0.1")
        self.folder, self._model, self._recipe = self.config.journal.folder, "", ""
        self._poller, self._ended, self._threads = Poller(self.config.runtime_folder), False, []
        self._numbers = itertools.count(101)
        self.restart("first")

    def restart(self, run):
        """The controller alone, with its alarms' numbers from the beginning."""
        self.to_vision = []
        self.controller = Controller(self.config, time.monotonic_ns())
        self.requests = Requests(run, self.to_vision.append, self.controller.records.append)

    def __enter__(self):
        self._ended = False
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

    def load(self, model_path, recipe=""):
        """As if vision had come up with this model, or with none."""
        model = Model(model_path) if model_path else None
        self._model, self._recipe = model.model_id if model else "", recipe
        threshold, features = (model.manifest.threshold, model.manifest.features) if model else (0, ())
        ready = Ready(self._model, features, Recipe(recipe, str(model_path), model_threshold=threshold))
        self.controller.records.clear()
        self.requests.models.hear(ready, 0)
        self.commit()
        self.controller.hear(ready, time.monotonic_ns())
        self.controller.records.clear()
        self.settle()

    def sort(self, verdicts, pixels=None, at_ms=None, **changes):
        """Records tiles as if they had gone by, numbered from 101. With `pixels`, each that is judged has a picture."""
        picture = "" if pixels is None else f"a{TILE_SUFFIX}"
        if picture:
            (self.folder / "pictures").mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(self.folder / "pictures" / picture), pixels)
        for verdict in verdicts:
            own = {"model": self._model, "recipe": self._recipe, "picture": picture * bool(verdict)}
            self.controller.records.append(tile(next(self._numbers), verdict, **own | changes))
        self.commit(at_ms)
        self.settle()

    def commit(self, at_ms=None):
        """Puts all that has been recorded into the journal."""
        records = [self.controller.records.pop(0) for _ in range(len(self.controller.records))]
        offset_ns = time.time_ns() - time.monotonic_ns()
        store(self.folder, [(at_ms or (one.at_ns + offset_ns) // 10**6, one) for one in records])
        for record in records:
            self.requests.note(record)

    def raise_alarm(self, code, detail=""):
        self.controller.raise_alarm(code, detail)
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
