"""Set-up: the camera's picture with focus and exposure aids, and the switch for a trial."""

import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge.console.aids import Aids, measure
from edge.console.console import Console
from edge.console.web import change, page
from edge.daemon.control import SetTrial, WantPicture
from edge.daemon.viewfinder import latest_picture


class Best(msgspec.Struct):
    best: float = 0.0
    """The sharpest that this browser has seen."""


class Trial(msgspec.Struct):
    on: bool


def show(console: Console, query: Best) -> dict[str, Any]:
    shown = latest_aids(console)
    best = max(query.best, shown["aids"].focus if shown["aids"] else 0, 0.01)
    return shown | {"best": best, "camera": console.running.camera}


def latest_aids(console: Console) -> dict[str, Any]:
    console.ask(WantPicture())
    path, written_s = latest_picture(console.config.runtime_folder)
    try:
        aids = _measured(path, written_s)
    except (OSError, ValueError):
        aids = None
    return {"aids": aids, "age_s": time.time() - written_s}


@lru_cache(1)
def _measured(path: Path, _written_s: float) -> Aids:
    return measure(np.load(path))


ROUTES = [
    page("/setup", "setup.html", show, Best),
    page("/part/setup", "setup_part.html", show, Best),
    change("/trial", lambda console, form, who: console.ask(SetTrial(on=form.on, who=who)), Trial),
]
