import cv2
import numpy as np
import pytest

from edge import Inspector, TilegateError
from edge.model.explain import explain
from edge.sim.tiles import draw_tile, on_belt


@pytest.fixture(scope="module")
def inspector(model_path):
    return Inspector(model_path)


def tile(kind, seed=7):
    return draw_tile(kind, np.random.default_rng(seed))


def test_new_tiles_get_their_own_label_and_verdict(inspector, tiles_folder):
    verdicts = {path: inspector.inspect(path) for path in tiles_folder.glob("*/*.png")}
    right = [v.label == path.parent.name and v.reject == (v.label != "good") for path, v in verdicts.items()]
    assert len(right) == 30
    assert sum(right) >= 28


@pytest.mark.parametrize("kind", ["good", "crack"])
def test_a_tile_on_the_belt_gets_the_verdict_of_its_crop(inspector, kind):
    frame = on_belt(tile(kind), (400, 360), np.random.default_rng(0), shift_px=(9, -6))
    assert inspector.inspect(frame).reject == inspector.inspect(tile(kind)).reject == (kind != "good")


STRANGERS = {
    "black": np.zeros((256, 256, 3), np.uint8),
    "white": np.full((256, 256, 3), 255, np.uint8),
    "blurred": cv2.GaussianBlur(tile("good"), (0, 0), 3),
    "another glaze": tile("good")[..., ::-1].copy(),
    "a new kind of defect": cv2.circle(tile("good"), (90, 90), 4, (255, 255, 255), -1),
    "tiny": tile("good")[:5, :5],
}


@pytest.mark.parametrize("name", STRANGERS)
def test_what_is_unlike_all_training_tiles_is_rejected_as_unknown(inspector, name):
    verdict = inspector.inspect(STRANGERS[name])
    assert verdict.reject
    assert verdict.unknown
    assert verdict.reason


def test_stored_features_give_the_same_verdict_again(inspector):
    first = inspector.inspect(tile("stain"))
    again = inspector.decide(first.features)
    assert (again.label, again.score, again.reject) == (first.label, first.score, first.reject)


@pytest.mark.parametrize(
    "pixels", [np.zeros((40, 40)), np.zeros((40, 40, 2), np.uint8), np.zeros((0, 0), np.uint8)]
)
def test_an_array_that_is_no_picture_is_refused(inspector, pixels):
    with pytest.raises(TilegateError, match="Give 8 or 16 bits"):
        inspector.inspect(pixels)


def test_a_missing_value_is_an_error_and_no_pass(inspector):
    with pytest.raises(TilegateError, match="finite number"):
        inspector.decide([np.nan] * len(inspector.manifest.features))


def test_an_explanation_begins_with_a_feature_that_is_beyond_the_good_tiles(inspector):
    cracked = cv2.line(tile("good"), (45, 180), (75, 200), (70, 75, 80))
    first, *_ = explain(inspector.model, inspector.inspect(cracked).features)
    assert first.value > first.high
