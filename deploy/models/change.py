"""Push and rollback, on the device. A model is checked, then run by the daemon, and only then made the line's."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from deploy.models.versions import Versions
from edge.config import Config
from edge.daemon.control import GetStatus, NoDaemon, ask, ask_to_change, this_user
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.files.writing import write_atomically
from edge.station.fit import line_station
from edge.station.rule_files import rules_beside
from edge.terms.changes import SetShadow, UseModel
from edge.terms.errors import TilegateError
from edge.terms.status import Status

SWAP_S = 60.0
RESTART_S = 10.0
LOCK_S = 20.0


def push(config: Config, content: bytes, name: str, recipe: str | None = None) -> str:
    """These all return what happened, in words."""
    with _changing(config, recipe) as versions:
        path, model = _checked(config, versions, content, name)
        before = versions.current
        outcome = _run(config, versions, UseModel(path=str(path), who=this_user()), model)
        versions.advance(content, model, name, this_user())
        if before and before.model == model:
            return f"{model} was the model already, and {outcome}."
        shadow = shadow_path(versions.target)
        if shadow.exists() and shadow.read_bytes() == content:
            _end_shadow(config, versions)
        return f"{model} {outcome}{f', in place of {before.model}' if before else ''}."


def roll_back(config: Config, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        if not versions.earlier:
            raise TilegateError("There is no earlier model to go back to. Push the one that you want.")
        before, path = versions.current, versions.path(versions.earlier[-1].digest)
        model = line_station(config, path, rules=rules_beside(versions.target)).model.model_id
        outcome = _run(config, versions, UseModel(path=str(path), who=this_user(), back=True), model)
        versions.retreat()
        return f"{model} {outcome}{f', in place of {before.model}' if before else ''}."


def push_shadow(config: Config, content: bytes, name: str, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        path, model = _checked(config, versions, content, name)
        outcome = _run(config, versions, SetShadow(path=str(path), who=this_user()), model)
        write_atomically(shadow_path(versions.target), content)
        return f"The shadow {model} {outcome}. It moves no gate: see `tilegate journal --disagreements`."


def end_shadow(config: Config, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        had_one = shadow_path(versions.target).exists()
        _end_shadow(config, versions)
        return "The shadow has stopped." if had_one else "There was no shadow."


def _checked(config: Config, versions: Versions, content: bytes, name: str) -> tuple[Path, str]:
    path = versions.stage(content)
    try:
        return path, line_station(config, path, rules=rules_beside(versions.target)).model.model_id
    except TilegateError as error:
        raise TilegateError(
            f"Refused, and nothing has changed. {str(error).replace(str(path), name)}"
        ) from None


def _end_shadow(config: Config, versions: Versions) -> None:
    shadow_path(versions.target).unlink(missing_ok=True)
    _run(config, versions, SetShadow(path=None, who=this_user()), "")


def _run(config: Config, versions: Versions, request: UseModel | SetShadow, model: str) -> str:
    """Has the daemon take the model, if it is sorting this recipe. Raises if it will not."""
    try:
        status = _settled(config)
    except NoDaemon:
        status = None
    recipe = status.recipe if status and status.inspecting else _chosen(config, versions)
    if recipe != versions.target.stem:
        return f"is stored for the recipe `{versions.target.stem}`, while the line is on `{recipe}`"
    if not (status and status.inspecting):
        return f"is stored, and will run when the {'inspector restarts' if status else 'daemon starts'}"
    if model != _in_use(status, request):
        outcome = ask_to_change(config.runtime_folder, request, SWAP_S)
        if outcome.problem or not outcome.done:
            why = outcome.problem or "It is still loading the model. Try again."
            raise TilegateError(f"The daemon refused it, and keeps {status.model}. {why}")
    return "is running"


def _chosen(config: Config, versions: Versions) -> str:
    try:
        return Recipes(config.model).current().stem
    except TilegateError:  # Its file is gone, and this push may be the remedy.
        return versions.target.stem


def _in_use(status: Status, request: UseModel | SetShadow) -> str:
    return status.model if isinstance(request, UseModel) else status.shadow


def _settled(config: Config) -> Status:
    began_s = time.monotonic()
    while True:
        status = ask(config.runtime_folder, GetStatus())
        patience_s = SWAP_S if status.switching else 0 if status.inspecting else RESTART_S
        if time.monotonic() - began_s >= patience_s:
            return status
        time.sleep(0.02)


@contextlib.contextmanager
def _changing(config: Config, recipe: str | None) -> Iterator[Versions]:
    target = config.model if recipe is None else Recipes(config.model).path(recipe)
    if not os.access(target.parent, os.W_OK):
        raise TilegateError(
            f"This user may not write to {target.parent}, or it does not exist. Join the group `tilegate` and "
            "log in again, and keep `model` in the configuration where the installer put it."
        )
    with contextlib.ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o002))  # The service and the next engineer share these files.
        stack.callback(os.close, lock := os.open(target.parent, os.O_RDONLY))
        until_s = time.monotonic() + LOCK_S
        while not _take(lock):
            if time.monotonic() > until_s:
                raise TilegateError(
                    "Another push or rollback is under way on this device. Try again after it."
                )
            time.sleep(0.05)
        versions = Versions(target)
        try:
            yield versions
        except TilegateError:
            versions.tidy()
            raise
        versions.tidy()


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
