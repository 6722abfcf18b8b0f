"""Changes a line's recipes, on the device. One is checked, then run by the daemon, and only then made the line's."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from deploy.models.versions import Versions, digest_of
from edge.config import Config
from edge.config.recipe import EXPOSURE, NO_SETTINGS, RecipeSettings, SomeCameraSettings
from edge.daemon.control import GetStatus, NoDaemon, ask, ask_to_change, this_user
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.files.writing import write_atomically
from edge.model.bundle import read_bundle
from edge.model.recipe import RecipeFile, read_recipe
from edge.station.fit import fit_recipe
from edge.terms.changes import Change, SelectRecipe, SetShadow, UseModel
from edge.terms.errors import TilegateError
from edge.terms.status import Status

SWAP_S = 60.0
RESTART_S = 10.0
LOCK_S = 20.0


def push(config: Config, content: bytes, name: str, recipe: str | None = None) -> str:
    """A model, or a whole recipe, from the file `name`. These all return what happened, in words."""
    with _changing(config, recipe) as versions:
        with _refusing(path := versions.stage(content), name):
            if (
                recipe is None
                and not config.model.exists()
                and (chosen := _chosen(config, versions)) != config.model.stem
            ):
                raise TilegateError(
                    f"The line is on `{chosen}`, and has no default recipe. Name one with --recipe."
                )
            file = read_recipe(path)
            if file.settings.product and recipe is None:
                raise TilegateError(
                    f"These are a product's own settings. Name its recipe with --recipe, which may be `{config.model.stem}`."
                )
            file = _as_recipe(config, versions, file) if file.plain else file
        said = _install(config, versions, content if file.plain else file.pack(), name)
        shadow = shadow_path(versions.target)
        if shadow.exists() and shadow.read_bytes() == content:
            _end_shadow(config, versions)
        return said


def set_settings(config: Config, recipe: str, settings: RecipeSettings, name: str) -> str:
    with _changing(config, recipe) as versions:
        bundle = Recipes(config.model).read(recipe).bundle
        return _install(config, versions, RecipeFile(bundle, settings).pack(), name)


def add(config: Config, recipe: str, file: RecipeFile, name: str) -> str:
    with _changing(config, recipe) as versions:
        Recipes(config.model).unused(recipe)
        return _install(config, versions, file.pack(), name)


def remove(config: Config, recipe: str) -> str:
    """Its file joins the earlier ones, so that a rollback brings it back."""
    with _changing(config, recipe) as versions:
        recipes = Recipes(config.model)
        recipes.existing(recipe)
        if recipe == _chosen(config, versions):
            raise TilegateError(f"The line is on `{recipe}`. Switch to another recipe first.")
        versions.retire()
        shadow_path(versions.target).unlink(missing_ok=True)
        shutil.rmtree(recipes.collected(recipe), ignore_errors=True)
        return f"`{recipe}` is removed. `tilegate deploy rollback --recipe` brings it back."


def switch(config: Config, recipe: str) -> str:
    with _changing(config, recipe):
        recipes, status = Recipes(config.model), _status(config)
        if status and status.inspecting:
            _ask(config, SelectRecipe(name=recipe, who=this_user()), f"`{status.recipe}`")
            return f"The line is on `{recipe}`."
        fit_recipe(config, recipes.read(recipe), recipes.path(recipe))
        recipes.choose(recipe)
        return f"`{recipe}` {_will_run(status)}."


def roll_back(config: Config, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        if not versions.earlier:
            raise TilegateError("There is no earlier model to go back to. Push the one that you want.")
        before, path = versions.current, versions.path(versions.earlier[-1].digest)
        model = fit_recipe(config, read_recipe(path), path, versions.target.stem).ready.model
        outcome = _run(config, versions, UseModel(path=str(path), who=this_user(), back=True))
        versions.retreat()
        return _in_words(model, before.model if before else "", outcome, "its earlier")


def push_shadow(config: Config, content: bytes, name: str, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        with _refusing(path := versions.stage(content), name):
            settings = replace(_present(config, versions).settings, threshold=None)
            model = fit_recipe(
                config, RecipeFile(read_bundle(path), settings), path, versions.target.stem
            ).ready.model
        outcome = _run(config, versions, SetShadow(path=str(path), who=this_user()), unless=model)
        write_atomically(shadow_path(versions.target), content)
        return f"The shadow {model} {outcome}. It moves no gate: see `tilegate journal --disagreements`."


def end_shadow(config: Config, recipe: str | None = None) -> str:
    with _changing(config, recipe) as versions:
        had_one = shadow_path(versions.target).exists()
        _end_shadow(config, versions)
        return "The shadow has stopped." if had_one else "There was no shadow."


def _present(config: Config, versions: Versions) -> RecipeFile:
    """One whose file is missing or damaged has no settings to keep."""
    with contextlib.suppress(TilegateError):
        return Recipes(config.model).read(versions.target.stem)
    return RecipeFile(None, plain=True)


def _as_recipe(config: Config, versions: Versions, model: RecipeFile) -> RecipeFile:
    """A plain model takes over its recipe's settings. A new recipe takes the exposure that its model was trained at."""
    assert model.bundle
    present, recorded = _present(config, versions), model.bundle.manifest.camera or {}
    if not present.plain:
        same = present.bundle and present.bundle.model_id == model.bundle.model_id
        return RecipeFile(
            model.bundle, present.settings if same else replace(present.settings, threshold=None)
        )
    own = {name: recorded[name] for name in EXPOSURE if name in recorded}
    if versions.target.exists() or versions.target == config.model or not own:
        return model
    return RecipeFile(model.bundle, replace(NO_SETTINGS, camera=SomeCameraSettings(**own)))


