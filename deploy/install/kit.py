"""A kit is one file that Python runs: tilegate's own wheel, and perhaps the wheels of its libraries."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from deploy.install.wheel import own_wheel, zipped
from edge.terms.errors import TilegateError


def pack_kit(libraries: Iterable[Path] = ()) -> bytes:
    """Without libraries, the device fetches them from the internet."""
    return zipped(
        {
            "__main__.py": Path(__file__).with_name("kit_main.py").read_bytes(),
            "tilegate.whl": own_wheel().content,
            **{f"wheels/{path.name}": path.read_bytes() for path in libraries},
        }
    )


def check_kit(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if {"__main__.py", "tilegate.whl"} <= set(archive.namelist()):
                return
    except zipfile.BadZipFile:
        pass
    raise TilegateError(f"{path} is damaged or is not a kit. Make one with `tilegate deploy kit`.")
