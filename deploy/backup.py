"""A line's backup: one zip of its configuration and of the files that this names, but for the journal."""

import os
import re
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import tomlkit

from deploy.install.machine import Machine
from deploy.places import CONFIG, MODEL, STATE
from edge.config import Config
from edge.daemon.models import shadow_path
from edge.daemon.recipes import Recipes
from edge.files.strict_toml import parse_toml
from edge.model.bundle import read_member, zipped
from edge.terms.errors import TilegateError

HEADING, SETTINGS, MODELS = "backup.json", "line.toml", "models/"
MAX_BYTES = 1000 * 2**20
FILES = (
    "camera.calibration",
    "console.operators",
    "console.certificate",
    "console.key",
    "mqtt.ca",
    "mqtt.certificate",
    "mqtt.key",
    "mqtt.password_file",
)
"""The settings that name a file. Each is stored under its setting, so no name in a backup says where to write."""
SECRET = ("console.operators", "console.certificate", "console.key", "mqtt.key", "mqtt.password_file")
_IN_MODELS = re.compile(r"(versions/[^./\0][^/\0]*/)?[^./\0][^/\0]*")


class _Heading(msgspec.Struct):
    format: Literal[1]


class Placed(NamedTuple):
    path: Path
    content: bytes
    mode: int


def pack_backup(config_path: Path, config: Config) -> bytes:
    members = {HEADING: msgspec.json.encode(_Heading(1)), SETTINGS: config_path.read_bytes()}
    for setting in FILES:
        section, name = setting.split(".")
        path = getattr(getattr(config, section), name, None)
        # Any other that is missing is an error. A line without that one has no logins.
        if path and (setting != "console.operators" or path.exists()):
            members[setting] = Path(path).read_bytes()
    for path in _recipe_files(config):
        members[MODELS + path.relative_to(config.model.parent).as_posix()] = path.read_bytes()
    return zipped(members, zipfile.ZIP_STORED)  # Recipes are compressed already.


def _recipe_files(config: Config) -> Iterator[Path]:
    """With what a rollback would bring."""
    recipes = Recipes(config.model)
    paths = [recipes.choices_path, *sorted(config.model.parent.glob("versions/*/[!.]*"))]
    for path in recipes.files().values():
        paths += [path, shadow_path(path)]
    return filter(Path.is_file, paths)


def read_backup(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_BYTES // 2**20} MB")
            msgspec.json.decode(read_member(archive, HEADING), type=_Heading)
            members = {name: read_member(archive, name) for name in archive.namelist()}
        parse_toml(members[SETTINGS], path / SETTINGS, Config)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise TilegateError(
            f"{path} is damaged, or is no backup that this release reads ({error}). "
            "Give a file that `tilegate deploy backup` wrote."
        ) from None
    return members


def is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, HEADING).exists()


def summary(members: dict[str, bytes]) -> str:
    recipes = sum(name.count("/") == 1 and name.endswith(".tilegate") for name in members)
    named = [setting.replace(".", "'s ").replace("_", " ") for setting in FILES if setting in members]
    return ", the ".join([f"the configuration, {recipes} recipe{'s' * (recipes != 1)}", *named])


def placed(members: dict[str, bytes], machine: Machine, config_path: Path) -> list[Placed]:
    """Where each file goes, the configuration last.

    One that the configuration puts outside the line's own folders comes inside them, and its setting follows.
    """
    text = members[SETTINGS].decode("utf-8-sig")
    document, given = tomlkit.parse(text), tomllib.loads(text)
    folder, installed = config_path.parent, config_path == Path(CONFIG)
    homes = [folder, Path(STATE)] if installed else [folder]

    def place(section: str, name: str, was: str, otherwise: Path) -> Path:
        path = Path(os.path.normpath(folder / was))
        moved = not any(home in path.parents for home in homes)
        path = otherwise / Path(was).name if moved else path
        # Under another root, only a relative path holds both now and when that card is booted.
        if moved or (Path(was).is_absolute() and machine.path(path) != path):
            table = document.setdefault(section, {}) if section else document
            table[name] = os.path.relpath(path, folder)
        return machine.path(path)

    model = place("", "model", given["model"], Path(MODEL.parent) if installed else folder / "models")
    files = [
        Placed(model.parent / name.removeprefix(MODELS), content, 0o664)
        for name, content in members.items()
        if name.startswith(MODELS) and _IN_MODELS.fullmatch(name.removeprefix(MODELS))
    ]
    usual = {"console.operators": "operators" if "mock" in given else str(CONFIG.with_name("operators"))}
    for setting in filter(members.__contains__, FILES):
        section, name = setting.split(".")
        if was := given.get(section, {}).get(name) or usual.get(setting):
            path = place(section, name, was, folder / section)
            files.append(Placed(path, members[setting], 0o640 if setting in SECRET else 0o644))
    return [*files, Placed(machine.path(config_path), tomlkit.dumps(document).encode(), 0o644)]
