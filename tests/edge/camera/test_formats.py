import numpy as np
import pytest

from edge.camera.formats import PixelFormat, Undeveloped, serving


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Mono8", "ab 12 ff 00"),
        ("Mono10", "af02 4b00 ff03 0300"),
        ("Mono12", "bc0a 2301 ff0f 0f00"),
        ("Mono14", "ff2a 8004 ff3f 3f00"),
        ("Mono16", "cdab 3412 ffff ff00"),
        ("Mono10Packed", "ab3312 ff3300"),
        ("Mono12Packed", "ab3c12 ffff00"),
        ("Mono12p", "bc3a12 ffff00"),
        ("BayerRG10p", "af2ef1ff00"),
        ("Mono14p", "ff2a20f1ffff00"),
    ],
)
def test_each_packing_gives_the_top_eight_bits(name, content):
    row, found = np.frombuffer(bytes.fromhex(content), np.uint8), PixelFormat.named(name)
    assert found.wire_bits * 4 == len(row) * 8
    assert found.samples(np.stack([row, row])).tolist() == [[0xAB, 0x12, 0xFF, 0x00]] * 2


@pytest.mark.parametrize("order", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_a_mosaic_is_named_by_its_first_row(order):
    cell = np.uint8([{"R": 200, "G": 100, "B": 10}[colour] for colour in order]).reshape(2, 2)
    picture = Undeveloped(np.tile(cell, (4, 4)), f"Bayer{order[:2]}", True, None)
    assert (np.asarray(picture) == (10, 100, 200)).all()


@pytest.mark.parametrize(("name", "expected"), [("RGB8Packed", [3, 2, 1]), ("BGR8", [1, 2, 3])])
def test_whole_colours_come_as_b_g_r(name, expected):
    found = PixelFormat.named(name)
    samples = found.samples(np.uint8([[1, 2, 3]]))
    assert np.asarray(Undeveloped(samples, found.layout, True, None)).tolist() == [[expected]]


@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("part", [np.s_[9:13], np.s_[0:4], np.s_[:, 14:18], np.s_[:, 27:]])
def test_a_slice_is_that_of_the_whole_picture(part, colour):
    samples = np.random.default_rng(0).integers(0, 256, (24, 32), np.uint8)
    picture = Undeveloped(samples, "BayerGB", colour, (1.5, 1.25))
    assert np.array_equal(picture[part], np.asarray(picture)[part])
    assert picture.shape == np.asarray(picture).shape


def test_the_cheapest_format_that_serves_comes_first():
    offered = ["YUV422_8", "RGB8", "BayerRG12p", "Mono16", "BayerRG8", "Mono8s", "RGB10p"]
    assert [found.name for found in serving(offered, colour=True)] == ["BayerRG8", "BayerRG12p", "RGB8"]
    assert serving(offered, colour=False)[0].name == "Mono16"
