"""Raspberry Pi's tuning for a sensor, less the parts that follow the scene whatever the controls say."""

from typing import Any

from edge.camera.frame import CameraError

_MONO = 5
"""In libcamera's ColorFilterArrangement."""
_STEADY = {
    # Else the tone curve is bent around each frame's median, which moves as a tile crosses the view.
    "rpi.contrast": {"ce_enable": 0},
    # Else a gradual change of colour across a tile is taken for the lens's, and evened out.
    "rpi.alsc": {"n_iter": 0},
}


def tuning_name(model: str, mono: bool) -> str:
    """The file that libcamera would choose by itself."""
    return f"{model}{'_mono' if mono else ''}.json"


def tuning_name_of(properties: dict[str, Any]) -> str:
    """Of an open camera. Empty for one that the Pi's image processor does not serve, as on USB."""
    filters = properties.get("ColorFilterArrangement")
    return "" if filters is None else tuning_name(properties["Model"], filters == _MONO)


def steady_tuning(picamera2: Any, name: str) -> dict[str, Any]:
    try:
        tuning: dict[str, Any] = picamera2.Picamera2.load_tuning_file(name)
    except (RuntimeError, ValueError, OSError) as error:
        raise CameraError(
            f"The camera's tuning file, {name}, cannot be read ({error}). "
            "Run: sudo apt install --reinstall libcamera-ipa"
        ) from error
    for algorithms in tuning.get("algorithms", [tuning]):  # version 1 has them at the top
        for algorithm in algorithms.keys() & _STEADY.keys():
            algorithms[algorithm] |= _STEADY[algorithm]
    return tuning
