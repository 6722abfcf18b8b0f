"""Run by `make test-camera`, inside a root with real picamera2 and libcamera's virtual camera."""

import contextlib
import json
import os
import time
import weakref
from pathlib import Path

import libcamera
import numpy as np
import picamera2
import pytest

from edge.camera import pi
from edge.camera.frame import CameraError
from edge.config.camera import CameraSettings, SizeSettings
from edge.station.opener import open_camera
from edge.station.optics import Optics
from edge.station.stitch import DROPPED, Stitcher
from edge.vision.locate import NO_TILE
from tests.rigs.camera.footage import AREA_SIZE, STEP_PX, STRIPS, TILE_PX, strip_number

SIZE = SizeSettings(width_mm=TILE_PX, length_mm=TILE_PX, tolerance_mm=1)


def number_of(name):
    return [camera["Model"] for camera in picamera2.Picamera2.global_camera_info()].index(name)


def area(name, **settings):
    width, height = AREA_SIZE
    return CameraSettings(number=number_of(name), width=width, height=height, mm_per_px=1, **settings)


def frames_for(seconds, settings):
    with contextlib.closing(open_camera(settings)) as camera:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            yield from camera.read(0.1)


def test_area_frames_carry_the_monotonic_clock_and_show_the_tile():
    settings = area("tile", frame_rate=50)
    began_ns = time.monotonic_ns()
    frames = list(frames_for(1, settings))
    assert began_ns < frames[0].end_ns < frames[-1].end_ns < time.monotonic_ns()
    assert np.median(np.diff([frame.end_ns for frame in frames])) == pytest.approx(20e6, rel=0.1)
    optics = Optics(settings, SIZE)
    assert {(optics.see(frame.pixels).problem, optics.shows_tile(frame.pixels)) for frame in frames} == {
        ("", True)
    }


def test_an_empty_belt_is_no_tile():
    settings = area("empty")
    optics = Optics(settings)
    seen = {(optics.see(f.pixels).problem, optics.shows_tile(f.pixels)) for f in frames_for(0.3, settings)}
    assert seen == {(NO_TILE, False)}


def test_strips_at_full_rate_stitch_into_tiles_of_the_right_size():
    settings = CameraSettings(mode_name="line-scan", number=number_of("strips"), travel="up", mm_per_px=1)
    loop = STEP_PX * STRIPS
    stitcher = Stitcher(Optics(settings, SIZE), loop)
    problems, times_ns, position, lead = [], [], 0, loop + (loop - TILE_PX) / 2
    for frame in frames_for(4, settings):
        times_ns.append(frame.end_ns)
        position += (strip_number(frame.pixels) * STEP_PX - position) % loop
        stitcher.add(frame, position)
        if stitcher.ready(lead + TILE_PX):
            problems.append(stitcher.see(lead, lead + TILE_PX).problem)
            lead += loop
    seconds = (times_ns[-1] - times_ns[0]) / 1e9
    print(f"\n{len(times_ns) / seconds:.0f} strips a second")
    print(f"{problems.count('')} tiles whole, {problems.count(DROPPED)} with a lost strip")
    assert np.median(np.diff(times_ns)) == pytest.approx(settings.period_ns, rel=0.15)
    assert "" in problems
    assert set(problems) <= {"", DROPPED}


@pytest.mark.parametrize("known_ahead", [True, False])
def test_the_manager_that_serves_the_camera_started_with_the_tuning_and_the_pipeline_file(
    monkeypatch, known_ahead
):
    """The virtual camera reads neither, so this looks at what a Pi's would have found."""
    settings = CameraSettings(mode_name="line-scan", number=number_of("strips"))
    list(frames_for(0, settings))  # ends the manager that `number_of` started
    stock = Path("/usr/share/libcamera/ipa/rpi/vc4/rig.json")
    stock.parent.mkdir(parents=True, exist_ok=True)
    stock.write_text('{"version": 2.0, "algorithms": [{"rpi.contrast": {"ce_enable": 1}}]}')
    monkeypatch.setattr(pi, "prepare_sensor", lambda _: stock.name if known_ahead else "")
    monkeypatch.setattr(pi, "tuning_name_of", lambda _: stock.name)
    managers, found, singleton = weakref.WeakSet(), [], libcamera.CameraManager.singleton

    def watched():
        if not managers:
            paths = (os.environ.get(f"LIBCAMERA_RPI_{kind}_FILE") for kind in ("TUNING", "CONFIG"))
            found.append([path and json.loads(Path(path).read_text()) for path in paths])
        managers.add(manager := singleton())
        return manager

    monkeypatch.setattr(libcamera.CameraManager, "singleton", watched)
    assert list(frames_for(0.2, settings))
    tuning, pipeline = found[-1]
    assert len(found) == (1 if known_ahead else 2)
    assert tuning["algorithms"] == [{"rpi.contrast": {"ce_enable": 0}}]
    assert pipeline["pipeline_handler"] == {"min_total_unicam_buffers": 24}


def test_a_missing_camera_is_named():
    with pytest.raises(CameraError, match="no camera number 7"):
        open_camera(CameraSettings(number=7))


def test_a_stall_is_noticed_and_a_new_camera_recovers():
    settings = area("tile", timeout_s=0.3)
    camera = open_camera(settings)
    camera._camera.post_callback = None
    with pytest.raises(CameraError, match="stopped sending"):
        camera.read(1), camera.read(1)
    camera.close()
    assert list(frames_for(0.2, settings))


def test_an_error_in_the_callback_leaves_the_camera_able_to_close(caplog):
    camera = open_camera(area("tile"))
    camera._copy = None
    with pytest.raises(CameraError, match="could not be read"):
        camera.read(1), camera.read(1)
    camera.close()
    assert "did not close" not in caplog.text


def test_reopening_leaks_no_descriptors():
    counts = []
    for _ in range(8):
        list(frames_for(0.05, area("tile")))
        counts.append(sum(os.path.exists(descriptor) for descriptor in range(1024)))  # noqa: PTH110
    assert counts[-1] <= counts[1]


def test_a_camera_in_use_and_a_format_not_on_offer_get_a_message():
    with contextlib.closing(open_camera(area("tile"))), pytest.raises(CameraError, match="using it"):
        open_camera(area("tile"))
    with pytest.raises(CameraError, match="offers 640x480 in NV12"):
        open_camera(area("tile", colour=True))
