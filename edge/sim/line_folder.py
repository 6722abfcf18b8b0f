"""What a simulated line keeps on disk: its journal, copies of its models, and a configuration for other commands."""

import contextlib
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from edge.config import Config
from edge.config.console import ConsoleSettings
from edge.config.journal import DATABASE, JournalSettings
from edge.config.recipe import NO_SETTINGS
from edge.daemon.latch import Latch
from edge.daemon.models import shadow_path
from edge.daemon.recipes import SUFFIX, Recipes
from edge.files.writing import write_atomically
from edge.model.recipe import RecipeFile, as_toml
from edge.terms.errors import TilegateError

MOST_RECIPES = 20
QUOTA_MB = 1000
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
    try:
        socket.create_server((console.host, port)).close()
    except OSError as error:
        raise TilegateError(
            f"Port {port} cannot be used: {error.strerror}. Give --console another."
        ) from None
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
        config.model.parent.mkdir(exist_ok=True)
        for name, path in [*Recipes(model).files().items()][:MOST_RECIPES]:
            with contextlib.suppress(OSError):
                write_atomically(config.model.with_name(name + SUFFIX), path.read_bytes())
        write_atomically(
            config.model, recipe.pack() if recipe.settings != NO_SETTINGS else model.read_bytes()
        )
        # It starts as the command says, whatever was chosen the last time.
        Recipes(config.model).choices_path.unlink(missing_ok=True)
        shadow_path(config.model).unlink(missing_ok=True)
        print(f"The journal and the models are kept in {folder}. Ctrl-C stops the line.", file=sys.stderr)
        yield config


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
