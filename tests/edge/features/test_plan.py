from pathlib import Path

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.features.catalogue import FEATURES, LOOKS, REFERENCES, SENTINELS, STEPS
from edge.features.heat import heat_map
from edge.features.plan import Plan, steps_for
from edge.sim.tiles import draw_tile

PLAIN = [name for name in FEATURES if name not in REFERENCES and FEATURES[name].map not in LOOKS]


@pytest.fixture
def calls(monkeypatch):
    """The name of each step, each time that it runs."""
    ran = []
    for name, step in STEPS.items():

        def spy(*inputs, _name=name, _kernel=step.kernel, **options):
            ran.append(_name)
            return _kernel(*inputs, **options)

        monkeypatch.setitem(STEPS, name, step._replace(kernel=spy))
    return ran


def test_a_shared_map_is_computed_once_and_nothing_else_at_all(calls):
    Plan(["half.dark_x.peak", "half.dark_x.mean"])(np.zeros((64, 64), np.uint8))
    assert sorted(calls) == [
        "full", "half", "half.contrast", "half.dark_x", "half.dark_x.mean", "half.dark_x.peak", "level", "quarter",
    ]  # fmt: skip


def test_a_model_computes_only_its_own_features(model_path, calls):
    inspector = Inspector(model_path)
    calls.clear()
    inspector.inspect(draw_tile("good", np.random.default_rng(0)))
    assert calls == steps_for(inspector.manifest.features)
    assert set(inspector.manifest.features[inspector.manifest.inputs :]) <= set(SENTINELS)
    assert len(calls) < len(STEPS) / 40


@pytest.mark.parametrize("shape", [(16, 16), (17, 300), (301, 19, 3), (65, 129, 3)])
@pytest.mark.parametrize("fill", [0, 255, None])
def test_every_feature_is_a_number_on_any_tile(shape, fill):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.isfinite(Plan(PLAIN)(noise if fill is None else np.full(shape, fill, np.uint8))).all()


def test_a_view_into_a_frame_measures_like_a_copy():
    view = draw_tile("crack", np.random.default_rng(0))[3:200, 5:190]
    assert Plan(PLAIN)(view) == Plan(PLAIN)(view.copy())


def test_exposure_does_not_change_a_crack():
    tile = draw_tile("crack", np.random.default_rng(0))
    plan = Plan(["full.dark.peak", "half.dark.peak"])
    assert plan(tile // 2) == pytest.approx(plan(tile), abs=0.1)


@pytest.mark.parametrize("kind", ["pinhole", "crack"])
def test_the_smallest_defects_show_in_a_whole_frame(kind):
    rng, plan = np.random.default_rng(0), Plan(["half.dark.peak"])
    good, bad = (
        cv2.cvtColor(draw_tile(each, rng, (1456, 1088)), cv2.COLOR_BGR2GRAY) for each in ("good", kind)
    )
    assert plan(bad)[0] > plan(good)[0] + 0.3


def test_no_feature_that_a_stored_model_may_use_has_changed():
    """The first release computed the stored values, from these very tiles and references."""
    stored = np.load(Path(__file__).with_name("format-1-values.npz"))
    names = stored["names"].tolist()
    references = dict(zip(stored["compared"].tolist(), stored["references"], strict=True))
    plan = Plan(names, references)
    now = np.array([plan(tile) for tile in stored["tiles"]])
    errors = np.abs(now - stored["values"])
    # Another OpenCV version may round a pixel differently, which moves a peak on one tile but not on most.
    assert [name for name, error in zip(names, np.median(errors, axis=0), strict=True) if error > 1e-3] == []
    assert np.mean(errors > 0.05) < 0.003
    assert len(references) > 300


@pytest.mark.parametrize(
    ("statistic", "lit"),
    [
        ("peak", {"middle", "top", "side", "corner"}),
        ("inner_ratio", {"middle"}),
        ("no_ends", {"middle", "side"}),
        ("no_sides", {"middle", "top"}),
        ("ends", {"top"}),
        ("sides", {"side"}),
        ("corners", {"corner"}),
    ],
)
def test_a_heat_map_shows_only_where_its_feature_looks(statistic, lit):
    places = {"middle": (100, 100), "top": (8, 100), "side": (100, 8), "corner": (8, 8)}
    tile = np.full((200, 200), 180, np.uint8)
    for place in places.values():
        tile[place] = 40
    heat = heat_map(f"full.pit.{statistic}", tile)
    assert {name for name, place in places.items() if heat[place] > 0.5} == lit
