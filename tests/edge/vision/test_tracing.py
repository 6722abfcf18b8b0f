import cv2
import numpy as np
import pytest

from edge.vision.tracing import Trace, span, trace, trace_all


def surface():
    return np.random.default_rng(0).normal(150, 3, (300, 300)).astype(np.uint8)


def cells(left, top, right, bottom):
    return Trace(left, top, np.ones((bottom - top, right - left), np.uint8))


@pytest.mark.parametrize("level", [100, 200])
@pytest.mark.parametrize("width", [1, 2])
def test_a_line_is_measured_whatever_the_cells(level, width):
    tile = cv2.line(surface(), (100, 100), (160, 180), level, width)
    assert span(trace(tile, cells(88, 88, 176, 192)).hull) == pytest.approx(100 + width, abs=3)


@pytest.mark.parametrize("reach", [8, 48])
def test_a_pinhole_keeps_its_size_however_far_the_map_glows(reach):
    tile = surface()
    tile[149:152, 149:152] = 70
    assert trace(tile, cells(150 - reach, 150 - reach, 150 + reach, 150 + reach)).box == (149, 149, 152, 152)


def test_a_pinhole_keeps_its_size_in_long_cells():
    tile = cv2.circle(surface(), (150, 150), 1, 50, -1)
    assert trace(tile, cells(102, 134, 198, 166)).box == (149, 149, 152, 152)


def test_a_crack_is_followed_beyond_its_cells_and_counts_once():
    tile = cv2.line(surface(), (60, 100), (220, 100), 100)
    (found,) = trace_all(tile, [cells(96, 88, 160, 112), cells(184, 88, 224, 112)]).values()
    assert found.box == pytest.approx((60, 100, 221, 101), abs=3)


def test_a_blot_of_another_colour_is_measured_by_its_area():
    tile = cv2.circle(cv2.cvtColor(surface(), cv2.COLOR_GRAY2BGR), (150, 150), 30, (110, 150, 165), -1)
    found = trace(tile, cells(104, 104, 200, 200))
    assert (found.area, span(found.hull)) == pytest.approx((np.pi * 30**2, 61), rel=0.08)


def test_where_nothing_stands_out_the_cells_are_the_defect():
    assert trace(surface(), cells(96, 96, 128, 112)).box == (96, 96, 128, 112)
