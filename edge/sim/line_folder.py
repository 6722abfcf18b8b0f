"""What a simulated line keeps on disk: its journal, copies of its models, and a configuration for other commands."""

import contextlib
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.config import Config
from edge.config.console import ConsoleSettings
from edge.config.journal import DATABASE, JournalSettings
from edge.config.recipe import NO_SETTINGS
from edge.console.port import open_port
from edge.daemon.latch import Latch
from edge.daemon.models import shadow_path
from edge.daemon.recipes import SUFFIX, Recipes
from edge.files.writing import write_atomically
from edge.model.recipe import RecipeFile, as_toml
from edge.terms.errors import TilegateError

MOST_RECIPES = 20
QUOTA_MB = 1000
COPIED = "copied.json"
"""The digest of each model as it was last copied in."""
HEADING = "# Written by `tilegate simulate"
"""Begins the `line.toml` that marks a folder as a simulated line's."""


@contextlib.contextmanager
def line_folder(
    folder: Path, config: Config, model: Path, recipe: RecipeFile, images: Path, port: int
) -> Iterator[Config]:
    """Models are copied, so that a push replaces none of the user's."""
    folder = folder.absolute()
    console = ConsoleSettings(
        port=port, name="Simulated line", operators=folder / "operators", shifts=config.console.shifts
    )
    open_port(console, "--console").close()
    claim_folder(folder)
    config = replace(
        config,
        model=folder / "models" / (model.stem + SUFFIX),
        runtime_folder=folder / "run",
        journal=JournalSettings(
            folder=folder, quota_mb=QUOTA_MB, commit_s=0.5, pass_picture_every=1, picture_mb_per_hour=20_000
        ),
        camera=replace(config.camera, folder=str(images.absolute())),
        console=console,
        # A real line's broker must not be told of simulated tiles.
        modbus=None,
        mqtt=None,
    )
    with contextlib.closing(Latch(config.runtime_folder)):
        settings = as_toml(config)
        write_atomically(folder / "line.toml", f"{HEADING} --console`, at each start.\n{settings}".encode())
        _copy_models(model, recipe, config.model)
        print(f"The journal and the models are kept in {folder}. Ctrl-C stops the line.", file=sys.stderr)
        yield config


def _copy_models(model: Path, recipe: RecipeFile, target: Path) -> None:
    """A copy keeps what the line has made of it, until its source changes. A changed `model` also runs first."""
    sources = {}
    for name, path in [*Recipes(model).files().items()][:MOST_RECIPES]:
        with contextlib.suppress(OSError):
            sources[name] = path.read_bytes()
    sources[model.stem] = recipe.pack() if recipe.settings != NO_SETTINGS else model.read_bytes()
    target.parent.mkdir(exist_ok=True)
    try:
        copied = msgspec.json.decode(target.with_name(COPIED).read_bytes(), type=dict[str, str])
    except (FileNotFoundError, ValueError):
        copied = {path.stem: _digest(path.read_bytes()) for path in target.parent.glob(f"*{SUFFIX}")}
    for name, content in sources.items():
        copy = target.with_name(name + SUFFIX)
        if copy.exists() and copied.get(name) == _digest(content):
            continue
        if copy.exists():
            print(f"`{name}` has changed, so it starts afresh from its file.", file=sys.stderr)
        write_atomically(copy, content)
        shadow_path(copy).unlink(missing_ok=True)
        if copy == target:
            Recipes(target).choices_path.unlink(missing_ok=True)
    copied |= {name: _digest(content) for name, content in sources.items()}
    write_atomically(target.with_name(COPIED), msgspec.json.encode(copied))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def claim_folder(folder: Path) -> None:
    """Simulated tiles must never join a real line's records."""
    file = folder / "line.toml"
    ours = file.is_file() and file.read_bytes().startswith(HEADING.encode())
    if not ours and (taken := [name for name in (file.name, "models", DATABASE) if (folder / name).exists()]):
        raise TilegateError(f"{folder / taken[0]} is not a simulated line's. Give --journal a new folder.")
    if not ours:
        if folder.resolve() == JournalSettings().folder:
            raise TilegateError(
                f"{folder} is the place of a real line's journal. Give --journal a new folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(file, f"{HEADING} --journal`. The tiles in this folder were simulated.\n".encode())
