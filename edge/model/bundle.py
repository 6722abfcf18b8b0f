"""Reads and writes `NAME.tilegate`: a zip of the manifest, the networks and golden tiles."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from edge.files.writing import check_destination
from edge.model.manifest import FORMAT, Manifest
from edge.terms.errors import TilegateError

MAX_BYTES = 32 * 2**20
"""For the file and for what it unpacks to. Real bundles take under 2 MB."""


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

    def pack(self) -> bytes:
        """The same bundle always gives the same bytes: no member carries a date."""
        members = {
            "manifest.json": msgspec.json.format(msgspec.json.encode(self.manifest), indent=0),
            "model.tflite": self.network,
            **{f"maps/{name}.tflite": network for name, network in self.maps.items()},
            **{f"golden/{number}.png": png for number, png in enumerate(self.golden_pictures)},
        }
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, member in members.items():
                archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def read_bundle(path: Path) -> Bundle:
    if not path.is_file():
        raise TilegateError(
            f"There is no model file {path}. Check the path, or make one with `tilegate train`."
        )
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            return _unpack(path, io.BytesIO(file.read()))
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
    check_destination(path, "a tilegate model", _is_bundle, inputs)


def _is_bundle(path: Path) -> bool:
    """Of any format, and even if it does not load."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name for name in archive.namelist() if not name.startswith(("golden/", "maps/"))}
    except (zipfile.BadZipFile, ValueError, RuntimeError):
        return False
    return names == {"manifest.json", "model.tflite"}


def damaged(path: Path, cause: str) -> TilegateError:
    return TilegateError(f"{path} is damaged or is not a tilegate model ({cause}). Copy or train it again.")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise damaged(path, f"it holds more than {MAX_BYTES // 2**20} MB")


def _unpack(path: Path, content: io.BytesIO) -> Bundle:
    with zipfile.ZipFile(content) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))

        def read(name: str) -> bytes:
            member = archive.getinfo(name)
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is compressed in an unknown way")
            with archive.open(member) as file:
                # With a size, so that a member which lies about its own is never unpacked whole.
                return file.read(member.file_size + 1)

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
