import cv2
import numpy as np
import pytest

from edge.model.colour import Colorimeter, difference

# From the test data of Sharma, Wu and Dalal, Color Research and Application 30(1), 2005. These pairs
# hold each case in which implementations have gone wrong: blues, a grey, and hues 180 degrees apart.
SHARMA = """
50 2.6772 -79.7751 50 0 -82.7485 2.0425
50 -1.3802 -84.2814 50 0 -82.7485 1.0000
50 0 0 50 -1 2 2.3669
50 2.49 -0.001 50 -2.49 0.0009 7.1792
50 2.49 -0.001 50 -2.49 0.0010 7.1792
50 2.49 -0.001 50 -2.49 0.0011 7.2195
50 -0.001 2.49 50 0.0009 -2.49 4.8045
50 -0.001 2.49 50 0.0011 -2.49 4.7461
50 2.5 0 50 0 -2.5 4.3065
50 2.5 0 73 25 -18 27.1492
50 2.5 0 56 -27 -3 31.9030
60.2574 -34.0099 36.2677 60.4626 -34.1751 39.4387 1.2644
22.7233 20.0904 -46.6940 23.0331 14.9730 -42.5619 2.0373
90.9257 -0.5406 -0.9208 88.6381 -0.8985 -0.7239 1.5381
2.0776 0.0795 -1.1350 0.9033 -0.0636 -0.5514 0.9082
"""


def test_the_difference_is_that_of_sharma_s_published_pairs():
    for row in np.array(SHARMA.split(), float).reshape(-1, 7).tolist():
        assert difference(row[:3], row[3:6]) == pytest.approx(row[6], abs=1e-4)
        assert difference(row[3:6], row[:3]) == pytest.approx(row[6], abs=1e-4)


@pytest.mark.parametrize(
    ("pixel", "lab"),
    [((255, 255, 255), (100, 0, 0)), (0, (0, 0, 0)), (119, (50.0, 0, 0)), ((0, 0, 255), (54.3, 80.8, 69.9))],
)
def test_plain_srgb_colours_have_their_d50_values(pixel, lab):
    tile = np.full((40, 30, *np.shape(pixel)), pixel, np.uint8)
    assert Colorimeter()(tile) == pytest.approx(lab, abs=0.1)


@pytest.mark.parametrize("period", [2, 4, 9, 18, 64])
def test_a_printed_pattern_has_the_colour_of_its_mean_light(period):
    stripes = np.where(np.arange(1280) % period < period / 2, 200, 150).astype(np.uint8)
    light = (((stripes[64:-64] / 255 + 0.055) / 1.055) ** 2.4).mean()
    for tile in (np.tile(stripes, (640, 1)), np.tile(stripes, (640, 1)).T):
        assert Colorimeter()(tile)[0] == pytest.approx(116 * light ** (1 / 3) - 16, abs=0.25)


def test_a_sliver_of_belt_and_the_tile_s_size_change_nothing():
    tile = np.full((100, 100, 3), (160, 180, 200), np.uint8)
    rimmed = cv2.copyMakeBorder(tile, 3, 3, 3, 3, cv2.BORDER_CONSTANT)
    plank = cv2.resize(tile, (40_000, 8))
    assert Colorimeter()(tile) == Colorimeter()(rimmed) == Colorimeter()(plank)
