"""Both folder cameras, on a clock that jumps where they would sleep."""

import cv2
import numpy as np
import pytest

from edge.camera import folder, moving
from edge.config.camera import CameraSettings
from edge.station.finder import Finder
from edge.station.opener import open_camera
from edge.station.optics import Optics
from edge.station.stitch import Stitcher
from edge.terms.errors import TilegateError

SECOND = 10**9
SPEED = 2000
TILES = [np.random.default_rng(seed).integers(150, 200, (100, 140), np.uint8) for seed in range(2)]


class Clock:
    now_ns = 0

    def monotonic_ns(self):
        return self.now_ns

    def sleep(self, seconds):
        self.now_ns += round(seconds * SECOND)


@pytest.fixture
def clock(monkeypatch, tmp_path):
    clock = Clock()
    for module in (folder, moving):
        monkeypatch.setattr(module, "time", clock)
    for name, tile in zip("ac", TILES, strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.png"), tile)
    return clock


def frames_of_one_second(camera, clock):
    while clock.now_ns < SECOND:
        yield from camera.read(0.1)


def is_cut_from(tile, picture):
    return (
        tile.size > 0.9 * picture.size
        and cv2.matchTemplate(picture, tile, cv2.TM_CCOEFF_NORMED).max() > 0.999
    )


def test_each_expected_tile_gets_the_next_picture_at_its_time_and_a_broken_file_gives_none(clock, tmp_path):
    (tmp_path / "b.png").write_text("not a picture")
    camera = open_camera(CameraSettings(folder=str(tmp_path)))
    assert camera.read(0.1) == []
    for tenths in (5, 6, 7, 8):
        camera.expect(tenths * SECOND // 10)
    assert camera.read(0.1) == []
    frames = list(frames_of_one_second(camera, clock))
    assert [frame.middle_ns * 10 / SECOND for frame in frames] == [5, 7, 8]
    assert np.array_equal([frame.pixels for frame in frames], [TILES[0], TILES[1], TILES[0]])


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(TilegateError, match="no pictures"):
        open_camera(CameraSettings(folder=str(tmp_path)))


@pytest.mark.parametrize("travel", ["down", "up"])
def test_strips_of_a_folder_stitch_back_into_its_pictures(clock, tmp_path, travel):
    settings = CameraSettings(
        mode_name="line-scan", folder=str(tmp_path), width=200, travel=travel, mm_per_px=1
    )
    camera, stitcher = open_camera(settings, SPEED), Stitcher(Optics(settings), 2000)
    camera.expect(SECOND // 4)
    camera.expect(SECOND // 2)
    for frame in frames_of_one_second(camera, clock):
        stitcher.add(frame, round(frame.middle_ns * SPEED / SECOND))
    assert is_cut_from(stitcher.see(500, 600).tile, TILES[0])
    assert is_cut_from(stitcher.see(1000, 1100).tile, TILES[1])


@pytest.mark.parametrize("travel", ["down", "up", "left", "right"])
def test_a_free_running_folder_shows_its_pictures_in_turn(clock, tmp_path, travel):
    settings = CameraSettings(
        mode_name="free-running",
        folder=str(tmp_path),
        width=320,
        height=240,
        frame_rate=60,
        travel=travel,
        mm_per_px=1,
    )
    camera, finder = open_camera(settings, SPEED), Finder(Optics(settings))
    found = [
        s for f in frames_of_one_second(camera, clock) for s in finder.add(f, f.middle_ns * SPEED / SECOND)
    ]
    assert len(found) >= 5
    assert all(is_cut_from(sighting.located.tile, TILES[n % 2]) for n, sighting in enumerate(found))


def test_a_reader_that_falls_far_behind_loses_frames_and_is_told(clock, tmp_path):
    camera = open_camera(CameraSettings(mode_name="line-scan", folder=str(tmp_path), width=200), SPEED)
    clock.sleep(60)
    frames = camera.read(0)
    assert [frame.after_gap for frame in frames] == [True] + [False] * (len(frames) - 1)
    assert len(frames) < 300
