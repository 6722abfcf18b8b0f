"""The controller's side of changing models: it passes a request on to vision, and keeps the outcome.

Nothing is remembered here. Whenever vision starts it loads the recipe's files, which the asker updates.
"""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from edge.daemon.control import Change, SelectRecipe, SetShadow, SetThreshold, UseModel
from edge.journal.records import EventRecord, ModelRecord, Record
from edge.line.messages import Choose, Failed, FromVision, Load, Loaded, Ready, Recipe, ToVision, Tune
from edge.line.status import Status


def shadow_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}.shadow")


class Models:
    def __init__(self, send: Callable[[ToVision], None], record: Callable[[Record], None]) -> None:
        self._send, self._record = send, record
        self._asked: Change | None = None
        self._inspecting = False
        self._recipe = Recipe()
        self._model = self._shadow = self._problem = ""

    def ask(self, request: Change) -> None:
        if self._asked or not self._inspecting:
            self._problem = "The inspector is starting, or loading another model. Try again."
            return
        self._asked, self._problem = request, ""
        if isinstance(request, SelectRecipe):
            self._send(Choose(request.name))
        elif isinstance(request, SetThreshold):
            self._send(Tune(request.threshold))
        else:
            self._send(Load(request.path or "", shadow=isinstance(request, SetShadow)))

    def hear(self, message: FromVision, now_ns: int) -> None:
        if isinstance(message, Ready):
            self._inspecting, self._model, self._recipe = True, message.model, message.recipe
            path = message.recipe.path
            self._record(ModelRecord(at_ns=now_ns, model=message.model, path=path, features=message.features))
        elif isinstance(message, Failed):
            self._inspecting, self._asked, self._shadow = False, None, ""
        elif isinstance(message, Loaded):
            self._take(message, now_ns)

    def describe(self, status: Status) -> Status:
        return replace(
            status,
            inspecting=self._inspecting,
            recipe=self._recipe.name,
            classes=self._recipe.classes,
            threshold=_threshold(self._recipe),
            model_threshold=self._recipe.model_threshold,
            shadow=self._shadow,
            switching=self._asked is not None,
            switch_problem=self._problem,
        )

    def _take(self, loaded: Loaded, now_ns: int) -> None:
        asked = self._asked
        # A shadow also reports unasked: when vision starts, when the recipe changes, and if it dies.
        if isinstance(asked, SetShadow) != loaded.shadow or (
            isinstance(asked, SetShadow) and (asked.path or "") != loaded.path
        ):
            asked = None
        else:
            self._asked = None
        action, detail = self._words(asked, loaded)
        if loaded.shadow and not (asked and loaded.problem):
            self._shadow = loaded.model
        elif not loaded.problem:
            self._model, self._recipe = loaded.model, loaded.recipe
        if loaded.problem:
            self._problem = detail = loaded.problem
            action += " failed"
        if asked or loaded.problem:
            self._record(
                EventRecord(
                    at_ns=now_ns, kind="action", name=action, detail=detail, who=asked.who if asked else ""
                )
            )
        if loaded.model and not isinstance(asked, SetThreshold):
            model, path, features = loaded.model, loaded.path, loaded.features
            self._record(
                ModelRecord(at_ns=now_ns, model=model, path=path, features=features, shadow=loaded.shadow)
            )

    def _words(self, asked: Change | None, loaded: Loaded) -> tuple[str, str]:
        if loaded.shadow:
            return "shadow", f"{self._shadow or 'none'} -> {loaded.model or 'none'}"
        if isinstance(asked, SelectRecipe):
            return "recipe", f"{self._recipe.name} -> {loaded.recipe.name}"
        if isinstance(asked, SetThreshold):
            return "threshold", f"{_threshold(self._recipe):.4g} -> {_threshold(loaded.recipe):.4g}"
        return "rollback" if isinstance(
            asked, UseModel
        ) and asked.back else "push", f"{self._model} -> {loaded.model}"


def _threshold(recipe: Recipe) -> float:
    return recipe.threshold or recipe.model_threshold
