"""A slice of `benchmarks.drift`: pictures through a real model."""

from itertools import islice
from math import inf
from random import Random

import pytest
from msgspec.structs import replace

from benchmarks.drift import Photo, Worsening, alarms, belt, judge, read_photos
from edge import Inspector
from edge.files.pictures import find_pictures, read_picture
from edge.line.drift import DriftWatch
from edge.model.signs import signs_of
from edge.sim.simulation import simulate
from edge.sim.wear import WEARS
from edge.terms.signs import Signs

RAMP = 20_000


@pytest.fixture(scope="module")
def photos(tiles_folder):
    files = find_pictures(tiles_folder)
    return [
        Photo(read_picture(file), file.parent.name, file.name, file.parent.name == "good") for file in files
    ]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("dim", "light"), ("haze", "lens"), ("smudge", "lens"), ("tint", "product"), ("grain", "product")],
)
def test_each_fault_is_named_before_yield_falls(model_path, photos, fault, cause):
    worsening = Worsening(Inspector(model_path), photos, WEARS[fault], (0, 0.05, 0.1, 0.2, 0.4, 1))
    tile, named = worsening.first_alarm(RAMP, seed=0)
    assert named == cause
    assert 0 < tile < (worsening.fall(share=0.2) or 1) * RAMP  # With 20 good tiles, one or two are chance.


def test_two_steady_hours_with_bursts_of_defects_raise_nothing(model_path, photos):
    inspector = Inspector(model_path)
    verdicts = judge(inspector, (photo.pixels for photo in photos))
    assert not list(alarms(inspector, (verdicts[n] for n in islice(belt(photos, Random(0)), 21_600))))


def test_the_scatter_of_real_tiles_that_come_in_runs_raises_nothing(model_path, shared):
    """This model has not seen such tiles, so none is taken for defective or compared with its training."""
    inspector, photos = Inspector(model_path), read_photos("magnetic-tile")
    photos = [photo for photo in photos if photo.good][:180] + [photo for photo in photos if not photo.good][
        ::10
    ]
    verdicts = judge(inspector, (photo.pixels for photo in photos))
    signs = signs_of(inspector.manifest, inspector.model.describe).signs
    watch = DriftWatch(Signs(tuple(replace(sign, usual=(-inf, inf)) for sign in signs), threshold=inf))
    for number in islice(belt(photos, Random(0)), 21_600):
        watch.add(verdicts[number])
        assert watch.drift is None


def test_the_simulated_line_names_a_dimming_lamp(model_path, tiles_folder):
    summary = simulate(model_path, find_pictures(tiles_folder / "good")[0], 1500, drift="dim")
    assert summary.alarms["drift-light"] == 1
    assert "Brightness is" in summary.drifts[0]
