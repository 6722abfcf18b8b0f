"""Packs the running tilegate into a wheel for a device.

tilegate is on no package index, so the installer carries its own code. A build backend would need the
source tree and a download, and neither a Pi without internet nor an installed copy has those.
"""

import base64
import hashlib
import io
import tomllib
import zipfile
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from edge.terms.errors import TilegateError

SOURCE = Path(__file__).resolve().parents[2]
"""A checkout, or the folder that the packages are installed in."""


class Wheel(NamedTuple):
    name: str
    content: bytes


def units_folder() -> Path:
    packed = SOURCE / "deploy/systemd"
    return packed if packed.is_dir() else SOURCE / "systemd"


def own_wheel() -> Wheel:
    """The same code always gives the same bytes, by which a second install knows that it has nothing to do."""
    version, requirements = own_metadata()
    info = f"tilegate-{version}.dist-info"
    members = _files(SOURCE / "edge", "edge") | _files(SOURCE / "deploy", "deploy")
    members |= _files(units_folder(), "deploy/systemd")
    header = ["Metadata-Version: 2.1", "Name: tilegate", f"Version: {version}"]
    texts = {
        "METADATA": header + [f"Requires-Dist: {requirement}" for requirement in requirements],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: tilegate", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "tilegate = edge.cli:main"],
    }
    members |= {f"{info}/{name}": _lines(lines) for name, lines in texts.items()}
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in sorted(members.items())]
    members[f"{info}/RECORD"] = _lines([*record, f"{info}/RECORD,,"])
    return Wheel(f"tilegate-{version}-py3-none-any.whl", zipped(members))


def own_metadata() -> tuple[str, list[str]]:
    """The version, and the requirements without those of any extra."""
    for installed in distributions(name="tilegate", path=[str(SOURCE)]):
        return installed.version, [line for line in installed.requires or () if "extra ==" not in line]
    try:
        project = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    except FileNotFoundError:
        raise TilegateError(f"{SOURCE} has no pyproject.toml. Copy the whole source folder.") from None
    return project["version"], project["dependencies"]


def zipped(members: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in sorted(members.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, member)
    return content.getvalue()


def _files(folder: Path, prefix: str) -> dict[str, bytes]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        f"{prefix}/{path.as_posix()}": (folder / path).read_bytes()
        for path in found
        if not any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    }


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
