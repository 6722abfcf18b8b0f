"""Gives each located tile its verdict, and loads other recipes while it does."""

import queue
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from edge.config import Config
from edge.config.recipe import RecipeSettings, product_of
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.daemon.shadow import Answer, Job, Shadow
from edge.daemon.sight import View
from edge.daemon.tap import TileTap
from edge.daemon.viewfinder import Viewfinder
from edge.journal.keeper import PictureKeeper
from edge.journal.model_copies import ModelCopies
from edge.line.routing import Routing, choose_gate
from edge.model.recipe import RecipeFile
from edge.station.fit import Fitted, OpticsFor, camera_optics, fit_recipe
from edge.station.optics import Optics
from edge.terms.changes import Change, SelectRecipe, SetProduct, SetRules, SetShadow, SetThreshold, UseModel
from edge.terms.errors import TilegateError
from edge.terms.messages import (
    SET_UP,
    Asked,
    Changed,
    FromVision,
    Judged,
    Look,
    Prepared,
    Ready,
    Shadowed,
    Tap,
    ToJudge,
)
from edge.vision.located import Located

SHADOW_DIED = "The shadow stopped answering, and sorting goes on without it. Push it again."
UNASKED = 0


class Next(NamedTuple):
    """A recipe that has passed its checks."""

    fitted: Fitted
    keep: Callable[[], None] = lambda: None
    """Stores it, or the choice of it, so that no restart can quietly undo the change."""

    @property
    def view(self) -> View:
        return View(self.fitted.config, self.fitted.optics)


