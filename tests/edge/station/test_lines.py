"""A line camera's frames, paired with tiles in virtual time."""

import numpy as np
import pytest

from edge.camera.frame import CameraError, Frame
from edge.config.camera import CameraSettings, SizeSettings
from edge.config.line import BeltSettings, EncoderSettings
from edge.station.lines import SLIPPED
from edge.station.opener import make_pairing
from edge.station.optics import Optics
from edge.station.pairing import Shot
from edge.station.stitch import DROPPED
from edge.terms.messages import Cleared, Entered, Moved, Sighted
from edge.terms.units import MS, S
from tests.edge.line.bench import gate, line

WIDTH, ROWS, MM_PER_PX, CAMERA_MM, TILE_MM = 400, 32, 0.5, 150, 100
GLAZE = np.random.default_rng(0).integers(170, 200, (200, 240), np.uint8)


def steady(ms):
    return ms / 2


def stop_and_go(ms):
    """It stands for three seconds, with the first tile half under the camera."""
    return np.interp(ms, [0, 600, 640, 3640, 3700, 9000], [0, 300, 310, 310, 320, 2970])


def run(
    place_mm=steady, leads=(100,), *, true_mm=MM_PER_PX, lost=(), skipped=(), dead_mm=1e9, ms=5000, **more
):
    """The camera takes a line every `true_mm`, but for those `skipped`. Frames that are `lost` never come."""
    camera = CameraSettings(
        **{"driver": "genicam", "mode_name": "line-scan", "trigger_source": "Line1", "width": WIDTH}
        | {"strip_rows": ROWS, "mm_per_line": MM_PER_PX, "mm_per_px": MM_PER_PX, "exposure_us": 100}
        | more
    )
    belt = BeltSettings(speed_mm_s=500, tile_length_mm=TILE_MM, camera_mm=CAMERA_MM)
    size = SizeSettings(width_mm=120, length_mm=TILE_MM, tolerance_mm=1.5)
    encoder = EncoderSettings(pin=27, mm_per_edge=1)
    config = line(gate(distance_mm=900), belt=belt, camera=camera, encoder=encoder)
    times_ns = np.arange(0, ms, 0.5) * MS
    places_mm = place_mm(times_ns / MS)

    def when(at_mm):
        return S + int(times_ns[min(np.searchsorted(places_mm, at_mm), len(times_ns) - 1)])

    lines_mm = np.delete(np.arange(5, min(places_mm[-1], dead_mm), true_mm), list(skipped))
    rows = np.full((len(lines_mm), WIDTH), 30, np.uint8)
    events = [(when(mm), Moved([(when(mm), float(mm))], when(mm))) for mm in range(1, int(places_mm[-1]))]
    for lead_mm in leads:
        along = np.floor((lines_mm - lead_mm - CAMERA_MM) / MM_PER_PX).astype(int)
        on = (along >= 0) & (along < len(GLAZE))
        rows[on, 80:320] = GLAZE[along[on]]
        events += [
            (when(lead_mm), Entered(lead_mm)),
            (when(lead_mm + TILE_MM), Cleared(lead_mm, lead_mm + TILE_MM)),
        ]
    for number in set(range(len(rows) // ROWS)) - set(lost):
        part = slice(number * ROWS, (number + 1) * ROWS)
        start_ns, end_ns = map(when, lines_mm[part][[0, -1]])
        events.append((end_ns + MS, Frame(rows[part], start_ns, end_ns, number - 1 in lost)))
    events += [(S + at_ms * MS, Moved([], S + at_ms * MS)) for at_ms in range(0, ms, 100)]
    now, found = [0], []
    pairing = make_pairing(config, Optics(config.camera, size), lambda _: None, lambda: now[0])
    for now[0], event in sorted(events, key=lambda event: event[0]):
        if not isinstance(event, Frame):
            pairing.hear(event)
        found += pairing.add([event] if isinstance(event, Frame) else [])
    return found


def problems(found):
    return [shot.located.problem for shot in found if isinstance(shot, Shot)]


@pytest.mark.parametrize("travel", ["up", "down"])
@pytest.mark.parametrize("place_mm", [steady, stop_and_go])
def test_every_line_of_a_tile_is_kept_once_and_a_standing_belt_is_no_stall(place_mm, travel):
    (shot,) = (shot for shot in run(place_mm, travel=travel) if isinstance(shot, Shot))
    tile = shot.located.tile[:: -1 if travel == "down" else 1]
    top, left = (np.subtract(GLAZE.shape, tile.shape) // 2).tolist()
    assert shot.located.problem == "" and top <= 3
    assert np.array_equal(tile, GLAZE[top:-top, left:-left])


def test_a_little_slip_never_adds_up():
    leads = range(100, 9000, 400)
    assert problems(run(leads=leads, true_mm=0.504, ms=19_000)) == [""] * len(leads)


def test_pixels_that_are_not_square_measure_true():
    assert problems(run(true_mm=0.52, mm_per_line=0.52)) == [""]


@pytest.mark.parametrize(
    ("mishap", "problem"),
    [({"lost": [18]}, DROPPED), ({"lost": range(14, 24)}, DROPPED), ({"skipped": range(560, 580)}, SLIPPED)],
    ids=["one frame", "the whole tile", "missed pulses"],
)
def test_a_tile_with_lines_missing_does_not_pass_and_the_next_is_judged(mishap, problem):
    assert problems(run(leads=(100, 400), **mishap)) == [problem, ""]


def test_silence_on_a_moving_belt_is_a_stall():
    with pytest.raises(CameraError, match="sent no lines"):
        run(dead_mm=280)


def test_the_camera_sights_a_tile_where_the_photo_eye_should_have():
    points_mm = [finding.point_mm for finding in run() if isinstance(finding, Sighted)]
    assert len(points_mm) >= 5 and all(99 <= point_mm <= 201 for point_mm in points_mm)
