"""A GigE Vision or USB3 Vision camera, through Aravis. Features go by their standard (SFNC) names."""

import contextlib
import logging
import math
import queue
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from edge.camera.clock import CameraClock, follows
from edge.camera.deadline import within
from edge.camera.formats import PixelFormat, Undeveloped, serving
from edge.camera.frame import CameraError, Frame, Identity
from edge.camera.inbox import Inbox
from edge.camera.locking import unmet, unmet_rate
from edge.config.camera import CameraSettings
from edge.terms.units import MS, S

FAKE = "Fake_1"
"""Aravis's own test camera, which lives in the process."""
START_TIMEOUT_S = 15.0
CLOSE_TIMEOUT_S = 2.0
WATCH_S = 0.5
"""How often the camera is asked for its settings and its time. An idle one shows in no other way that it lives."""
POP_US = 50_000
BUFFER_BYTES, FEWEST_BUFFERS, MOST_BUFFERS = 32_000_000, 3, 64
SOCKET_BYTES = 64_000_000
"""Asked for. The kernel grants no more than its rmem_max, which the installer raises."""
MOST_SPOILT = 10
"""Frames in a row."""
MOST_DELAY_NS = S
"""A frame that seems to have been longer on its way may have the wrong time."""
CLOCK_STEP_NS = 5 * MS

_STEADY = (
    "AcquisitionMode=Continuous",
    "ExposureMode=Timed",
    "ExposureAuto=Off",
    "GainSelector=All",
    "GainAuto=Off",
    "BlackLevelAuto=Off",
    "BalanceWhiteAuto=Off",
    "TestPattern=Off",
    "ChunkModeActive=false",
    "BinningHorizontal=1",
    "BinningVertical=1",
)
"""A camera keeps what the last program set. Each is made where the camera has it."""
_LOST = "The camera no longer answers. Check its cable and its power."

_log = logging.getLogger(__name__)


def load_aravis() -> tuple[Any, type[Exception]]:
    """The library, and the class of its errors."""
    try:
        import gi

        gi.require_version("Aravis", "0.8")
        from gi.repository import Aravis, GLib
    except (ImportError, ValueError) as error:
        raise CameraError(
            f"Aravis cannot be loaded ({error}). On a Pi, run `sudo tilegate deploy install`. On a PC, install "
            "gir1.2-aravis-0.8 with apt, and tilegate's `genicam` extra."
        ) from error
    return Aravis, GLib.Error