class Judge:
    def __init__(self, line: Config, keeper: PictureKeeper, optics_for: OpticsFor = camera_optics) -> None:
        self._line, self._keeper, self._optics_for = line, keeper, optics_for
        self._recipes = Recipes(line.model)
        self._copies = ModelCopies(line.journal)
        self._view: View | None = None
        name = self._recipes.current().stem
        self._run(self._fit(name, self._recipes.read(name)))
        self.next: Next | None = None
        """Another product, which waits for `conclude`."""
        self._next_id = UNASKED
        self.viewfinder, self._tap = Viewfinder(line.runtime_folder), TileTap(line.runtime_folder)
        self._doubtful = {gate.name for gate in line.gates if gate.scores}
        self._shadow: Shadow | None = None
        self._answers: queue.SimpleQueue[Answer | Shadow] = queue.SimpleQueue()
        self._loaded: queue.SimpleQueue[tuple[int, Next | Shadow | str | None]] = queue.SimpleQueue()
        """After a request's id: the new recipe, the new shadow or none, or what went wrong."""
        self._one_load = threading.Lock()
        self._start_shadow()

    @property
    def ready(self) -> Ready:
        return self._running.ready

    @property
    def view(self) -> View:
        assert self._view
        return self._view

    def check_camera(self) -> None:
        """Call it once the camera is open, and has told its make."""
        if bundle := self._running.file.bundle:
            self.view.optics.check_model(bundle.manifest.camera, bundle.manifest.colour)

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[FromVision]:
        if station := self._running.station:
            verdict = station.judge(located, began_s)
            doubtful = choose_gate(self._routing, verdict) in self._doubtful or bool(verdict.defects)
            picture = self._keeper.keep(located.tile, verdict, located=not located.problem, doubtful=doubtful)
            yield Judged(lead_mm, verdict, picture=picture)
            # Only now that the verdict is on its way.
            if self._shadow and not located.problem:
                self._shadow.offer(Job(lead_mm, located.tile, verdict.reject, bool(picture)))
        else:
            yield Judged(lead_mm, None, SET_UP)
        if self._tap.wanted:
            self._tap.offer(located, self.ready.recipe.name, self.view.optics.record)

    def hear(self, message: ToJudge) -> None:
        """Tiles are judged as before until `tend` finds the recipe read and checked."""
        if isinstance(message, Look):
            self.viewfinder.want()
        elif isinstance(message, Tap):
            self._tap.want()
        else:
            threading.Thread(target=self._load, args=[message], name="load", daemon=True).start()

    def tend(self) -> Iterator[FromVision]:
        """Call it between tiles."""
        while not self._loaded.empty():
            number, loaded = self._loaded.get()
            if isinstance(loaded, Next) and self._is_other_product(loaded.fitted):
                self.next, self._next_id = loaded, number
                yield Prepared(loaded.fitted.ready.recipe)
                continue
            if isinstance(loaded, Next):
                self._change_to(loaded.fitted)
            elif not isinstance(loaded, str):
                self._use_shadow(loaded)
            yield self._changed(number, loaded if isinstance(loaded, str) else "")
        self._tap.tend()
        while not self._answers.empty():
            answer = self._answers.get()
            if isinstance(answer, Answer):
                yield self._compare(answer)
            elif answer is self._shadow:
                self._shadow = None
                yield self._changed(UNASKED, SHADOW_DIED)

    def conclude(self, problem: str) -> Changed:
        """Ends the changeover to `next`. With a `problem`, the old product runs on."""
        assert self.next
        if not problem:
            self._change_to(self.next.fitted)
        self.next = None
        return self._changed(self._next_id, problem)

    def close(self) -> None:
        self._copies.close()
        self._tap.close()
        self._use_shadow(None)

    def _is_other_product(self, fitted: Fitted) -> bool:
        now, then = self.ready.recipe, fitted.ready.recipe
        return (now.name, now.product) != (then.name, then.product)

    def _change_to(self, fitted: Fitted) -> None:
        """A shadow judges by the recipe's own camera and rules."""
        stale = self._is_other_product(fitted) or fitted.ready.recipe.rules != self.ready.recipe.rules
        self._run(fitted)
        if stale:
            self._use_shadow(None)
            self._start_shadow()

    def _run(self, fitted: Fitted) -> None:
        self._running, self._view = fitted, View(fitted.config, fitted.optics)
        self._routing = Routing.of(fitted.config.gates)
        fitted.optics.framing = fitted.station.optics.framing if fitted.station else None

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
        if self.ready.model and (shadow := shadow_path(self._recipes.path(self.ready.recipe.name))).exists():
            self.hear(Asked(UNASKED, SetShadow(path=str(shadow))))

    def _load(self, asked: Asked) -> None:
        with self._one_load:
            try:
                loaded = self._read(asked.change)
                if isinstance(loaded, Next) and not self._is_other_product(loaded.fitted):
                    loaded.keep()
                self._loaded.put((asked.id, loaded))
            except TilegateError as error:
                self._loaded.put((asked.id, str(error)))
            except Exception as error:  # Whatever is wrong with the new model, the old one sorts on.
                self._loaded.put((asked.id, f"It does not load: {error!r}. Train it again."))

    def _read(self, change: Change) -> Next | Shadow | None:
        name, settings = self.ready.recipe.name, self._running.file.settings
        match change:
            case SetShadow():
                return self._open_shadow(Path(change.path)) if change.path else None
            case SetThreshold():
                return self._edited(replace(settings, threshold=change.threshold), may_lapse=True)
            case SetRules():
                return self._edited(replace(settings, rules=change.rules))
            case SetProduct():
                if change.recipe != name:
                    raise TilegateError(f"The line is now on `{name}`, and no longer on `{change.recipe}`.")
                return self._edited(replace(settings, **asdict(product_of(change.product))))
            case UseModel():
                path = Path(change.path)
                file = self._recipes.read(name, path)
                if file.plain and not change.back:
                    file = file._replace(settings=replace(settings, threshold=file.settings.threshold))
                return Next(self._fit(name, file, path))
            case SelectRecipe():
                fitted = self._fit(change.name, self._recipes.read(change.name))
                return Next(fitted, partial(self._recipes.choose, change.name))

    def _edited(self, settings: RecipeSettings, may_lapse: bool = False) -> Next:
        """A file that holds another model is never written over. What `may_lapse` then lasts as long as this model."""
        name, running = self.ready.recipe.name, self._running.file
        stored, file = self._recipes.read(name), RecipeFile(running.bundle, settings)
        if stored[:2] == running[:2]:
            return Next(self._fit(name, file), partial(self._recipes.write, name, file))
        if may_lapse and stored.bundle != running.bundle:
            return Next(self._fit(name, file))
        raise TilegateError(
            f"The file of `{name}` is not the recipe that runs, and would be lost. Switch to `{name}` again first."
        )

    def _fit(self, name: str, file: RecipeFile, path: Path | None = None) -> Fitted:
        fitted = fit_recipe(self._line, file, path or self._recipes.path(name), name, self._optics)
        if file.bundle:
            self._copies.keep(fitted.ready.model, file.bundle.pack())
        return fitted

    def _optics(self, line: Config, config: Config) -> Optics:
        """Those that the pairing has, unless the tiles are to be seen otherwise."""
        if self._view and (config.camera, config.size) == (self._view.config.camera, self._view.config.size):
            return self._view.optics
        optics = self._optics_for(line, config)
        optics.identity = self._view.optics.identity if self._view else None
        return optics

    def _open_shadow(self, path: Path) -> Shadow:
        shadow = Shadow(self._line, self.ready.recipe.name, self._running.file.settings, path, self._answers)
        self._copies.keep(shadow.model.model, shadow.bundle)
        return shadow
