"""The controller's side of changing models: it passes a request on to vision, and keeps the outcome.

Nothing is remembered here. Whenever vision starts it loads the recipe's files, which the asker updates.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from edge.terms.changes import (
    Change,
    ChangeOutcome,
    SelectRecipe,
    SetProduct,
    SetRules,
    SetThreshold,
    UseModel,
)
from edge.terms.messages import (
    Asked,
    Changed,
    Failed,
    FromVision,
    Prepared,
    Ready,
    Recipe,
    ShadowModel,
    ToVision,
)
from edge.terms.records import EventRecord, ModelRecord, Record
from edge.terms.status import Status

OUTCOMES_KEPT = 32
BUSY = "The inspector is starting, or loading another model. Try again."
INTERRUPTED = "The inspector restarted meanwhile. See what is running, and try again."


def shadow_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}.shadow")


class Models:
    def __init__(self, send: Callable[[ToVision], None], record: Callable[[Record], None]) -> None:
        self._send, self._record = send, record
        self._asked: Asked | None = None
        self._outcomes: dict[int, ChangeOutcome] = {}
        self._inspecting = False
        self._running = Ready("")
        self._shadow = self._problem = self._next = self._rules = ""

    def ask(self, request: Change) -> int:
        """The request's id."""
        number = max(self._outcomes, default=0) + 1
        self._outcomes[number] = ChangeOutcome(number)
        self._outcomes.pop(number - OUTCOMES_KEPT, None)
        if self._asked or not self._inspecting:
            self._conclude(number, BUSY)
        else:
            self._asked, self._problem = Asked(number, request), ""
            self._send(self._asked)
        return number

    def hear(self, message: FromVision, now_ns: int) -> None:
        if isinstance(message, Ready):
            self._inspecting = True
            self._run(message)
            self._record_model(message, now_ns)
        elif isinstance(message, Failed):
            if self._asked:
                self._conclude(self._asked.id, INTERRUPTED)
            self._inspecting, self._asked, self._shadow, self._next = False, None, "", ""
        elif isinstance(message, Prepared):
            self._next = message.recipe.name
        elif isinstance(message, Changed):
            self._take(message, now_ns)

    def describe(self, status: Status) -> Status:
        recipe = self._running.recipe
        return replace(
            status,
            inspecting=self._inspecting,
            recipe=recipe.name,
            product=recipe.product,
            next_recipe=self._next,
            classes=recipe.classes,
            threshold=_threshold(recipe),
            model_threshold=recipe.model_threshold,
            kinds=recipe.kinds,
            grades=recipe.rules.grades,
            rules=self._rules,
            shadow=self._shadow,
            switching=self._asked is not None,
            switch_problem=self._problem,
            changes=tuple(self._outcomes.values()),
        )

    def _run(self, running: Ready) -> None:
        self._running, self._rules = running, running.recipe.rules.id

    def _conclude(self, number: int, problem: str) -> None:
        self._problem = problem
        if number in self._outcomes:
            self._outcomes[number] = ChangeOutcome(number, True, problem)

    def _take(self, changed: Changed, now_ns: int) -> None:
        request = None
        if self._asked and self._asked.id == changed.id:
            request, self._asked, self._next = self._asked.change, None, ""
        if request or changed.problem:
            self._conclude(changed.id, changed.problem)
            action, detail = self._words(request, changed)
            self._record(
                EventRecord(
                    at_ns=now_ns,
                    kind="action",
                    name=f"{action} failed" if changed.problem else action,
                    detail=changed.problem or detail,
                    who=request.who if request else "",
                )
            )
        if isinstance(request, UseModel | SelectRecipe | SetRules) and not changed.problem:
            self._record_model(changed.running, now_ns)
        if changed.shadow and changed.shadow.model != self._shadow:
            self._record_model(changed.shadow, now_ns)
        self._run(changed.running)
        self._shadow = changed.shadow.model if changed.shadow else ""

    def _record_model(self, loaded: Ready | ShadowModel, now_ns: int) -> None:
        if not loaded.model:
            return
        record = partial(ModelRecord, at_ns=now_ns, model=loaded.model, features=loaded.features)
        if isinstance(loaded, Ready):
            self._record(record(path=loaded.recipe.path, rules=loaded.recipe.rules))
        else:
            self._record(record(path=loaded.path, shadow=True))

    def _words(self, request: Change | None, changed: Changed) -> tuple[str, str]:
        was, now = self._running, changed.running
        match request:
            case SelectRecipe():
                return "recipe", f"{was.recipe.name} -> {now.recipe.name}"
            case SetThreshold():
                return "threshold", f"{_threshold(was.recipe):.4g} -> {_threshold(now.recipe):.4g}"
            case SetRules():
                return "rules", f"{was.recipe.rules.id or 'none'} -> {now.recipe.rules.id or 'none'}"
            case SetProduct():
                return "product", f"{was.recipe.product or '{}'} -> {now.recipe.product or '{}'}"
            case UseModel():
                return (
                    "rollback" if request.back else "push",
                    f"{was.model or 'none'} -> {now.model or 'none'}",
                )
        return "shadow", f"{self._shadow or 'none'} -> {changed.shadow.model if changed.shadow else 'none'}"


def _threshold(recipe: Recipe) -> float:
    return recipe.threshold or recipe.model_threshold