class GenICamera:
    """One thread takes the frames, and another alone talks to the camera, which may be slow to answer."""

    identity: Identity

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._aravis, self._error = load_aravis()
        self._inbox, self._clock = Inbox(settings), CameraClock()
        self._latched: queue.SimpleQueue[tuple[int, int]] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._held = contextlib.ExitStack()
        try:
            within(START_TIMEOUT_S, self._start, "start")
            if not (settings.mode.triggered or settings.belt_clocked or self._inbox.wait(START_TIMEOUT_S)):
                raise CameraError(
                    "The camera started but sends no frames. Check its cable, and any firewall."
                )
        except BaseException as error:
            _let_go(error)
            self.close()
            raise

    def read(self, timeout_s: float) -> list[Frame]:
        return self._inbox.read(timeout_s)

    def expect(self, at_ns: int) -> None:
        self._inbox.expect(at_ns)

    def close(self) -> None:
        self._closing.set()
        try:
            within(CLOSE_TIMEOUT_S, self._held.pop_all().close, "close")
        except CameraError as error:
            _log.warning("%s", error)

    def _start(self) -> None:
        with contextlib.ExitStack() as held:
            held.callback(self._release)
            self._camera = camera = self._find()
            self.identity = Identity(camera.get_vendor_name().strip(), camera.get_model_name().strip())
            device, inbox = camera.get_device(), self._inbox
            held.callback(device.disconnect, device.connect("control-lost", lambda _: inbox.fail(_LOST)))
            self._stop()  # A process that was killed has left it running, and its settings locked.
            self._features = _Features(camera, self._settings, self._error)
            self._features.lock()
            self._open_stream()
            self._latch()
            self._started_ns = time.monotonic_ns()
            held.callback(self._stop)
            camera.start_acquisition()
            for work in (self._receive, self._watch):
                thread = threading.Thread(target=self._guard, args=[work], name="camera", daemon=True)
                thread.start()
                held.callback(thread.join)
            if not self._closing.is_set():  # Else this overran its deadline, and nobody will close it.
                self._held = held.pop_all()

    def _find(self) -> Any:
        aravis, name = self._aravis, self._settings.device
        if name == FAKE:
            aravis.disable_interface("GigEVision")
            aravis.disable_interface("USB3Vision")
            aravis.enable_interface("Fake")
        if not name:
            aravis.update_device_list()
            names = [aravis.get_device_id(number) for number in range(aravis.get_n_devices())]
            if len(names) > 1:
                raise CameraError(f"There are several cameras. Set `device` to one of {', '.join(names)}.")
            name = names[0] if names else ""
        remedy = (
            "Check its cable, its power and `device` in [camera]. A GigE camera needs an address on the "
            "Pi's network, and a USB one the rights that `sudo tilegate deploy install` gives."
        )
        if not name:
            raise CameraError(f"No GigE Vision or USB3 Vision camera is found. {remedy}")
        try:
            return aravis.Camera.new(name)
        except self._error as error:
            raise CameraError(f"The camera {name} does not open ({_said(error)}). {remedy}") from None

    def _open_stream(self) -> None:
        aravis, camera = self._aravis, self._camera
        if camera.is_uv_device():
            camera.uv_set_usb_mode(aravis.UvUsbMode.ASYNC)  # The other gives up on a frame that pauses.
        self._stream = stream = camera.create_stream(None, None)
        if camera.is_gv_device():
            stream.props.socket_buffer_size = SOCKET_BYTES
            if self._settings.belt_clocked:
                # A frame stays half sent while the belt stands. Only without resending does Aravis drop an
                # incomplete one as the next begins, and not by the clock.
                stream.props.packet_resend = aravis.GvStreamPacketResend.NEVER
                stream.props.frame_retention = stream.find_property("frame-retention").maximum
        payload = camera.get_payload()
        for _ in range(min(max(FEWEST_BUFFERS, BUFFER_BYTES // payload), MOST_BUFFERS)):
            stream.push_buffer(aravis.Buffer.new_allocate(payload))

    def _stop(self) -> None:
        with contextlib.suppress(self._error):
            self._camera.stop_acquisition()
            # A stop waits for the end of the frame, which a line camera on a standing belt never reaches.
            if self._camera.is_feature_available("AcquisitionAbort"):
                self._camera.abort_acquisition()

    def _release(self) -> None:
        """Aravis frees the buffers and gives up control of the camera with the last reference."""
        for name in ("_stream", "_features", "_camera"):
            vars(self).pop(name, None)

    def _guard(self, work: Callable[[], None]) -> None:
        try:
            work()
        except CameraError as error:
            self._inbox.fail(str(error))
        except self._error:
            self._inbox.fail(_LOST)
        except Exception as error:
            self._inbox.fail(f"A frame could not be read ({error!r}). Check the camera and its cable.")

    def _watch(self) -> None:
        while not self._closing.wait(WATCH_S):
            self._features.check_light()
            self._latch()

    def _latch(self) -> None:
        if times_ns := self._features.time_ns():
            self._latched.put(times_ns)

    def _receive(self) -> None:
        last_id, spoilt, gap, stepped = None, 0, False, False
        wall_ns = _wall_ahead_ns()
        while not self._closing.is_set():
            buffer = self._stream.timeout_pop_buffer(POP_US)
            while not self._latched.empty():
                self._clock.hear(*self._latched.get())
            # Aravis notes an arrival by the wall clock, which is stepped when a Pi first learns the time.
            before_ns, wall_ns = wall_ns, _wall_ahead_ns()
            stepped = stepped or abs(wall_ns - before_ns) > CLOCK_STEP_NS
            if buffer is None:
                continue
            frame, frame_id = None if stepped else self._frame(buffer, wall_ns), buffer.get_frame_id()
            self._stream.push_buffer(buffer)
            if stepped:
                gap, stepped = True, self._stream.get_n_buffers()[1] > 0
            elif frame:
                gap = gap or bool(spoilt) or not (last_id is None or follows(frame_id, last_id))
                self._inbox.put(frame._replace(after_gap=gap))
                last_id, spoilt, gap = frame_id, 0, False
            elif (spoilt := spoilt + 1) >= MOST_SPOILT:
                raise CameraError(
                    f"{spoilt} frames in a row came incomplete or late. Check the cable, give the camera a "
                    "port of its own, and run `tilegate doctor`."
                )

    def _frame(self, buffer: Any, wall_ahead_ns: int) -> Frame | None:
        """None for one that is incomplete, or whose time is in doubt."""
        settings, features = self._settings, self._features
        if buffer.get_status() != self._aravis.BufferStatus.SUCCESS:
            return None
        width, height = settings.frame_size
        if (buffer.get_image_width(), buffer.get_image_height()) != (width, height):
            return None
        row_bytes = width * features.format.wire_bits // 8
        stride = row_bytes + buffer.get_image_padding()[0]
        content = np.frombuffer(buffer.get_image_data(), np.uint8)
        if len(content) < height * stride:
            return None
        # The stamp marks the start of the exposure, and the first packet cannot leave before its end.
        exposure_ns = settings.exposure_us * 1000
        latest_ns = buffer.get_system_timestamp() - wall_ahead_ns - exposure_ns
        start_ns = self._clock.ours(buffer.get_timestamp(), latest_ns)
        late = latest_ns - start_ns > MOST_DELAY_NS and not settings.line_camera
        if late or start_ns + exposure_ns < self._started_ns:
            return None
        samples = features.format.samples(content[: height * stride].reshape(height, stride)[:, :row_bytes])
        picture = Undeveloped(samples, features.format.layout, settings.colour, features.balance)
        pixels = np.asarray(picture) if settings.mode.follows_belt else cast(np.ndarray, picture)
        return Frame(
            pixels, start_ns, time.monotonic_ns() if settings.line_camera else start_ns + exposure_ns
        )


class _Features:
    """Sets the camera as the settings say, and reads back what it did."""

    format: PixelFormat
    balance: tuple[float, float] | None = None
    """The gains of red and blue, if the camera cannot apply them."""

    def __init__(self, camera: Any, settings: CameraSettings, error: type[Exception]) -> None:
        self._camera, self._settings, self._error = camera, settings, error
        self._has = camera.is_feature_available

    def lock(self) -> None:
        camera, settings = self._camera, self._settings
        is_line = self._has("DeviceScanType") and camera.get_string("DeviceScanType") == "Linescan"
        if is_line and not settings.line_camera:
            raise CameraError(
                'This is a line camera. Set mode = "line-scan", trigger_source and mm_per_line in [camera].'
            )
        for feature in _STEADY:
            self._set_if_possible(feature)
        if camera.is_gv_device():
            camera.gv_auto_packet_size()
        self._set_format()
        self._set_region()
        self._set_exposure()  # A long one would limit the frame rate, and a high rate the exposure.
        self._set_timing()
        self._set_exposure()
        self._set_gain()
        for feature in settings.features:
            try:
                camera.get_device().set_features_from_string(feature)
            except self._error as error:
                raise CameraError(
                    f"The camera refuses {feature} ({_said(error)}). Correct `features` in [camera]."
                ) from None
        self._check_picture()
        self._set_balance()
        self.check_light()

    def check_light(self) -> None:
        camera, settings = self._camera, self._settings
        wrong = unmet("exposure_us", camera.get_exposure_time(), settings.exposure_us, slack=1)
        if self._has("Gain"):
            given = camera.get_gain()
            wrong = wrong or unmet("gain", 10 ** (given / 20) if self._decibels else given, settings.gain)
        if wrong:
            raise CameraError(wrong)

    def time_ns(self) -> tuple[int, int] | None:
        """The camera's clock, and ours just after it was read. None if it cannot be asked."""
        camera = self._camera
        with contextlib.suppress(self._error, ZeroDivisionError):
            if self._has("GevTimestampControlLatch"):
                camera.execute_command("GevTimestampControlLatch")
                heard_ns, ticks = time.monotonic_ns(), camera.get_integer("GevTimestampValue")
                return ticks * S // camera.get_integer("GevTimestampTickFrequency"), heard_ns
            if self._has("TimestampLatch"):
                camera.execute_command("TimestampLatch")
                heard_ns = time.monotonic_ns()
                return camera.get_integer("TimestampLatchValue"), heard_ns
        return None

    def _set_if_possible(self, feature: str) -> None:
        """What follows is read back, except that an automatic must not stay on."""
        name, _, value = feature.partition("=")
        if self._has(name):
            with contextlib.suppress(self._error):
                self._camera.get_device().set_features_from_string(feature)
            if name.endswith("Auto") and self._camera.get_string(name) != value:
                raise CameraError(f"The camera keeps {name} on. Switch it off with the maker's own tool.")

    def _choices(self, name: str) -> list[str]:
        return self._camera.dup_available_enumerations_as_strings(name) if self._has(name) else []

    def _set_format(self) -> None:
        settings, offered = self._settings, self._choices("PixelFormat")
        names = [found.name for found in serving(offered, settings.colour)]
        if not names:
            raise CameraError(
                f"The camera offers only {', '.join(offered)}. "
                + ("Set colour = false in [camera]." if serving(offered, False) else "Use another camera.")
            )
        if settings.pixel_format and settings.pixel_format not in names:
            raise CameraError(
                f"The camera cannot give this picture in {settings.pixel_format}. "
                f"Leave pixel_format out, or choose from {', '.join(names)}."
            )
        self._camera.set_pixel_format_from_string(settings.pixel_format or names[0])

    def _set_region(self) -> None:
        """In the middle of the sensor, at an even offset so that a mosaic keeps its order."""
        camera, settings = self._camera, self._settings
        names = "width", "strip_rows" if settings.mode.strips else "height"
        for name, side, offset, wanted in zip(
            names, ("Width", "Height"), ("OffsetX", "OffsetY"), settings.frame_size, strict=True
        ):
            movable = self._has(offset) and not (settings.line_camera and side == "Height")
            if movable:
                camera.set_integer(offset, 0)
            (least, most), step = camera.get_integer_bounds(side), camera.get_integer_increment(side)
            if not least <= wanted <= most or (wanted - least) % step:
                raise CameraError(
                    f"The camera cannot give {name} = {wanted}. Choose from {least} to {most}, in steps of {step}."
                )
            camera.set_integer(side, wanted)
            if movable:
                step = math.lcm(2, camera.get_integer_increment(offset))
                camera.set_integer(offset, (most - wanted) // 2 // step * step)

    def _set_timing(self) -> None:
        camera, settings = self._camera, self._settings
        if self._has("TriggerMode"):
            camera.clear_triggers()
        if settings.line_camera:
            self._set_if_possible("AcquisitionFrameRateEnable=false")
            if settings.belt_clocked:
                self._clock_lines()
        elif settings.mode.triggered:
            if "FrameStart" in self._choices("TriggerSelector"):
                camera.set_string("TriggerSelector", "FrameStart")
            camera.set_trigger(self._source())
        elif camera.is_frame_rate_available():
            camera.set_frame_rate(S / settings.period_ns)

    def _clock_lines(self) -> None:
        if "LineStart" not in self._choices("TriggerSelector"):
            raise CameraError(
                "This is no line camera, as it has no LineStart. Remove trigger_source from [camera]."
            )
        self._set_if_possible("AcquisitionLineRateEnable=false")
        self._camera.set_string("TriggerSelector", "LineStart")
        self._camera.set_string("TriggerSource", self._source())
        self._set_if_possible("TriggerActivation=RisingEdge")
        self._camera.set_string("TriggerMode", "On")

    def _source(self) -> str:
        inputs = [name for name in self._choices("TriggerSource") if name != "Software"]
        if not inputs:
            raise CameraError("The camera has no trigger input. Choose another mode in [camera].")
        source = self._settings.trigger_source or next((n for n in inputs if n.startswith("Line")), inputs[0])
        if source not in inputs:
            raise CameraError(
                f"The camera has no input {source}. Set trigger_source to one of {', '.join(inputs)}."
            )
        return source

    def _set_exposure(self) -> None:
        bounds = self._camera.get_exposure_time_bounds()
        self._camera.set_exposure_time(float(np.clip(self._settings.exposure_us, *bounds)))

    def _set_gain(self) -> None:
        camera, gain = self._camera, self._settings.gain
        if self._has("Gain"):
            least, most = camera.get_gain_bounds()
            unit = camera.get_device().get_feature("Gain").get_unit()
            # The standard leaves the unit to the maker. A factor cannot start at 0, as decibels do.
            self._decibels = unit.lower() == "db" if unit else least < 1
            camera.set_gain(float(np.clip(20 * math.log10(gain) if self._decibels else gain, least, most)))
        elif gain != 1:
            raise CameraError(
                "The camera's gain has no known unit. Leave `gain` out, and give the maker's own in [camera], "
                'as in features = ["GainRaw=100"].'
            )
        elif camera.is_gain_available():
            camera.set_gain(camera.get_gain_bounds()[0])

    def _check_picture(self) -> None:
        """After `features`, since mirroring a picture changes its mosaic."""
        camera, settings = self._camera, self._settings
        formats = serving([camera.get_pixel_format_as_string()], settings.colour)
        size = camera.get_integer("Width"), camera.get_integer("Height")
        if not formats or size != settings.frame_size or size[0] * formats[0].wire_bits % 8:
            raise CameraError(
                f"The camera gives {size[0]}x{size[1]} in {camera.get_pixel_format_as_string()}. "
                "Change width, height, pixel_format or `features` in [camera]."
            )
        self.format = formats[0]
        if settings.line_camera or settings.mode.triggered:
            return
        if not camera.is_frame_rate_available():
            raise CameraError(
                'The camera cannot hold a frame rate. Set mode = "external-trigger" in [camera].'
            )
        # Some take any rate, and say elsewhere what the sensor and the cable allow.
        results = ("ResultingFrameRate", "ResultingFrameRateAbs", "AcquisitionResultingFrameRate")
        rate = min(
            [camera.get_frame_rate(), *(camera.get_float(name) for name in results if self._has(name))]
        )
        if wrong := unmet_rate(settings, S / rate):
            raise CameraError(wrong)

    def _set_balance(self) -> None:
        camera, settings = self._camera, self._settings
        if self.format.layout == "Mono":
            return
        colours = self._choices("BalanceRatioSelector")
        ratio = next((name for name in ("BalanceRatio", "BalanceRatioAbs") if self._has(name)), None)
        if not (ratio and {"Red", "Blue"} <= set(colours)):
            self.balance = settings.red_gain, settings.blue_gain
            return
        for colour, wanted in (("Green", 1), ("Red", settings.red_gain), ("Blue", settings.blue_gain)):
            if colour in colours:
                camera.set_string("BalanceRatioSelector", colour)
                camera.set_float(ratio, float(np.clip(wanted, *camera.get_float_bounds(ratio))))
                if wrong := unmet(f"{colour.lower()}_gain", camera.get_float(ratio), wanted):
                    raise CameraError(wrong)


def _wall_ahead_ns() -> int:
    """The largest of three, since the thread may be held up between the two readings."""
    return max(time.time_ns() - time.monotonic_ns() for _ in range(3))


def _let_go(error: BaseException | None) -> None:
    """A traceback's variables would keep hold of the camera, and bar the next attempt to open it."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__cause__ or error.__context__


def _said(error: Exception) -> str:
    return str(getattr(error, "message", error))
