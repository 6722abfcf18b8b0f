import sys
import time
from functools import partial

import pytest

from edge.camera import inbox, pi
from edge.camera.frame import CameraError
from edge.config.camera import CameraSettings
from edge.station.opener import open_camera
from tests.edge.camera.stand_in import MONO, Picamera2

PERIOD_NS = 10_000_000


@pytest.fixture
def device(monkeypatch, root):
    device = Picamera2(root)
    for name, module in device.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(pi, "prepare_sensor", partial(pi.prepare_sensor, root=root))
    yield device
    device.released.set()


def opened(**settings):
    return open_camera(
        CameraSettings(**{"width": 80, "height": 48, "frame_rate": 100, "timeout_s": 0.05} | settings)
    )


def test_the_picture_is_locked_before_the_start_and_configured_only_once(device):
    camera = opened(exposure_us=300, gain=2, red_gain=1.5, blue_gain=2.5)
    for _ in range(50):
        camera.expect(time.monotonic_ns())
        device.send()
        camera.read(0)
    (configuration,) = device.configurations
    assert configuration["controls"] == {
        "ExposureTime": 300,
        "AnalogueGain": 2,
        "AwbEnable": False,
        "ColourGains": (1.5, 2.5),
        "FrameDurationLimits": (10_000, 10_000),
        "NoiseReductionMode": 0,
    }
    assert (configuration["colour_space"], configuration["raw"], configuration["encode"]) == (
        "sYCC",
        None,
        None,
    )


def test_a_mono_camera_is_sent_no_colour_controls(device):
    del device.camera_controls["ColourGains"], device.camera_controls["AwbEnable"]
    assert opened().read(0)


@pytest.mark.parametrize(("colour", "shape"), [(False, (48, 80)), (True, (48, 80, 3))])
def test_a_frame_is_a_copy_without_padding_and_ends_at_the_sensor_s_timestamp(device, colour, shape):
    device.first_frames = [{"SensorTimestamp": 5_000_000, "ExposureTime": 489}]
    (frame,) = opened(colour=colour).read(0)
    assert frame.pixels.shape == shape
    assert (frame.pixels == 100).all()
    assert (frame.start_ns, frame.end_ns) == (4_511_000, 5_000_000)


def test_a_late_reader_gets_every_frame_and_a_lost_one_is_marked(device):
    device.first_frames = [{"SensorTimestamp": number * PERIOD_NS} for number in (1, 2, 3, 5, 6)]
    assert [frame.after_gap for frame in opened().read(0)] == [False, False, False, True, False]


def test_memory_is_bounded_when_nobody_reads_and_the_loss_is_marked(device, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_WAITING_BYTES", 3 * 80 * 48)
    device.first_frames = [{"SensorTimestamp": number * PERIOD_NS} for number in range(9)]
    assert [(f.end_ns // PERIOD_NS, f.after_gap) for f in opened().read(0)] == [
        (6, True),
        (7, False),
        (8, False),
    ]


def test_first_frames_at_the_old_exposure_are_dropped(device):
    device.first_frames = [{"level": 255, "ExposureTime": 9000}] * 3 + [{}]
    assert [frame.pixels.max() for frame in opened().read(0)] == [100]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"ExposureTime": 600}, "exposure_us = 600, not 500"),
        ({"AnalogueGain": 1.2}, "gain = 1.2, not 1"),
        ({"FrameDuration": 20_000}, "50.0 frames a second, not 100.0"),
    ],
)
def test_a_camera_that_does_not_obey_is_refused_and_released(device, metadata, message):
    device.first_frames = [metadata] * 20
    with pytest.raises(CameraError, match=message):
        opened()
    assert device.closed


def test_frames_that_stop_without_an_error_are_a_stall_however_long_the_reader_would_wait(device):
    camera = opened()
    camera.read(0)
    with pytest.raises(CameraError, match="stopped sending"):
        camera.read(1e6)


def test_an_error_in_the_callback_reaches_the_reader_and_not_picamera2(device):
    camera = opened()
    device.send(SensorTimestamp=None)
    with pytest.raises(CameraError, match="could not be read"):
        camera.read(0)


def test_a_triggered_camera_may_idle_but_owes_a_frame_for_each_tile(device):
    device.first_frames = []
    camera = opened(mode_name="external-trigger")
    assert camera.read(0.2) == camera.read(0.2) == []
    camera.expect(time.monotonic_ns())
    device.send()
    assert len(camera.read(0)) == 1
    assert camera.read(0.2) == []
    camera.expect(time.monotonic_ns())
    with pytest.raises(CameraError, match="sent no frame"):
        camera.read(0.2), camera.read(0.2)


def test_a_frame_that_comes_one_trigger_late_keeps_the_time_of_its_exposure(device):
    device.first_frames = []
    camera = opened(mode_name="external-trigger")
    device.send(SensorTimestamp=1_000_000)
    device.send(SensorTimestamp=9_000_000_000)
    assert [(f.end_ns, f.after_gap) for f in camera.read(0)] == [(1_000_000, False), (9_000_000_000, False)]


@pytest.mark.parametrize(
    ("hangs_in", "message"), [("open", "did not start"), ("start", "did not start"), (None, "no frames")]
)
def test_opening_has_a_deadline(device, monkeypatch, hangs_in, message):
    monkeypatch.setattr(pi, "START_TIMEOUT_S", 0.3)
    device.hangs_in, device.first_frames = hangs_in, []
    with pytest.raises(CameraError, match=message):
        opened()


def test_closing_returns_though_the_driver_hangs(device, monkeypatch, caplog):
    monkeypatch.setattr(pi, "CLOSE_TIMEOUT_S", 0.05)
    device.hangs_in = "close"
    opened().close()
    assert "did not close" in caplog.text


