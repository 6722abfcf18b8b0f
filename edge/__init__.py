"""Everything that runs on the Raspberry Pi."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge.terms.errors import TilegateError

if TYPE_CHECKING:
    from edge.station.inspector import Inspector
    from edge.terms.verdict import Verdict

__all__ = ["Inspector", "TilegateError", "Verdict"]

_HOMES = {"Inspector": "edge.station.inspector", "Verdict": "edge.terms.verdict"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the controller process and `--help` never pay for OpenCV.
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
