"""The GenICam driver on Aravis's fake camera."""

import gc
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from edge.camera import genicam
from edge.camera.frame import CameraError
from edge.config.camera import CameraSettings
from edge.station.opener import open_camera
from tests.edge.camera.fake_genicam import (
    AREA,
    BALANCE,
    LATCH,
    LINE,
    Aravis,
    Exposure,
    Fake,
    choice,
    formats,
    number,
    use_stock_description,
)

MS = 1_000_000
PICTURE = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
TRIGGERED = {"mode_name": "external-trigger"}
LINES = {"mode_name": "line-scan", "trigger_source": "Encoder0", "mm_per_line": 0.2, "strip_rows": 48}


def opened(**changes):
    usual = {"driver": "genicam", "device": "Fake_1", "width": 64, "height": 48}
    return closing(open_camera(CameraSettings(**usual | changes)))


def streaming(fake):
    time.sleep(0.005)
    return Exposure(PICTURE, time.monotonic_ns() - MS)


class Pulses(queue.SimpleQueue):
    def __call__(self, fake):
        while fake.acquiring:
            if not self.empty():
                return self.get()
            time.sleep(0.001)

    def fire(self, content=PICTURE, fault=""):
        self.put(Exposure(content, start_ns := time.monotonic_ns(), fault))
        return start_ns


@pytest.fixture
def pulses():
    return Pulses()


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.setattr(genicam, "POP_US", 2000)
    monkeypatch.setattr(genicam, "WATCH_S", 0.02)
    return lambda film=streaming, *rest, **more: Fake(
        tmp_path, film, *rest, patch=monkeypatch.setattr, **more
    )


def take(camera, count):
    frames, deadline = [], time.monotonic() + 10
    while len(frames) < count:
        assert time.monotonic() < deadline
        frames += camera.read(0.02)
    return frames


def test_the_stock_fake_streams_with_its_wall_clock_mapped_to_ours_and_nothing_else_is_searched():
    use_stock_description()
    before_ns = time.monotonic_ns()
    with opened(device="", frame_rate=100) as camera:
        frames = take(camera, 3)
    assert camera.identity == ("Aravis", "Fake")
    assert all(before_ns < frame.start_ns < time.monotonic_ns() for frame in frames)
    assert np.asarray(frames[0].pixels).shape == (48, 64)
    assert [Aravis.get_device_protocol(n) for n in range(Aravis.get_n_devices())] == ["Fake"]


def test_exposure_gain_rate_and_region_are_set_and_the_automatics_are_off(fake):
    made = fake(sensor=(1000, 802))
    with opened(exposure_us=250, gain=4, frame_rate=20, features=("EncoderDivider=3",)):
        device = made.camera
        assert (device.get_float("ExposureTime"), made.period_ns) == (250, 50 * MS)
        assert device.get_float("Gain") == pytest.approx(12.04, abs=0.01)
        assert tuple(device.get_region()) == (468, 376, 64, 48)
        assert [device.get_string(name) for name in ("ExposureAuto", "GainAuto")] == ["Off", "Off"]
        assert (device.get_string("PixelFormat"), device.get_integer("EncoderDivider")) == ("Mono8", 3)


def test_a_gain_that_is_a_factor_is_not_taken_for_decibels(fake):
    made = fake(streaming, [*AREA, number("Gain", 1, 1, 10)])
    with opened(gain=4):
        assert made.camera.get_float("Gain") == 4


