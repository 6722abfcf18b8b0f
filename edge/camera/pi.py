"""A Raspberry Pi camera, through picamera2.

Frames come from picamera2's callback, which sees every one. Its capture calls are never used: they lose
frames whenever the caller is late, and one that has timed out blocks `stop` for good.
"""

import atexit
import gc
import logging
import os
from typing import Any

from edge.camera.deadline import within
from edge.camera.frame import CameraError, Frame, Identity
from edge.camera.inbox import Inbox
from edge.camera.locking import locked_controls, unmet_setting, unreachable_setting
from edge.camera.pipeline import STRIP_BUFFERS, pipeline_file
from edge.camera.sensor import MODEL, prepare_sensor
from edge.camera.tuning import steady_tuning, tuning_name_of
from edge.config.camera import CameraSettings

START_TIMEOUT_S = 10.0
CLOSE_TIMEOUT_S = 2.0
SETTLING_FRAMES = 12
"""How many first frames may still carry the sensor's earlier exposure. They are dropped."""

_log = logging.getLogger(__name__)


class PiCamera:
    identity: Identity

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._inbox = Inbox(settings)
        self._settling = SETTLING_FRAMES
        self._camera: Any = None
        gc.collect()  # A closed camera lingers in a cycle, with its descriptors and the sensor's old crop.
        self._global_shutter_tuning = prepare_sensor(settings)
        self._libcamera, self._picamera2 = _import_picamera2()
        try:
            within(START_TIMEOUT_S, self._start, "start")
            if not settings.mode.triggered and not self._inbox.wait(START_TIMEOUT_S):
                raise CameraError("The camera started but sends no frames. Check its cable.")
        except BaseException:
            self.close()
            raise

    def read(self, timeout_s: float) -> list[Frame]:
        return self._inbox.read(timeout_s)

    def expect(self, at_ns: int) -> None:
        self._inbox.expect(at_ns)

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera is not None:
            try:
                within(CLOSE_TIMEOUT_S, camera.close, "close")
            except CameraError as error:
                _log.warning("%s", error)

    def _start(self) -> None:
        """Configures once. Each new configuration would allocate buffers anew, until none are left."""
        settings = self._settings
        with pipeline_file(settings.mode):
            self._open_with_own_tuning()
        camera = self._camera
        wanted = "RGB888" if settings.colour else "YUV420"  # RGB888 is B, G, R in memory
        configuration = camera.create_video_configuration(
            main={"size": settings.frame_size, "format": wanted},
            raw=None,
            colour_space=self._libcamera.ColorSpace.Sycc(),  # the default squeezes grey into 16 to 235
            controls={k: v for k, v in locked_controls(settings).items() if k in camera.camera_controls},
            buffer_count=STRIP_BUFFERS if settings.mode.strips else 6,
            queue=False,
            display=None,
            encode=None,
        )
        camera.configure(configuration)
        given = camera.camera_configuration()
        size = tuple(given["main"]["size"])
        if size != settings.frame_size or given["main"]["format"] != wanted:
            raise CameraError(
                f"The camera offers {size[0]}x{size[1]} in {given['main']['format']}, not what was asked. "
                "Change width, height or colour in [camera]."
            )
        # The sensor's mode names the full size under any crop. Only this property follows the driver.
        properties = camera.camera_properties
        cropped = self._global_shutter_tuning and properties.get("Model") == MODEL
        if cropped and tuple(properties["ScalerCropMaximum"][2:]) != size:
            raise CameraError(
                "The sensor's crop did not hold. Stop other users of the camera, then try again."
            )
        # libcamera names no maker, only the sensor and whether the Pi's own image processor serves it.
        make = "Raspberry Pi" if tuning_name_of(properties) else "USB"
        self.identity = Identity(make, properties.get("Model", ""))
        if settings.mode.triggered and (wrong := unreachable_setting(settings, camera.camera_controls)):
            raise CameraError(wrong)
        camera.post_callback = self._on_request
        camera.start()

    def _open_with_own_tuning(self) -> None:
        """libcamera reads a tuning only as its manager starts, and names a sensor only after that.

        So any but the Global Shutter camera is opened twice. The manager ends with its last camera.
        """
        self._open(self._global_shutter_tuning)
        name = tuning_name_of(self._camera.camera_properties)
        if name and name != self._global_shutter_tuning:
            self._camera.close()
            self._camera = None
            gc.collect()  # What lingers of the camera would keep the manager alive.
            self._open(name)

    def _open(self, tuning_name: str) -> None:
        number, picamera2 = self._settings.number, self._picamera2
        tuning = steady_tuning(picamera2, tuning_name) if tuning_name else None
        try:
            self._camera = picamera2.Picamera2(number, tuning=tuning)
        except (RuntimeError, IndexError) as error:
            # Asked any earlier, this would start the manager without the tuning.
            if number < len(picamera2.Picamera2.global_camera_info()):
                raise
            raise CameraError(
                f"There is no camera number {number}. Check the cable, and see what "
                "`rpicam-hello --list-cameras` finds."
            ) from error
        atexit.unregister(self._camera.close)  # it would hold up the exit if the driver hangs

    def _on_request(self, request: Any) -> None:
        try:
            metadata = request.get_metadata()
            wrong = unmet_setting(self._settings, metadata)
            if not wrong:
                self._settling = 0
                self._inbox.put(self._copy(request, metadata))
            elif self._settling:
                self._settling -= 1
            else:
                self._inbox.fail(wrong)
        except Exception as error:
            # One that got out would end picamera2's thread, and `close` would then never return.
            self._inbox.fail(f"A frame could not be read ({error!r}). Check the camera and its cable.")

    def _copy(self, request: Any, metadata: dict[str, Any]) -> Frame:
        width, height = self._settings.frame_size
        with self._picamera2.MappedArray(request, "main", write=False) as mapped:
            pixels = mapped.array[:height, :width].copy()  # grey is the Y plane, less its padding
        # The timestamp marks the start of readout, which is the end of the exposure.
        end_ns = metadata["SensorTimestamp"]
        return Frame(pixels, end_ns - 1000 * metadata.get("ExposureTime", self._settings.exposure_us), end_ns)


def _import_picamera2() -> tuple[Any, Any]:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    try:
        import libcamera
        import picamera2
    except ImportError as error:
        raise CameraError(
            f"picamera2 cannot be loaded ({error}). On a Pi, run `sudo apt install python3-picamera2` and "
            "make the venv with --system-site-packages. On a PC, set `folder` in [camera]."
        ) from error
    except ValueError as error:
        raise CameraError(
            f"picamera2 cannot be loaded ({error}). A newer numpy is hiding the system's; "
            "run `pip uninstall numpy` in the venv."
        ) from error
    return libcamera, picamera2
