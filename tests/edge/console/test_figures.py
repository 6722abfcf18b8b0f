"""What the pages work out: shifts, the aids to set-up, the order of review, and the threshold's preview."""

import random
from datetime import datetime
from itertools import pairwise

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge import Inspector
from edge.console import aids
from edge.console.console import Console
from edge.console.pages import review, sensitivity
from edge.console.screens import Screen
from edge.console.shifts import steps_ms, stretch_at, unix_ms
from edge.files.pictures import find_pictures
from edge.plant.poller import View
from edge.sim.simulation import STANDARD_LINE
from edge.sim.tiles import draw_tile
from edge.terms.records import ModelRecord
from edge.terms.status import Counts, Status
from tests.edge.journal.conftest import in_rome  # noqa: F401
from tests.edge.journal.samples import CRACK, NOON_MS, settings_in, store, tile

HOUR_MS = 3_600_000


def console_for(folder, model="m1", threshold=0.5):
    class Poller:
        listeners = []  # noqa: RUF012
        view = View(Status("running", False, model, [], Counts(), [], 0, None, threshold=threshold))

    return Console(
        replace(STANDARD_LINE, model=folder / "line.tilegate", journal=settings_in(folder)), Poller()
    )


@pytest.mark.usefixtures("in_rome")
@pytest.mark.parametrize(("day", "hours"), [((2027, 1, 15), 8), ((2027, 3, 28), 7), ((2027, 10, 31), 9)])
def test_the_night_shift_runs_over_midnight_and_the_change_of_the_clocks(day, hours):
    night = stretch_at(unix_ms(datetime(*day, 5)), "shift", [(6, 0), (14, 0), (22, 0)])
    assert (night.until_ms, night.until_ms - night.since_ms) == (unix_ms(datetime(*day, 6)), hours * HOUR_MS)
    bounds = steps_ms(night, 15)
    assert (bounds[0], bounds[-1]) == night
    assert all(earlier < later for earlier, later in pairwise(bounds))


def test_focus_falls_with_blur_and_not_with_the_light():
    grey = cv2.cvtColor(draw_tile("crack", np.random.default_rng(0)), cv2.COLOR_BGR2GRAY)
    blurred = [aids.focus(cv2.GaussianBlur(grey, (0, 0), sigma)) for sigma in (0.1, 1, 2, 4)]
    assert all(sharper > 1.1 * softer for sharper, softer in pairwise(blurred))
    assert aids.focus(grey // 2) == pytest.approx(aids.focus(grey), rel=0.05)
    assert aids.focus(np.zeros_like(grey)) == 0


@pytest.mark.parametrize(("level", "noise"), [(0, 2), (0, 20), (16, 4), (40, 8), (128, 20)])
def test_noise_is_not_taken_for_focus(level, noise):
    rng = np.random.default_rng(0)
    sharp = cv2.cvtColor(draw_tile("crack", rng), cv2.COLOR_BGR2GRAY)
    assert (
        aids.focus(rng.normal(level, noise, (600, 800)).clip(0, 255).astype(np.uint8)) < aids.focus(sharp) / 3
    )


@pytest.mark.parametrize(
    ("colour", "advice"), [((20, 30, 40), "Too dark"), ((90, 90, 255), "Too brig"), ((200,) * 3, "")]
)
def test_the_exposure_is_judged_by_its_brightest_channel(colour, advice):
    assert aids.measure(np.full((40, 60, 3), colour, np.uint8)).exposure.advice[:8] == advice


def test_review_takes_the_most_doubtful_first_and_none_without_a_picture(tmp_path):
    (tmp_path / "pictures").mkdir()
    cv2.imwrite(str(tmp_path / "pictures/a-tile.png"), np.zeros((40, 40), np.uint8))
    scores = [0.99, 0.02, 0.6, 0.45, 0.51]
    names = ["a-tile.png"] * 4 + ["gone-tile.png"]
    tiles = [
        tile(0, replace(CRACK, score=score, reject=score > 0.5), picture=name)
        for score, name in zip(scores, names, strict=True)
    ]
    store(tmp_path, [(NOON_MS, one) for one in tiles])
    console, screen, shown = console_for(tmp_path), Screen(), []
    for _ in range(5):
        shown.append(review.show(console, screen)["tile"])
        screen.skipped.add(screen.tile)
    assert [one and one.score for one in shown] == [0.45, 0.6, 0.02, 0.99, None]


def test_the_preview_rejects_just_what_the_line_would(tmp_path, model_path, tiles_folder):
    inspector, rng = Inspector(model_path), random.Random(0)
    seen = [np.array(inspector.inspect(path).features) for path in find_pictures(tiles_folder)]
    rows = [(one := rng.choice(seen)) + rng.random() * (rng.choice(seen) - one) for _ in range(200)]
    model, features = inspector.model_id, inspector.manifest.features
    records = [tile(0, inspector.decide(row), model=model) for row in rows]
    loaded = ModelRecord(at_ns=0, model=model, path=str(model_path), features=features)
    store(tmp_path, [(NOON_MS, record) for record in [loaded, *records]])
    console, counts = console_for(tmp_path, model, inspector.manifest.threshold), []
    for odds in (-7, -1, 2, 7):
        shown = sensitivity.show(console, sensitivity.Slider(odds))
        line = inspector.model.with_threshold(shown["tried"])
        assert shown["then"] == {number for number, row in enumerate(rows, 2) if line.decide(row).reject}
        counts.append(len(shown["then"]))
    assert counts[0] > counts[-1]