@pytest.mark.parametrize(
    ("nodes", "changes", "words"),
    [
        (AREA, {"exposure_us": 5}, "gives exposure_us = 20, not 5"),
        (AREA, {"gain": 32}, "gives gain = 15.85, not 32"),
        (AREA, {"features": ("Gain=6",)}, "gives gain = 1.995, not 1"),
        ([], {"gain": 2}, "GainRaw"),
        (AREA + BALANCE, {"colour": True, "red_gain": 8}, "gives red_gain = 4, not 8"),
        (AREA, {"frame_rate": 1500}, "1000.0 frames a second, not 1500"),
        ([*AREA, number("ResultingFrameRate", 7, 0, 99)], {"frame_rate": 20}, "7.0 frames a second"),
        ([*AREA, choice("ExposureAuto", "Continuous")], {}, "keeps ExposureAuto on"),
        (AREA, {"width": 68}, "from 16 to 2048, in steps of 8"),
        (AREA, {"height": 4096}, "cannot give height = 4096"),
        (AREA, {"pixel_format": "YUV422_8"}, "choose from Mono8, Mono12p"),
        ([*AREA, formats("Mono8")], {"colour": True}, "Set colour = false"),
        (AREA, {"features": ("Gama=1",)}, "refuses Gama=1"),
        (AREA, {"features": ("Width=32",)}, "gives 32x48"),
        (AREA, TRIGGERED | {"trigger_source": "Line7"}, "one of Line1, Line2, Encoder0"),
        (AREA, LINES, "no line camera"),
        (AREA + LINE, {}, "This is a line camera"),
        (AREA, {"device": "Basler-123"}, "Basler-123 does not open"),
    ],
)
def test_a_camera_that_does_not_obey_is_refused_and_let_go_at_once(fake, nodes, changes, words):
    made = fake(streaming, nodes)
    gc.disable()
    try:
        with pytest.raises(CameraError, match=words) as kept:
            opened(**changes)
        assert kept.value and made.held == 0
    finally:
        gc.enable()


def test_without_aravis_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gi", None)
    with pytest.raises(CameraError, match=r"gir1\.2-aravis-0\.8"):
        opened()


@pytest.mark.parametrize(("name", "shift"), [("Mono12", 4), ("Mono16", 8)])
def test_deep_pixels_come_in_eight_bits(fake, pulses, name, shift):
    fake(pulses)
    with opened(pixel_format=name, **TRIGGERED) as camera:
        pulses.fire(PICTURE.astype("<u2") << shift | 15)
        assert np.array_equal(take(camera, 1)[0].pixels, PICTURE)


@pytest.mark.parametrize(("nodes", "expected"), [(AREA, [30, 50, 150]), (AREA + BALANCE, [10, 50, 100])])
def test_white_is_balanced_once_by_the_camera_or_else_by_us(fake, pulses, nodes, expected):
    made = fake(pulses, nodes)
    with opened(colour=True, red_gain=1.5, blue_gain=3, **TRIGGERED) as camera:
        pulses.fire(np.tile(np.uint8([[100, 50], [50, 10]]), (24, 32)))
        assert np.asarray(take(camera, 1)[0].pixels)[20, 20].tolist() == expected
        assert nodes == AREA or made.camera.get_float("BalanceRatio") == 3


@pytest.mark.parametrize(
    ("changes", "nodes", "selector", "source"),
    [(TRIGGERED, AREA, "FrameStart", "Line1"), (LINES, AREA + LINE, "LineStart", "Encoder0")],
)
def test_a_camera_that_waits_for_pulses_is_armed_and_may_be_silent(
    fake, pulses, changes, nodes, selector, source
):
    made = fake(pulses, nodes)
    with opened(timeout_s=0.05, frame_rate=25, **changes) as camera:
        names = ("TriggerSelector", "TriggerMode", "TriggerSource")
        assert [made.camera.get_string(name) for name in names] == [selector, "On", source]
        assert [camera.read(0.1), camera.read(0.1)] == [[], []]


def test_a_frame_is_dated_by_the_camera_s_clock_however_late_it_arrives(fake, pulses):
    fake(pulses)
    with opened(exposure_us=300, **TRIGGERED) as camera:
        start_ns = time.monotonic_ns()
        time.sleep(0.15)
        pulses.put(Exposure(PICTURE, start_ns))
        (frame,) = take(camera, 1)
    assert abs(frame.start_ns - start_ns) < 3 * MS
    assert frame.end_ns - frame.start_ns == 300_000