def _install(config: Config, versions: Versions, content: bytes, name: str) -> str:
    with _refusing(path := versions.stage(content), name):
        model = fit_recipe(config, read_recipe(path), path, versions.target.stem).ready.model
    before = versions.current
    same = before is not None and before.digest == digest_of(content)
    outcome = _run(
        config, versions, UseModel(path=str(path), who=this_user()), unless=model if same else None
    )
    versions.advance(content, model, name, this_user())
    if same and model:
        return f"{model} was the model already, and {outcome}."
    return _in_words(model, before.model if before else "", outcome, "new")


def _in_words(model: str, before: str, outcome: str, which: str) -> str:
    if not model:
        return f"The recipe has no model yet, and {outcome}."
    if model == before:
        return f"{model}, with {which} settings, {outcome}."
    return f"{model} {outcome}{f', in place of {before}' if before else ''}."


@contextlib.contextmanager
def _refusing(staged: Path, name: str) -> Iterator[None]:
    try:
        yield
    except TilegateError as error:
        raise TilegateError(
            f"Refused, and nothing has changed. {str(error).replace(str(staged), name)}"
        ) from None


def _end_shadow(config: Config, versions: Versions) -> None:
    shadow_path(versions.target).unlink(missing_ok=True)
    _run(config, versions, SetShadow(path=None, who=this_user()), unless="")


def _run(config: Config, versions: Versions, request: UseModel | SetShadow, unless: str | None = None) -> str:
    """Has the daemon take the file, if it is sorting this recipe and `unless` it has that model. Raises if it will not."""
    status = _status(config)
    recipe = status.recipe if status and status.inspecting else _chosen(config, versions)
    if recipe != versions.target.stem:
        return f"is stored for the recipe `{versions.target.stem}`, while the line is on `{recipe}`"
    if not (status and status.inspecting):
        return f"is stored, and {_will_run(status)}"
    if unless != _in_use(status, request):
        _ask(config, request, status.model or "its recipe")
    return "is running"


def _ask(config: Config, request: Change, kept: str) -> None:
    outcome = ask_to_change(config.runtime_folder, request, SWAP_S)
    if outcome.problem:
        raise TilegateError(f"The daemon refused it, and keeps {kept}. {outcome.problem}")
    if not outcome.done:
        raise TilegateError(
            "The daemon has not finished the change. A tile on a standing belt may still have to reach the camera: "
            "start the belt, and run this again."
        )


def _will_run(status: Status | None) -> str:
    return f"will run when the {'inspector restarts' if status else 'daemon starts'}"


def _chosen(config: Config, versions: Versions) -> str:
    try:
        return Recipes(config.model).current().stem
    except TilegateError:  # Its file is gone, and this push may be the remedy.
        return versions.target.stem


def _in_use(status: Status, request: UseModel | SetShadow) -> str:
    return status.model if isinstance(request, UseModel) else status.shadow


def _status(config: Config) -> Status | None:
    """Once no change or restart is under way. None if there is no daemon."""
    began_s = time.monotonic()
    while True:
        try:
            status = ask(config.runtime_folder, GetStatus())
        except NoDaemon:
            return None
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
