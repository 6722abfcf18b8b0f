import numpy as np
import pytest

from edge.features import kernels as k
from edge.features import statistics as s


def padded(picture):
    return np.pad(picture, k.PAD, mode="reflect")


def test_a_valley_is_a_dark_line_and_not_a_step():
    picture = np.full((16, 16), 100, np.uint8)
    picture[:, 4] = 70
    picture[:, 10:] = 40
    expected = np.zeros_like(picture)
    expected[:, 4] = 30
    assert (k.valley(padded(picture), (1, 0), reach=2) == expected).all()
    assert not k.valley(padded(picture), (0, 1), reach=2).any()
    assert (k.ridge(padded(255 - picture), (1, 0), reach=2) == expected).all()


def test_a_line_lasts_and_a_speck_does_not():
    found = np.zeros((16, 16), np.uint8)
    found[3:12, 4] = found[8, 10] = 50
    assert np.argwhere(k.lasting(found, (1, 0))).tolist() == [[row, 4] for row in range(5, 10)]


@pytest.mark.parametrize("degrees", [-60, -20, 0, 35, 80])
def test_the_grain_angle_follows_stripes(degrees):
    y, x = np.mgrid[:64, :64]
    angle = np.radians(degrees)
    stripes = (128 + 60 * np.sin((y * np.cos(angle) - x * np.sin(angle)) / 2)).astype(np.uint8)
    assert np.degrees(k.grain_angle(padded(stripes))) == pytest.approx(degrees, abs=3)


@pytest.mark.parametrize("shape", [(10, 10), (37, 23), (4, 50)])
def test_no_pixel_falls_between_the_cells(shape):
    for place in np.ndindex(shape):
        found = np.zeros(shape, np.uint8)
        found[place] = 97
        assert s.cell_peaks(found).max() == pytest.approx(np.log(100))


def test_each_peak_looks_only_at_its_region():
    found = np.zeros((100, 100), np.uint8)
    found[0, 0], found[0, 50], found[50, 99], found[50, 50] = 47, 37, 27, 17
    peaks = [
        s.peak_at_corners(found),
        s.peak_at_rim(found, ends=True),
        s.peak_at_rim(found, ends=False),
        s.peak_inside(found, rows=True, columns=True),
    ]
    assert np.exp(peaks) == pytest.approx([50, 40, 30, 20])


def test_a_tile_is_compared_with_the_look_that_fits_it_best():
    usual = np.array([[[0, 5], [5, 0]], [[1, 1], [2, 2]]], np.float32)
    assert s.most_unusual(np.array([[0, 5], [5, 0], [5, 5]], np.float32), usual).tolist() == [0, 0, 5]
