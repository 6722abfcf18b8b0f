"""Recipes: each NAME.tilegate beside the configured model, and what operators have chosen among them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import tomlkit

from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError
from edge.terms.rules import Rules, rules_path

SUFFIX = ".tilegate"
LONGEST_NAME = 100


class _Threshold(msgspec.Struct):
    model: str
    """A threshold suits one model's scores, so it lapses when the recipe gets another."""
    value: Annotated[float, msgspec.Meta(gt=0, lt=1)]


class _Choices(msgspec.Struct):
    format: Literal[1]
    recipe: str
    thresholds: dict[str, _Threshold] = {}


class Recipes:
    """Every call reads the disk, so the controller makes none."""

    def __init__(self, configured: Path) -> None:
        self._configured = configured
        self._file = configured.with_name(f"{configured.stem}.recipes.json")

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

    def current(self) -> Path:
        """The model that the line starts with. It never falls back on another product's."""
        path = self.path(self._read().recipe)
        if path != self._configured and not path.is_file():
            raise TilegateError(
                f"The recipe `{path.stem}` was running, and {path} is gone. "
                f"Put it back, or remove {self._file} to start with `{self._configured.stem}`."
            )
        return path

    def threshold(self, name: str, model: str) -> float | None:
        """None for the model's own."""
        chosen = self._read().thresholds.get(name)
        return chosen.value if chosen and chosen.model == model else None

    def choose(self, name: str) -> None:
        self._write(msgspec.structs.replace(self._read(), recipe=name))

    def set_threshold(self, name: str, model: str, value: float | None) -> None:
        choices = self._read()
        choices.thresholds.pop(name, None)
        if value is not None:
            choices.thresholds[name] = _Threshold(model, value)
        self._write(choices)

    def set_rules(self, name: str, rules: Rules) -> None:
        _keep(rules_path(self.path(name)), tomlkit.dumps(msgspec.json.decode(rules.text)).encode())

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def _read(self) -> _Choices:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_Choices)
        except FileNotFoundError:
            return _Choices(1, self._configured.stem)
        except (ValueError, RecursionError):
            raise TilegateError(
                f"{self._file} is damaged, or from a newer release. Remove it, then choose the recipe and "
                "the threshold again."
            ) from None

    def _write(self, choices: _Choices) -> None:
        _keep(self._file, msgspec.json.format(msgspec.json.encode(choices)) + b"\n")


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
