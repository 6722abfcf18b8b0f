"""What picamera2 has no call for: the Global Shutter sensor's crop and its external trigger.

Both are driver state that outlives a process, so both are set at every start.
"""

import re
import subprocess
from pathlib import Path

from edge.camera.frame import CameraError
from edge.camera.tuning import tuning_name
from edge.config.camera import SENSOR_SIZE, CameraSettings

MODEL = "imx296"
_LEAST_WIDTH = 80
_MONO_CODE = "Y10_1X10"
_MEDIA_CTL_TIMEOUT_S = 5
_SENSOR = re.compile(r"entity \d+: (imx296 \d+-001a) .*?fmt:(\w+)/", re.DOTALL)


def prepare_sensor(settings: CameraSettings, root: Path = Path("/")) -> str:
    """Crops the sensor to the frame's size, and names its tuning file. Empty if there is no such sensor."""
    triggered = settings.mode.triggered
    switch = root / "sys/module/imx296/parameters/trigger_mode"
    sensors = _find_sensors(root) if switch.exists() else []
    if not sensors:
        if triggered:
            raise CameraError("external-trigger needs the Global Shutter camera, and none is attached.")
        return ""
    if len(sensors) > 1:
        raise CameraError("Two Global Shutter cameras are attached. They share one driver; unplug one.")
    _set_trigger(switch, triggered)
    device, entity, code = sensors[0]
    _crop(device, entity, code, settings.frame_size)
    return tuning_name(MODEL, mono=code == _MONO_CODE)


def _find_sensors(root: Path) -> list[tuple[Path, str, str]]:
    """Media device, entity and pixel code. Their numbers change from one boot to the next."""
    devices = sorted(root.glob("dev/media*"))
    return [(device, m[1], m[2]) for device in devices for m in _SENSOR.finditer(_media_ctl(device, "-p"))]


def _set_trigger(switch: Path, triggered: bool) -> None:
    wanted = str(int(triggered))
    if switch.read_text().strip() != wanted:
        try:
            switch.write_text(wanted)
        except OSError as error:
            raise CameraError(
                f"The camera's external trigger is {'off' if triggered else 'on'}, so it would send no "
                f"useful frames in this mode. Run: echo {wanted} | sudo tee {switch}"
            ) from error


def _crop(device: Path, entity: str, code: str, size: tuple[int, int]) -> None:
    if size[0] < _LEAST_WIDTH or any(
        side % 4 or side > most for side, most in zip(size, SENSOR_SIZE, strict=True)
    ):
        raise CameraError(
            f"The Global Shutter camera cannot give {size[0]}x{size[1]}. "
            f"Choose a width and height in steps of 4, from {_LEAST_WIDTH} wide up to {SENSOR_SIZE[0]}x{SENSOR_SIZE[1]}."
        )
    x, y = ((most - side) // 8 * 4 for side, most in zip(size, SENSOR_SIZE, strict=True))
    shape = f"{size[0]}x{size[1]}"
    _media_ctl(device, "--set-v4l2", f"'{entity}':0 [fmt:{code}/{shape} crop:({x},{y})/{shape}]")


def _media_ctl(device: Path, *words: str) -> str:
    command = ["media-ctl", "-d", str(device), *words]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_MEDIA_CTL_TIMEOUT_S)
    except FileNotFoundError as error:
        raise CameraError("media-ctl is missing. Run: sudo apt install v4l-utils") from error
    except subprocess.TimeoutExpired as error:
        raise CameraError(f"{device} does not answer. Restart the Pi.") from error
    if done.returncode:
        raise CameraError(
            f"media-ctl failed on {device}: {(done.stderr or done.stdout).strip()}. "
            "Check that this user is in the group `video` and that nothing else is using the camera."
        )
    return done.stdout
