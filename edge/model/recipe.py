"""A recipe's one file: a model's bundle with `recipe.toml` in it. While it is set up, it holds that alone."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.config.recipe import NO_SETTINGS, RecipeSettings
from edge.files.strict_toml import parse_toml, read_toml
from edge.model.bundle import RECIPE_MEMBER, Bundle, read_archive, read_member, unpack, zipped
from edge.terms.errors import TilegateError


class RecipeFile(NamedTuple):
    bundle: Bundle | None
    settings: RecipeSettings = NO_SETTINGS
    plain: bool = False
    """It was read from a model as training writes it, which says nothing of a line's settings."""

    def pack(self) -> bytes:
        members = self.bundle.members if self.bundle else {}
        return zipped(members | {RECIPE_MEMBER: as_toml(self.settings).encode()})


def read_recipe(path: Path) -> RecipeFile:
    def read(archive: zipfile.ZipFile) -> RecipeFile:
        if RECIPE_MEMBER not in (names := archive.namelist()):
            return RecipeFile(unpack(path, archive), plain=True)
        settings = parse_toml(read_member(archive, RECIPE_MEMBER), path / RECIPE_MEMBER, RecipeSettings)
        return RecipeFile(unpack(path, archive) if len(names) > 1 else None, settings)

    return read_archive(path, read)


def is_recipe(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, RECIPE_MEMBER).exists()


def read_settings(path: Path) -> RecipeSettings:
    # An empty one is what a `show` that failed leaves behind, and would clear every setting.
    if not (path.is_file() and path.stat().st_size):
        raise TilegateError(
            f"There are no settings at {path}. `tilegate recipe show NAME` prints some to start from."
        )
    return read_toml(path, RecipeSettings)


def as_toml(settings: msgspec.Struct) -> str:
    import tomlkit  # Slow to load, and most readers of a recipe never write one.

    return tomlkit.dumps(_without_none(msgspec.to_builtins(settings, enc_hook=str)))


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_none(item) for name, item in value.items() if item not in (None, "")}
    return [_without_none(item) for item in value] if isinstance(value, list | tuple) else value
