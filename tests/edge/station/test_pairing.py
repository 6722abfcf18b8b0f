import math
import weakref

import cv2
import numpy as np
import pytest

from edge.camera.frame import Frame
from edge.config.camera import CameraSettings, SizeSettings
from edge.config.line import BeltSettings, EncoderSettings
from edge.station.opener import make_pairing
from edge.station.optics import Optics
from edge.station.pairing import STRIPS_HELD, Shot
from edge.station.stitch import DROPPED
from edge.terms.messages import Cleared, Entered, Found, Moved, Paced, Sighted, Watched
from edge.terms.units import MS, S
from edge.vision.located import Located
from tests.edge.line.bench import line


def paired(config, *rest):
    pairing = make_pairing(config, *rest)
    pairing.hear(Paced(0, 0, config.belt.speed_mm_s))
    return pairing


class NamingOptics:
    """Each frame's pixels are its time in milliseconds."""

    def __init__(self, tile_at=()):
        self.tile_at = tile_at

    def see(self, ms):
        return Located(ms)

    def shows_tile(self, ms):
        return ms in self.tile_at


class Area:
    """Tiles are centred 150 ms after they trip the eye, and at the gate after 500."""

    def __init__(self, mode="photo-eye", tile_at=()):
        self.now_ms, self.expected = 0, []
        config = line(camera=CameraSettings(mode_name=mode, frame_rate=50))
        self.pairing = paired(config, NamingOptics(tile_at), self.expected.append, lambda: self.now_ms * MS)

    def deliver(self, frames_ms, now_ms, leads=()):
        self.now_ms = now_ms
        for lead in leads:
            self.pairing.hear(Entered(lead))
        self.findings = list(self.pairing.add([Frame(ms, ms * MS, ms * MS) for ms in frames_ms]))
        shots = [finding for finding in self.findings if isinstance(finding, Shot)]
        return {shot.lead_mm: shot.located and shot.located.tile for shot in shots}


def test_field_failure_1_frames_already_in_the_pipeline_are_not_taken_for_the_tile():
    area = Area()
    assert area.deliver(range(0, 120, 20), now_ms=200, leads=[5]) == {}
    assert area.deliver(range(120, 400, 20), now_ms=400, leads=[137]) == {5: 160, 137: 280}


def test_a_frame_is_let_go_once_a_later_one_has_been_paired():
    area, pixels = Area("external-trigger"), np.zeros(1)
    first = weakref.ref(pixels)
    area.deliver([], now_ms=150, leads=[0])
    assert any(isinstance(each, Shot) for each in list(area.pairing.add([Frame(pixels, 150 * MS, 150 * MS)])))
    del pixels
    assert area.deliver([350], now_ms=350, leads=[200]) == {200: 350}
    assert first() is None


def test_field_failure_1_a_tile_that_no_frame_fits_gets_no_picture():
    assert Area().deliver([100, 120, 180, 200], now_ms=200, leads=[0]) == {0: None}


def test_a_frame_that_came_before_the_news_of_its_tile_is_still_used():
    area = Area()
    area.deliver([120, 140, 160, 180], now_ms=180)
    assert area.deliver([], now_ms=181, leads=[3]) == {3: 160}


def test_field_failure_3_a_triggered_frame_that_is_one_pulse_behind_goes_to_its_own_tile():
    area = Area("external-trigger")
    assert area.deliver([], now_ms=150, leads=[0]) == {}
    assert area.deliver([150], now_ms=350, leads=[200]) == {0: 150}
    assert area.deliver([350], now_ms=800, leads=[650]) == {}
    assert area.expected == [150 * MS, 350 * MS, 800 * MS]


def test_field_failure_3_a_lost_trigger_does_not_shift_later_tiles():
    assert Area("external-trigger").deliver([350, 550], 560, leads=[0, 200, 400]) == {200: 350, 400: 550} | {
        0: None
    }


def test_the_belt_counts_as_watched_only_where_frames_were_close_enough():
    area = Area(tile_at=[40])
    area.deliver([0, 20, 40, 140], now_ms=140)
    assert [finding for finding in area.findings if isinstance(finding, Sighted)] == [Sighted(-60)]
    watched = [(finding.from_mm, finding.to_mm) for finding in area.findings if isinstance(finding, Watched)]
    assert watched == [(-130, -70), (-110, -50), (-90, -30), (10, 70)]


MM_PER_PX = 0.25
SCAN = CameraSettings(
    mode_name="line-scan", width=320, strip_rows=48, frame_rate=500, travel="up", mm_per_px=MM_PER_PX
)
BELT = BeltSettings(speed_mm_s=1000, tile_length_mm=100, camera_mm=50)
LEAD_MM = 30
MARKS_PX = range(20, 400, 30)


def belt_picture():
    """Row 0 is under the camera at position 0. The tile has a dark line every 30 rows."""
    picture = np.full((2000, 320), 20, np.uint8)
    tile = picture[320:720, 40:280]
    tile[:] = 200
    for row in MARKS_PX:
        tile[row : row + 2, 20:-20] = 120
    return picture


def steady(s):
    return 900 * s


def surging(s):
    return 500 * s + 12 * math.sin(35 * s)


def stopping(s):
    """Brakes to a stop under the camera, stands for a second, and starts again."""
    if s < 1.4:
        return 126.3 - 2000 * max(0, 0.2513 - s) ** 2
    return 126.3 + 1000 * (s - 1.4) ** 2


