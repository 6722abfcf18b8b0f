"""Gives each located tile its verdict, and changes models between two tiles."""

import queue
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edge.config import Config
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.daemon.shadow import Answer, Job, Shadow
from edge.daemon.viewfinder import Viewfinder
from edge.journal.keeper import PictureKeeper
from edge.journal.model_copies import ModelCopies
from edge.line.routing import Routing, check_grades, choose_gate
from edge.station.fit import line_station, ready_with
from edge.station.optics import Optics
from edge.station.rule_files import rules_beside
from edge.station.station import Station
from edge.terms.changes import Change, SelectRecipe, SetRules, SetShadow, SetThreshold, UseModel
from edge.terms.errors import TilegateError
from edge.terms.messages import Asked, Changed, FromVision, Judged, Look, Ready, Shadowed, ToJudge
from edge.vision.located import Located

SHADOW_DIED = "The shadow stopped answering, and sorting goes on without it. Push it again."
UNASKED = 0


class Running(NamedTuple):
    trained: Station
    station: Station
    """The same, with the recipe's threshold."""
    ready: Ready

    @classmethod
    def of(cls, trained: Station, name: str, threshold: float | None) -> "Running":
        return cls(trained, trained.with_threshold(threshold), ready_with(trained, name, threshold))


class Judge:
    def __init__(self, config: Config, optics: Optics, keeper: PictureKeeper) -> None:
        self._config, self._optics, self._keeper = config, optics, keeper
        self._recipes = Recipes(config.model)
        self._copies = ModelCopies(config.journal)
        path = self._recipes.current()
        self._run(self._open(path.stem, path))
        self.viewfinder = Viewfinder(config.runtime_folder)
        self._routing = Routing.of(config.gates)
        self._doubtful = {gate.name for gate in config.gates if gate.scores}
        self._shadow: Shadow | None = None
        self._answers: queue.SimpleQueue[Answer | Shadow] = queue.SimpleQueue()
        self._loaded: queue.SimpleQueue[tuple[int, Running | Shadow | str | None]] = queue.SimpleQueue()
        """After a request's id: the new model, the new shadow or none, or what went wrong."""
        self._one_load = threading.Lock()
        self._start_shadow()

    @property
    def ready(self) -> Ready:
        return self._running.ready

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[FromVision]:
        verdict = self._running.station.judge(located, began_s)
        doubtful = choose_gate(self._routing, verdict) in self._doubtful or bool(verdict.defects)
        picture = self._keeper.keep(located.tile, verdict, located=not located.problem, doubtful=doubtful)
        yield Judged(lead_mm, verdict, picture=picture)
        # Only now that the verdict is on its way.
        if self._shadow and not located.problem:
            self._shadow.offer(Job(lead_mm, located.tile, verdict.reject, bool(picture)))

    def hear(self, message: ToJudge) -> None:
        """Tiles are judged as before until `tend` finds the model read and checked."""
        if isinstance(message, Look):
            self.viewfinder.want()
        else:
            threading.Thread(target=self._load, args=[message], name="load", daemon=True).start()

    def tend(self) -> Iterator[FromVision]:
        """Call it between tiles."""
        while not self._loaded.empty():
            number, loaded = self._loaded.get()
            if isinstance(loaded, Running):
                before = self.ready
                self._run(loaded)
                if (before.recipe.name, before.recipe.rules) != (
                    self.ready.recipe.name,
                    self.ready.recipe.rules,
                ):
                    self._use_shadow(None)
                    self._start_shadow()
            elif not isinstance(loaded, str):
                self._use_shadow(loaded)
            yield self._changed(number, loaded if isinstance(loaded, str) else "")
        while not self._answers.empty():
            answer = self._answers.get()
            if isinstance(answer, Answer):
                yield self._compare(answer)
            elif answer is self._shadow:
                self._shadow = None
                yield self._changed(UNASKED, SHADOW_DIED)

    def close(self) -> None:
        self._copies.close()
        self._use_shadow(None)

    def _run(self, running: Running) -> None:
        self._running = running
        self._optics.framing = running.station.optics.framing

    def _changed(self, number: int, problem: str) -> Changed:
        return Changed(number, self.ready, self._shadow.model if self._shadow else None, problem)

    def _use_shadow(self, shadow: Shadow | None) -> None:
        if self._shadow:
            self._shadow.close()
        self._shadow = shadow

    def _compare(self, answer: Answer) -> Shadowed:
        job, verdict, model = answer
        wanted = verdict.reject != job.rejected and not job.pictured
        picture = self._keeper.keep(job.tile, verdict, doubtful=True) if wanted else ""
        return Shadowed(job.lead_mm, verdict, model, picture)

    def _start_shadow(self) -> None:
        if (shadow := shadow_path(self._recipes.path(self.ready.recipe.name))).exists():
            self.hear(Asked(UNASKED, SetShadow(path=str(shadow))))

    def _load(self, asked: Asked) -> None:
        with self._one_load:
            try:
                self._loaded.put((asked.id, self._read(asked.change)))
            except TilegateError as error:
                self._loaded.put((asked.id, str(error)))
            except Exception as error:  # Whatever is wrong with the new model, the old one sorts on.
                self._loaded.put((asked.id, f"It does not load: {error!r}. Train it again."))

    def _read(self, change: Change) -> Running | Shadow | None:
        """A choice is on the disk before it runs, so that no restart can quietly undo it."""
        trained, _, ready = self._running
        match change:
            case SetShadow():
                return self._open_shadow(Path(change.path)) if change.path else None
            case SetThreshold():
                if change.threshold is not None and trained.model.manifest.all_pass:
                    raise TilegateError("Every grade of this model passes, so it has no threshold to set.")
                self._recipes.set_threshold(ready.recipe.name, ready.model, change.threshold)
                return Running.of(trained, ready.recipe.name, change.threshold)
            case SetRules():
                check_grades(self._routing, change.rules.grades)
                trained = trained.with_rules(change.rules)
                self._recipes.set_rules(ready.recipe.name, trained.rules)
                return Running.of(trained, ready.recipe.name, ready.recipe.threshold)
            case UseModel():
                return self._open(ready.recipe.name, Path(change.path))
            case SelectRecipe():
                running = self._open(change.name, self._recipes.path(change.name))
                self._recipes.choose(change.name)
                return running

    def _open(self, name: str, path: Path) -> Running:
        trained = line_station(self._config, path, self._optics, rules_beside(self._recipes.path(name)))
        running = Running.of(trained, name, self._recipes.threshold(name, trained.model.model_id))
        self._copies.keep(trained.model.model_id, trained.model.bundle.pack())
        return running

    def _open_shadow(self, path: Path) -> Shadow:
        shadow = Shadow(self._config, path, self._answers)
        self._copies.keep(shadow.model.model, shadow.bundle)
        return shadow
