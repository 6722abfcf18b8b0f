"""Gives each located tile its verdict, and changes models between two tiles."""

import queue
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edge.config import Config
from edge.daemon.fit import load_for_line
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.daemon.shadow import Answer, Job, Shadow
from edge.daemon.viewfinder import Viewfinder
from edge.drift.cells import with_cells
from edge.drift.signs import signs_of
from edge.errors import TilegateError
from edge.journal.keeper import PictureKeeper
from edge.line.messages import (
    Choose,
    FromVision,
    Judged,
    Load,
    Loaded,
    Look,
    Ready,
    Recipe,
    Shadowed,
    ToJudge,
    Tune,
)
from edge.line.routing import Rules, choose_gate
from edge.model.inspector import Inspector
from edge.model.threshold import with_threshold
from edge.vision.locate import Located
from edge.vision.optics import Optics

SHADOW_DIED = "The shadow stopped answering, and sorting goes on without it. Push it again."


class Running(NamedTuple):
    trained: Inspector
    inspector: Inspector
    """The same, with the recipe's threshold."""
    recipe: Recipe

    @classmethod
    def of(cls, trained: Inspector, name: str, path: Path | str, threshold: float | None) -> "Running":
        manifest, signs = trained.manifest, signs_of(trained.manifest, trained.describe)
        recipe = Recipe(name, str(path), manifest.classes, manifest.threshold, threshold, signs)
        return cls(trained, with_threshold(trained, threshold), recipe)


class Judge:
    def __init__(self, config: Config, optics: Optics, keeper: PictureKeeper) -> None:
        self._config, self._optics, self._keeper = config, optics, keeper
        self._recipes = Recipes(config.model)
        path = self._recipes.current()
        self._running = self._open(path.stem, path)
        self.viewfinder = Viewfinder(config.runtime_folder)
        self._rules = Rules.of(config.gates)
        self._doubtful = {gate.name for gate in config.gates if gate.scores}
        self._shadow: Shadow | None = None
        self._answers: queue.SimpleQueue[Answer | Shadow] = queue.SimpleQueue()
        self._loaded: queue.SimpleQueue[tuple[Loaded, Running | Shadow | None]] = queue.SimpleQueue()
        self._one_load = threading.Lock()
        self._start_shadow()

    @property
    def ready(self) -> Ready:
        _, inspector, recipe = self._running
        return Ready(inspector.model_id, inspector.manifest.features, recipe)

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[FromVision]:
        verdict = with_cells(self._running.inspector.judge_located(located, began_s), located.tile)
        doubtful = choose_gate(self._rules, verdict) in self._doubtful
        picture = self._keeper.keep(located.tile, verdict, located=not located.problem, doubtful=doubtful)
        yield Judged(lead_mm, verdict, picture=picture)
        # Only now that the verdict is on its way.
        if self._shadow and not located.problem:
            self._shadow.offer(Job(lead_mm, located.tile, verdict.reject, bool(picture)))

    def hear(self, request: ToJudge) -> None:
        """Tiles are judged as before until `tend` finds the model read and checked."""
        if isinstance(request, Look):
            self.viewfinder.want()
        else:
            threading.Thread(target=self._load, args=[request], name="load", daemon=True).start()

    def tend(self) -> Iterator[FromVision]:
        """Call it between tiles."""
        while not self._loaded.empty():
            loaded, model = self._loaded.get()
            if isinstance(model, Running):
                before, self._running = self._running, model
                if before.recipe.name != model.recipe.name:
                    self.close()
                    self._shadow = None
                    yield Loaded("", True)
                    self._start_shadow()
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

    def _start_shadow(self) -> None:
        if (shadow := shadow_path(self._recipes.path(self._running.recipe.name))).exists():
            self.hear(Load(str(shadow), shadow=True))

    def _load(self, request: Load | Choose | Tune) -> None:
        with self._one_load:
            try:
                self._loaded.put(self._read(request))
            except Exception as error:  # Whatever is wrong with the new model, the old one sorts on.
                known = isinstance(error, TilegateError)
                problem = str(error) if known else f"It does not load: {error!r}. Train it again."
                path, shadow = (request.path, request.shadow) if isinstance(request, Load) else ("", False)
                self._loaded.put((Loaded(path, shadow, problem=problem), None))

    def _read(self, request: Load | Choose | Tune) -> tuple[Loaded, Running | Shadow | None]:
        if not (isinstance(request, Load) and request.shadow):
            _, new, recipe = running = self._change(request)
            return Loaded(recipe.path, False, new.model_id, new.manifest.features, recipe=recipe), running
        if not request.path:
            return Loaded("", True), None
        shadow = Shadow(self._config, Path(request.path), self._answers)
        return shadow.loaded, shadow

    def _change(self, request: Load | Choose | Tune) -> Running:
        """A choice is on the disk before it runs, so that no restart can quietly undo it."""
        trained, _, recipe = self._running
        if isinstance(request, Tune):
            self._recipes.set_threshold(recipe.name, trained.model_id, request.threshold)
            return Running.of(trained, recipe.name, recipe.path, request.threshold)
        if isinstance(request, Load):
            return self._open(recipe.name, Path(request.path))
        running = self._open(request.recipe, self._recipes.path(request.recipe))
        self._recipes.choose(request.recipe)
        return running

    def _open(self, name: str, path: Path) -> Running:
        trained = load_for_line(self._config, path, self._optics)
        return Running.of(trained, name, path, self._recipes.threshold(name, trained.model_id))
