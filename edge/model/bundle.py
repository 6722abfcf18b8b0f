"""Reads and writes `NAME.tilegate`: a zip of the manifest, the networks and golden tiles."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.files.writing import check_destination
from edge.model.manifest import FORMAT, Manifest
from edge.terms.errors import TilegateError

MAX_BYTES = 32 * 2**20
"""For the file and for what it unpacks to. Real bundles take under 2 MB."""
RECIPE_MEMBER = "recipe.toml"

T = TypeVar("T")


class _Version(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    network: bytes
    golden_pictures: tuple[bytes, ...] = ()
    maps: dict[str, bytes] = field(default_factory=dict)
    """The networks of `manifest.maps`, by name."""

    @property
    def model_id(self) -> str:
        maps = b"".join(self.maps[each.name] for each in self.manifest.maps or ())
        return hashlib.sha256(msgspec.json.encode(self.manifest) + self.network + maps).hexdigest()[:12]

    @property
    def members(self) -> dict[str, bytes]:
        return {
            "manifest.json": msgspec.json.format(msgspec.json.encode(self.manifest), indent=0),
            "model.tflite": self.network,
            **{f"maps/{name}.tflite": network for name, network in self.maps.items()},
            **{f"golden/{number}.png": png for number, png in enumerate(self.golden_pictures)},
        }

    def pack(self) -> bytes:
        return zipped(self.members)


def zipped(members: Mapping[str, bytes], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    """The same members always give the same bytes: none carries a date."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, compression)
    return content.getvalue()


def read_bundle(path: Path) -> Bundle:
    return read_archive(path, partial(unpack, path))


def read_archive(path: Path, read: Callable[[zipfile.ZipFile], T]) -> T:
    if not path.is_file():
        raise TilegateError(
            f"There is no model file {path}. Check the path, or make one with `tilegate train`."
        )
    try:
        _check_size(path, path.stat().st_size)
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            return read(archive)
    except (
        zipfile.BadZipFile,
        zlib.error,
        msgspec.MsgspecError,
        EOFError,
        KeyError,
        ValueError,
        RuntimeError,
    ) as error:
        raise damaged(path, str(error)) from error
    except PermissionError as error:
        raise TilegateError(f"{path} may not be read. Give this user the right to read it.") from error


def check_model_destination(path: Path, inputs: Iterable[Path | None]) -> None:
    check_destination(path, "a plain tilegate model", _is_bundle, inputs)


def _is_bundle(path: Path) -> bool:
    """Of any format, and even if it does not load. A recipe would lose its settings, unless it has no section."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name for name in archive.namelist() if not name.startswith(("golden/", "maps/"))}
            if RECIPE_MEMBER in names and b"[" not in read_member(archive, RECIPE_MEMBER):
                names.remove(RECIPE_MEMBER)
    except (zipfile.BadZipFile, ValueError, RuntimeError):
        return False
    return names == {"manifest.json", "model.tflite"}


def damaged(path: Path, cause: str) -> TilegateError:
    return TilegateError(f"{path} is damaged or is not a tilegate model ({cause}). Copy or train it again.")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise damaged(path, f"it holds more than {MAX_BYTES // 2**20} MB")


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in an unknown way")
    with archive.open(member) as file:
        # With a size, so that a member which lies about its own is never unpacked whole.
        return file.read(member.file_size + 1)


def unpack(path: Path, archive: zipfile.ZipFile) -> Bundle:
    if archive.namelist() == [RECIPE_MEMBER]:
        raise untrained(path)
    read = partial(read_member, archive)
    text = read("manifest.json")
    version = msgspec.json.decode(text, type=_Version).format
    if version > FORMAT:
        raise TilegateError(
            f"{path} has model format {version}, and this tilegate reads up to {FORMAT}. Upgrade tilegate."
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    pictures = len(manifest.golden) if manifest.kind == "pictures" else 0
    golden = tuple(read(f"golden/{n}.png") for n in range(pictures))
    maps = {each.name: read(f"maps/{each.name}.tflite") for each in manifest.maps or ()}
    return Bundle(manifest, read("model.tflite"), golden, maps)


def untrained(path: Path) -> TilegateError:
    return TilegateError(
        f"{path} is a recipe that has no model yet. Finish its set-up in the console, or push a model for it."
    )