def test_a_camera_without_a_clock_has_its_frames_dated_by_their_arrival(fake, pulses):
    fake(pulses, AREA).stamp_ns = lambda _: 0
    with opened(**TRIGGERED) as camera:
        for _ in range(3):
            time.sleep(0.02)
            fired_ns = pulses.fire()
            assert fired_ns < take(camera, 1)[0].end_ns + 10_000 < time.monotonic_ns()


def test_a_step_of_the_wall_clock_misdates_no_frame(fake, pulses, monkeypatch):
    fake(pulses, AREA)
    with opened(**TRIGGERED) as camera:
        pulses.fire()
        take(camera, 1)
        # This one arrived by the old time, and is taken from the queue by the new.
        ahead_ns, real = 3600 * 10**9, genicam._wall_ahead_ns
        monkeypatch.setattr(genicam, "_wall_ahead_ns", lambda: real() + ahead_ns)
        pulses.fire()
        time.sleep(0.1)
        monkeypatch.setattr(genicam, "_wall_ahead_ns", real)
        pulses.fire(fault="incomplete")
        time.sleep(0.1)
        fired_ns = pulses.fire()
        (frame,) = take(camera, 1)
    assert frame.after_gap and abs(frame.start_ns - fired_ns) < 50 * MS


def test_no_frame_from_before_the_opening_is_delivered(fake, pulses):
    fake(pulses)
    pulses.fire(PICTURE * 0)
    time.sleep(0.01)
    with opened(**TRIGGERED) as camera:
        pulses.fire()
        assert [np.array_equal(frame.pixels, PICTURE) for frame in take(camera, 1)] == [True]


@pytest.mark.parametrize("fault", ["incomplete", "short", "lost"])
def test_a_spoilt_frame_is_withheld_and_leaves_a_gap_where_the_wrap_of_the_ids_does_not(fake, pulses, fault):
    made = fake(pulses)
    with opened(**TRIGGERED) as camera:
        for level in range(12):
            pulses.fire(PICTURE * 0 + level, fault if level == 9 else "")
        frames = take(camera, 11)
    assert made.next_id == 7
    found = [(np.asarray(frame.pixels)[0, 0], frame.after_gap) for frame in frames]
    assert found == [(level, level == 10) for level in range(12) if level != 9]


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (lambda made, _: made.unplugged.set(), "no longer answers"),
        (lambda made, _: made.camera.get_device().emit("control-lost"), "no longer answers"),
        (lambda made, _: made.camera.set_float("ExposureTime", 900), "exposure_us = 900"),
        (lambda _, pulses: [pulses.fire(fault="incomplete") for _ in range(10)], "incomplete"),
    ],
    ids=["pulled cable", "control lost", "exposure changed", "bad cable"],
)
def test_a_mishap_is_noticed_even_while_no_frame_is_due(fake, pulses, mishap, words):
    made = fake(pulses, AREA + LATCH + LINE)
    with opened(**LINES) as camera:
        mishap(made, pulses)
        with pytest.raises(CameraError, match=words):
            take(camera, 1)
    assert made.held == 0


def test_a_stream_that_stops_is_a_stall(fake, pulses):
    def one_frame(made):
        made.film = pulses
        return streaming(made)

    fake(one_frame)
    with (
        opened(timeout_s=0.05, frame_rate=100) as camera,
        pytest.raises(CameraError, match="stopped sending"),
    ):
        take(camera, 2)


def test_it_is_opened_on_one_thread_read_on_another_and_reopened_without_a_leak(fake):
    made = fake()
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        threads = threading.active_count()
        for exposure_us in range(100, 105):
            with other.submit(opened, exposure_us=exposure_us).result() as camera:
                frame = take(camera, 1)[0]
            assert frame.end_ns - frame.start_ns == exposure_us * 1000
            assert (made.held, threading.active_count()) == (0, threads)
