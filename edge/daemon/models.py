"""The controller's side of changing models: it passes a request on to vision, and keeps the outcome.

Nothing is remembered here. Whenever vision starts it loads the recipe's files, which the asker updates.
"""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from edge.config import Config
from edge.daemon.control import SetShadow, UseModel
from edge.journal.records import EventRecord, ModelRecord, Record
from edge.line.messages import Failed, FromVision, Load, Loaded, Ready, ToVision
from edge.line.status import Status


def shadow_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}.shadow")


class Models:
    def __init__(
        self, config: Config, send: Callable[[ToVision], None], record: Callable[[Record], None]
    ) -> None:
        self._config, self._send, self._record = config, send, record
        self._asked: UseModel | SetShadow | None = None
        self._inspecting = False
        self._model = self._shadow = self._problem = ""

    def ask(self, request: UseModel | SetShadow) -> None:
        if self._asked or not self._inspecting:
            self._problem = "The inspector is starting, or loading another model. Try again."
            return
        self._asked, self._problem = request, ""
        self._send(Load(request.path or "", shadow=isinstance(request, SetShadow)))

    def hear(self, message: FromVision, now_ns: int) -> None:
        if isinstance(message, Ready):
            self._inspecting, self._model = True, message.model
            path = str(self._config.model)
            self._record(ModelRecord(at_ns=now_ns, model=message.model, path=path, features=message.features))
        elif isinstance(message, Failed):
            self._inspecting, self._asked, self._shadow = False, None, ""
        elif isinstance(message, Loaded):
            self._take(message, now_ns)

    def describe(self, status: Status) -> Status:
        return replace(
            status,
            inspecting=self._inspecting,
            recipe=self._config.model.stem,
            shadow=self._shadow,
            switching=self._asked is not None,
            switch_problem=self._problem,
        )

    def _take(self, loaded: Loaded, now_ns: int) -> None:
        asked = self._asked
        # A shadow also reports unasked: when vision starts, and if it dies.
        if asked and (asked.path or "", isinstance(asked, SetShadow)) == (loaded.path, loaded.shadow):
            self._asked, who = None, asked.who
        else:
            asked, who = None, ""
        before = self._shadow if loaded.shadow else self._model
        if loaded.shadow and not (asked and loaded.problem):
            self._shadow = loaded.model
        elif not loaded.problem:
            self._model = loaded.model
        action = (
            "shadow"
            if loaded.shadow
            else "rollback"
            if isinstance(asked, UseModel) and asked.back
            else "push"
        )
        detail = f"{before or 'none'} -> {loaded.model or 'none'}"
        if loaded.problem:
            self._problem = detail = loaded.problem
            action += " failed"
        if asked or loaded.problem:
            self._record(EventRecord(at_ns=now_ns, kind="action", name=action, detail=detail, who=who))
        if loaded.model:
            model, path, features = loaded.model, loaded.path, loaded.features
            self._record(
                ModelRecord(at_ns=now_ns, model=model, path=path, features=features, shadow=loaded.shadow)
            )
