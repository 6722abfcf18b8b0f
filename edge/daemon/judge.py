"""Gives each located tile its verdict, and changes models between two tiles."""

import queue
import threading
from collections.abc import Iterator
from pathlib import Path

from edge.config import Config
from edge.daemon.fit import load_for_line
from edge.daemon.models import shadow_path
from edge.daemon.shadow import Answer, Job, Shadow
from edge.errors import TilegateError
from edge.journal.keeper import PictureKeeper
from edge.line.messages import FromVision, Judged, Load, Loaded, Ready, Shadowed
from edge.line.routing import Rules, choose_gate
from edge.model.inspector import Inspector
from edge.vision.locate import Located
from edge.vision.optics import Optics

SHADOW_DIED = "The shadow stopped answering, and sorting goes on without it. Push it again."


class Judge:
    def __init__(self, config: Config, optics: Optics, keeper: PictureKeeper) -> None:
        self._config, self._optics, self._keeper = config, optics, keeper
        self._inspector = inspector = load_for_line(config, config.model, optics)
        self._rules = Rules.of(config.gates)
        self._doubtful = {gate.name for gate in config.gates if gate.scores}
        self._shadow: Shadow | None = None
        self._answers: queue.SimpleQueue[Answer | Shadow] = queue.SimpleQueue()
        self._loaded: queue.SimpleQueue[tuple[Loaded, Inspector | Shadow | None]] = queue.SimpleQueue()
        self._one_load = threading.Lock()
        self.ready = Ready(inspector.model_id, inspector.manifest.features)
        if (shadow := shadow_path(config.model)).exists():
            self.load(Load(str(shadow), shadow=True))

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[FromVision]:
        verdict = self._inspector.judge_located(located, began_s)
        doubtful = choose_gate(self._rules, verdict) in self._doubtful
        picture = self._keeper.keep(located.tile, verdict, located=not located.problem, doubtful=doubtful)
        yield Judged(lead_mm, verdict, picture=picture)
        # Only now that the verdict is on its way.
        if self._shadow and not located.problem:
            self._shadow.offer(Job(lead_mm, located.tile, verdict.reject, bool(picture)))

    def load(self, request: Load) -> None:
        """Tiles are judged as before until `tend` finds the model read and checked."""
        threading.Thread(target=self._load, args=[request], name="load", daemon=True).start()

    def tend(self) -> Iterator[FromVision]:
        """Call it between tiles."""
        while not self._loaded.empty():
            loaded, model = self._loaded.get()
            if isinstance(model, Inspector):
                self._inspector = model
            elif not loaded.problem:
                self.close()
                self._shadow = model
            yield loaded
        while not self._answers.empty():
            answer = self._answers.get()
            if isinstance(answer, Answer):
                yield self._compare(answer)
            elif answer is self._shadow:
                self._shadow = None
                yield Loaded("", True, problem=SHADOW_DIED)

    def close(self) -> None:
        if self._shadow:
            self._shadow.close()

    def _compare(self, answer: Answer) -> Shadowed:
        job, verdict, model = answer
        wanted = verdict.reject != job.rejected and not job.pictured
        picture = self._keeper.keep(job.tile, verdict, doubtful=True) if wanted else ""
        return Shadowed(job.lead_mm, verdict, model, picture)

    def _load(self, request: Load) -> None:
        with self._one_load:
            try:
                self._loaded.put(self._read(request))
            except Exception as error:  # Whatever is wrong with the new model, the old one sorts on.
                known = isinstance(error, TilegateError)
                problem = str(error) if known else f"It does not load: {error!r}. Train it again."
                self._loaded.put((Loaded(request.path, request.shadow, problem=problem), None))

    def _read(self, request: Load) -> tuple[Loaded, Inspector | Shadow | None]:
        if not request.shadow:
            inspector = load_for_line(self._config, Path(request.path), self._optics)
            return Loaded(request.path, False, inspector.model_id, inspector.manifest.features), inspector
        if not request.path:
            return Loaded("", True), None
        shadow = Shadow(self._config, Path(request.path), self._answers)
        return shadow.loaded, shadow
