"""Recipes: each NAME.tilegate beside the configured model, and which of them is chosen."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from edge.files.writing import write_atomically
from edge.model.recipe import RecipeFile, read_recipe
from edge.terms.errors import TilegateError
from edge.terms.messages import Recipe

SUFFIX = ".tilegate"
LONGEST_NAME = 100


class _Threshold(msgspec.Struct):
    model: str
    value: Annotated[float, msgspec.Meta(gt=0, lt=1)]


class _Choices(msgspec.Struct):
    format: Literal[1]
    recipe: str
    thresholds: dict[str, _Threshold] = {}
    """Of recipes that are plain models. One moves into its recipe's file when that is next written."""


class Recipes:
    """Every call reads the disk, so the controller's loop makes none."""

    def __init__(self, configured: Path) -> None:
        self._configured = configured
        self.choices_path = configured.with_name(f"{configured.stem}.recipes.json")

    def files(self) -> dict[str, Path]:
        found = {
            path.stem: path for path in self._configured.parent.glob(f"*{SUFFIX}") if _is_plain(path.stem)
        }
        found[self._configured.stem] = self._configured
        return dict(sorted(found.items(), key=lambda item: item[0].casefold()))

    def path(self, name: str) -> Path:
        if name == self._configured.stem:
            return self._configured
        if not _is_plain(name):
            raise TilegateError(
                f"{name!r} cannot name a recipe. Use up to {LONGEST_NAME} letters, with no / and no dot in front."
            )
        return self._configured.with_name(name + SUFFIX)

    def existing(self, name: str) -> Path:
        if not (path := self.path(name)).is_file():
            names = [name for name, path in self.files().items() if path.is_file()]
            raise TilegateError(f"There is no recipe `{name}`. The line has: {', '.join(names) or 'none'}.")
        return path

    def unused(self, name: str) -> Path:
        """Names that differ only in case would be one file on many workstations, and one word to an operator."""
        path = self.path(name)
        for other, file in self.files().items():
            if other.casefold() == name.casefold() and file.exists():
                raise TilegateError(f"There is a recipe `{other}` already. Choose another name.")
        return path

    def collected(self, name: str) -> Path:
        """The training folder that the console fills."""
        return self._configured.parent / "collected" / self.path(name).stem

    @property
    def chosen(self) -> str:
        return self._read().recipe

    def current(self) -> Path:
        """The recipe that the line starts with. It never falls back on another product's."""
        path = self.path(self.chosen)
        if path != self._configured and not path.is_file():
            raise TilegateError(
                f"The recipe `{path.stem}` was running, and {path} is gone. "
                f"Put it back, or remove {self.choices_path} to start with `{self._configured.stem}`."
            )
        return path

    def starting(self) -> Recipe:
        """The name and product of `current`, which need not exist yet."""
        path = self.current()
        return Recipe(path.stem, product=read_recipe(path).settings.product if path.is_file() else "")

    def read(self, name: str, path: Path | None = None) -> RecipeFile:
        """`path` is of a file that is to become this recipe."""
        file = read_recipe(path or self.existing(name))
        chosen = self._read().thresholds.get(name) if file.plain else None
        if chosen and file.bundle and chosen.model == file.bundle.model_id:
            return file._replace(settings=replace(file.settings, threshold=chosen.value))
        return file

    def write(self, name: str, file: RecipeFile) -> None:
        _keep(self.path(name), file.pack())

    def choose(self, name: str) -> None:
        choices = replace(self._read(), recipe=name)
        _keep(self.choices_path, msgspec.json.format(msgspec.json.encode(choices)) + b"\n")

    def _read(self) -> _Choices:
        try:
            return msgspec.json.decode(self.choices_path.read_bytes(), type=_Choices)
        except FileNotFoundError:
            return _Choices(1, self._configured.stem)
        except (ValueError, RecursionError):
            raise TilegateError(
                f"{self.choices_path} is damaged, or from a newer release. Remove it, then choose the recipe again."
            ) from None


def _keep(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise TilegateError(
            f"It would be lost at a restart, as {path} cannot be written: {error.strerror}. "
            "Check the folder's rights and the free space."
        ) from None


def _is_plain(name: str) -> bool:
    return (
        name.isprintable() and "/" not in name and name[:1] != "." and 0 < len(name.encode()) <= LONGEST_NAME
    )
