import cv2
import numpy as np
import pytest

from edge.sim.tiles import draw_tile
from edge.vision.healing import HEALING_RIM, heal

SPOTS = [(0, 0), (297, 397), (150, 0), (60, 200), (75, 215), (60, 330), (200, 200), (227, 200)]


@pytest.mark.parametrize("channels", [1, slice(None)], ids=["grey", "colour"])
def test_every_spot_is_healed_and_nothing_beyond_two_rims_changes(channels):
    good = draw_tile("good", np.random.default_rng(0), (400, 300))[..., channels]
    tile, covered = good.copy(), np.zeros((300, 400), np.uint8)
    for y, x in SPOTS:
        tile[y : y + 3, x : x + 3], covered[y : y + 3, x : x + 3] = 20, 2
    healed = heal(tile, covered, covered)
    beyond = cv2.dilate(covered, np.ones((4 * HEALING_RIM + 1,) * 2, np.uint8)) == 0
    assert cv2.absdiff(healed, good.copy()).max() < 25
    assert np.array_equal(healed[beyond], tile[beyond])
    assert tile.min() == 20


def test_a_mark_that_is_not_covered_stays_and_is_copied_nowhere():
    tile = np.full((200, 200), 180, np.uint8)
    covered, marked = np.zeros_like(tile), np.zeros_like(tile)
    covered[50:53, 50:53] = marked[50:53, 50:53] = marked[50:53, 147:150] = marked[147:150, 50:53] = 1
    tile[marked > 0] = 20
    assert np.array_equal(heal(tile, covered, marked) < 170, marked > covered)