def test_a_missing_camera_is_named(device):
    with pytest.raises(CameraError, match="no camera number 1"):
        opened(number=1)


@pytest.mark.parametrize(("mode", "shape"), [("line-scan", (16, 80)), ("photo-eye", (48, 80))])
def test_a_cropped_sensor_gives_frames_though_its_mode_names_the_full_size(device, mode, shape):
    device.first_frames = [{}, {}]
    assert opened(mode_name=mode, strip_rows=16).read(0)[0].pixels.shape == shape


def test_a_crop_that_did_not_hold_is_refused(device):
    device.crop_holds = False
    with pytest.raises(CameraError, match="crop did not hold"):
        opened(mode_name="line-scan", strip_rows=16)


def steadied(name):
    return [
        {"rpi.black_level": {"of": name}},
        {"rpi.alsc": {"omega": 1.3, "n_iter": 0}},
        {"rpi.contrast": {"gamma_curve": [0, 0, 65535, 65535], "ce_enable": 0}},
    ]


def test_the_tone_curve_and_the_lens_shading_are_fixed_before_the_manager_starts(device):
    opened()
    assert (device.manager.tuning["algorithms"], device.opened) == (steadied("imx296"), 1)


def test_a_mono_sensor_keeps_its_own_tuning(device, monkeypatch):
    monkeypatch.setenv("SENSOR_CODE", "Y10_1X10")
    device.filters = MONO
    opened()
    assert (device.manager.tuning["algorithms"], device.opened) == (steadied("imx296_mono"), 1)


@pytest.mark.parametrize("beside_global_shutter", [False, True])
def test_another_sensor_gets_its_own_tuning_fixed_and_scales_to_the_frame(
    device, root, beside_global_shutter
):
    device.model = "imx477"
    if not beside_global_shutter:
        (root / "dev/media2").unlink()
    assert opened().read(0)
    assert device.manager.tuning["algorithms"] == steadied("imx477")


def test_a_usb_camera_needs_no_tuning(device, root):
    (root / "dev/media2").unlink()
    device.model, device.filters = "HD Webcam", None
    assert opened().read(0)
    assert (device.manager.tuning, device.opened) == (None, 1)


def test_a_tuning_without_lens_shading_or_in_the_first_format_is_fixed_too(device):
    device.tuning_files["imx296.json"] = {"rpi.contrast": {"ce_enable": 1}}
    opened()
    assert device.manager.tuning == {"rpi.contrast": {"ce_enable": 0}}


def test_a_missing_tuning_is_named(device):
    device.tuning_files.clear()
    with pytest.raises(CameraError, match=r"imx296\.json, cannot be read.*libcamera-ipa"):
        opened()


@pytest.mark.parametrize(
    ("chip", "mode", "target", "options"),
    [
        ("bcm2711", "line-scan", "bcm2835", {"min_total_unicam_buffers": 24}),
        ("bcm2712", "line-scan", "pisp", {"num_cfe_config_queue": 4}),
        ("bcm2711", "external-trigger", "bcm2835", {"camera_timeout_value_ms": 2_000_000_000}),
        ("bcm2712", "external-trigger", "pisp", {"camera_timeout_value_ms": 2_000_000_000}),
    ],
)
def test_strips_get_the_sensor_s_buffers_and_a_trigger_a_timeout_of_weeks(
    device, root, chip, mode, target, options
):
    (root / "proc/device-tree/compatible").write_text(f"brcm,{chip}\0")
    opened(mode_name=mode, strip_rows=16)
    assert device.manager.pipeline == {"version": 1.0, "target": target, "pipeline_handler": options}


def test_whole_frames_taken_after_strips_get_the_system_s_pipeline_file(device, root, monkeypatch):
    (root / "rpi_apps.yaml").write_text('{"version": 1.0}')
    monkeypatch.setenv("LIBCAMERA_RPI_CONFIG_FILE", str(root / "rpi_apps.yaml"))
    opened(mode_name="line-scan", strip_rows=16).close()
    opened()
    assert device.manager.pipeline == {"version": 1.0}


@pytest.mark.parametrize(
    ("chip", "settings", "rows"),
    [
        ("bcm2711", {}, 96),
        ("bcm2712", {}, 272),
        ("bcm2712", {"height": 202}, 200),
        ("bcm2712", {"strip_rows": 96}, 96),
        ("bcm2712", {"frame_rate": 500}, 96),
        ("bcm2712", {"folder": "tiles"}, 96),
    ],
)
def test_a_pi_5_reads_taller_strips_unless_told_otherwise(root, chip, settings, rows):
    (root / "proc/device-tree/compatible").write_text(f"brcm,{chip}\0")
    assert CameraSettings(mode_name="line-scan", **settings).frame_size == (1456, rows)


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("ValueError('numpy.dtype size changed')", "pip uninstall numpy"),
        ("ImportError('kms')", "apt install"),
    ],
)
def test_a_broken_picamera2_names_its_remedy(device, monkeypatch, tmp_path, failure, remedy):
    (tmp_path / "picamera2.py").write_text(f"raise {failure}")
    monkeypatch.delitem(sys.modules, "picamera2")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CameraError, match=remedy):
        opened()


def test_the_camera_names_its_sensor(device):
    assert opened().identity == ("Raspberry Pi", "imx296")


def test_a_triggered_camera_refuses_a_gain_beyond_it_before_any_frame(device):
    with pytest.raises(CameraError, match="gain = 16, not 30"):
        opened(mode_name="external-trigger", gain=30)
