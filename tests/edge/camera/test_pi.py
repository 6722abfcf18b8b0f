import sys
import time

import pytest

from edge.camera import inbox, pi
from edge.camera.frame import CameraError
from edge.config.camera import CameraSettings
from edge.station.opener import open_camera
from tests.edge.camera.stand_in import Picamera2

PERIOD_NS = 10_000_000


@pytest.fixture
def device(monkeypatch):
    device = Picamera2()
    for name, module in device.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(pi, "prepare_sensor", lambda settings: True)
    yield device
    device.released.set()


def opened(**settings):
    return open_camera(
        CameraSettings(**{"width": 64, "height": 48, "frame_rate": 100, "timeout_s": 0.05} | settings)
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


@pytest.mark.parametrize(("colour", "shape"), [(False, (48, 64)), (True, (48, 64, 3))])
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
    monkeypatch.setattr(inbox, "MOST_WAITING_BYTES", 3 * 64 * 48)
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


def test_a_crop_that_did_not_hold_is_refused(device):
    device.create_video_configuration = lambda **given: given | {"sensor": {"output_size": (1456, 1088)}}
    with pytest.raises(CameraError, match="crop did not hold"):
        opened(mode_name="line-scan", strip_rows=16)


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
