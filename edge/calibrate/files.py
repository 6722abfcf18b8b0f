"""Stores what was measured: the picture's part in its own file, the belt's in the configuration."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from msgspec.structs import replace

from edge.config import load_config
from edge.files.writing import write_atomically
from edge.station.optics import calibration_of
from edge.terms.errors import TilegateError
from edge.vision.calibration import Calibration, write_calibration

DEFAULT_NAME = "calibration.json"

Key = tuple[str, str] | tuple[str, int, str]
"""A section and a setting, with the gate's index between them for [[gate]]."""


class LineFiles:
    def __init__(self, config_path: Path) -> None:
        self._config_path = config_path
        self.config = load_config(config_path)
        camera = self.config.camera
        self.calibration_path = Path(camera.calibration or config_path.with_name(DEFAULT_NAME))
        exists = self.calibration_path.exists()
        if exists and not camera.calibration:
            raise TilegateError(
                f"{self.calibration_path} exists, but the configuration does not use it. "
                "Set `calibration` in [camera] to that file, or to a new one."
            )
        self.calibration: Calibration = calibration_of(camera if exists else replace(camera, calibration=""))

    def save_calibration(self, **parts: Any) -> None:
        self.calibration = replace(self.calibration, **parts)
        write_calibration(self.calibration_path, self.calibration)
        if not self.config.camera.calibration:
            self.save_settings({("camera", "calibration"): DEFAULT_NAME})

    def save_settings(self, settings: Mapping[Key, float | str]) -> None:
        """Keeps the comments, and changes nothing if the daemon would refuse the result."""
        path = self._config_path.resolve()
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
        for key, value in settings.items():
            section: Any = document.setdefault(key[0], tomlkit.table())
            (section[key[1]] if len(key) == 3 else section)[key[-1]] = value
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(document.as_string().encode())
            try:
                load_config(draft)
            except TilegateError as error:
                raise TilegateError(f"Not saved. {str(error).replace(str(draft), str(path))}") from error
            _replace_keeping_rights(path, draft.read_bytes())
        self.config = load_config(self._config_path)


def _replace_keeping_rights(path: Path, content: bytes) -> None:
    """The daemon's user must still be able to read the file, and no other user may gain a look."""
    before = path.stat()
    umask = os.umask(0o077)
    try:
        write_atomically(path, content)
    finally:
        os.umask(umask)
    with contextlib.suppress(PermissionError):
        os.chown(path, before.st_uid, before.st_gid)
    path.chmod(before.st_mode)