def scan(travel, encoder=True, size=None, drop_mm=None):
    step_mm = 1.0
    config = line(
        camera=SCAN,
        belt=BELT,
        size=size,
        encoder=EncoderSettings(pin=27, mm_per_edge=step_mm) if encoder else None,
    )
    pairing = paired(config, Optics(SCAN, size), lambda _: None, lambda: 0)
    pairing.hear(Entered(LEAD_MM))
    pairing.hear(Cleared(LEAD_MM, LEAD_MM + 100))
    picture, edges, gap = belt_picture(), 0, False
    for us in range(0, 2_000_000, 20):
        at_ns, position_mm = us * 1000, travel(us / 1e6)
        if position_mm >= (edges + 1) * step_mm:
            edges += 1
            pairing.hear(Moved([(at_ns, edges * step_mm)], at_ns))
        if us % 2000:
            continue
        if drop_mm and position_mm > drop_mm:
            drop_mm, gap = None, True
            continue
        shift = np.float32([[1, 0, 0], [0, 1, 24 - position_mm / MM_PER_PX]])
        strip = cv2.warpAffine(picture, shift, (320, 48), borderValue=20)
        for finding in pairing.add([Frame(strip, at_ns, at_ns, gap)]):
            if isinstance(finding, Shot):
                return finding.located
        gap = False
        assert len(pairing._held) <= STRIPS_HELD
    raise AssertionError("the tile was never stitched")


@pytest.mark.parametrize("travel", [steady, surging, stopping])
def test_with_an_encoder_a_scan_is_right_to_a_pixel(travel):
    located = scan(travel)
    assert located.problem == ""
    assert located.size.length_mm == pytest.approx(100, abs=MM_PER_PX)
    darkness = np.clip(200 - located.tile[8:-8, 100].astype(float), 0, None)
    rows = np.arange(len(darkness))
    first = int(np.argmax(darkness > 30))
    near = [abs(rows - first - (mark - MARKS_PX[0])) < 8 for mark in MARKS_PX]
    found = np.array([np.average(rows[window], weights=darkness[window]) for window in near])
    errors = found - MARKS_PX
    assert np.abs(errors - np.median(errors)).max() <= 1


def test_frames_wait_for_a_controller_that_is_held_up_and_are_not_taken_for_an_earlier_tiles():
    config = line(camera=CameraSettings(frame_rate=50), encoder=EncoderSettings(pin=27, mm_per_edge=2))
    pairing = paired(config, NamingOptics(()), lambda _: None, lambda: 0)

    def shots(*frames_ms):
        found = pairing.add([Frame(ms, ms * MS, ms * MS) for ms in frames_ms])
        return [shot.located.tile for shot in found if isinstance(shot, Shot)]

    def moved(from_ms, to_ms):
        pairing.hear(Moved([(ms * MS, float(ms)) for ms in range(from_ms, to_ms + 1, 2)], to_ms * MS))

    moved(2, 130)
    pairing.hear(Entered(10.0))
    assert shots(*range(120, 300, 20)) == []
    moved(132, 300)
    assert shots(300) == [160]


def test_a_scan_with_a_dropped_strip_does_not_pass():
    assert scan(steady, drop_mm=120).problem == DROPPED


def test_without_an_encoder_a_scan_of_the_wrong_length_does_not_pass():
    size = SizeSettings(width_mm=60, length_mm=100)
    assert scan(lambda s: 1000 * s, encoder=False, size=size).problem == ""
    assert scan(lambda s: 950 * s, encoder=False, size=size).problem != ""


def test_a_free_running_camera_places_a_tile_by_its_leading_edge():
    camera = CameraSettings(
        mode_name="free-running", width=320, height=640, frame_rate=50, travel="up", mm_per_px=MM_PER_PX
    )
    pairing = paired(line(camera=camera, photo_eye=None), Optics(camera), lambda _: None, lambda: S)
    picture = np.pad(belt_picture(), ((320, 0), (0, 0)), constant_values=20)
    frames = [Frame(picture[4 * ms : 4 * ms + 640], ms * MS, ms * MS) for ms in range(0, 400, 20)]
    findings = list(pairing.add(frames))
    [found] = [finding for finding in findings if isinstance(finding, Found)]
    [shot] = [finding for finding in findings if isinstance(finding, Shot)]
    assert (found.lead_mm, found.whole) == (pytest.approx(80, abs=3), True)
    assert (shot.lead_mm, shot.located.problem) == (found.lead_mm, "")
    assert all(before.to_mm < found.lead_mm for before in findings[: findings.index(found)])


def test_after_a_changeover_a_free_running_camera_reports_neither_the_last_tile_again_nor_the_break():
    camera = CameraSettings(mode_name="free-running", width=320, height=640, travel="up", mm_per_px=MM_PER_PX)
    picture = np.pad(belt_picture(), ((320, 0), (0, 0)), constant_values=20)
    frames = [Frame(picture[4 * ms : 4 * ms + 640], ms * MS, ms * MS) for ms in range(0, 400, 20)]
    frames.append(frames[-1]._replace(start_ns=3 * S, end_ns=3 * S))
    found, before = [], None
    for frame in frames:
        pairing = paired(line(camera=camera, photo_eye=None), Optics(camera), lambda _: None, lambda: S)
        pairing.take_over(before or pairing)
        found += [finding for finding in pairing.add([frame]) if isinstance(finding, Found)]
        before = pairing
    assert [finding.whole for finding in found] == [True]
