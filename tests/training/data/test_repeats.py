import cv2
import numpy as np
import pytest

from edge.sim.tiles import draw_tile
from training.data.repeats import compare, fingerprint, join_groups


def likeness(tiles):
    return compare([fingerprint(tile) for tile in tiles], np.ones(len(tiles), bool))


def photos(tile, rng, count=5):
    for number in range(count):
        photo = cv2.convertScaleAbs(tile * rng.uniform(0.6, 1.1) + rng.normal(0, 1, tile.shape))
        yield photo[::-1, ::-1].copy() if number == 2 else photo


@pytest.mark.parametrize("faces", [0, 1000])
def test_photos_of_one_tile_are_one_group_and_no_face(faces):
    rng = np.random.default_rng(0)
    found = likeness([photo for _ in range(8) for photo in photos(draw_tile("good", rng, faces=faces), rng)])
    assert found.groups.tolist() == np.arange(8).repeat(5).tolist()
    assert found.faces is None


def test_plain_tiles_with_like_defects_stay_apart():
    rng = np.random.default_rng(0)
    assert len(set(likeness([draw_tile("chip", rng) for _ in range(30)]).groups)) == 30


def test_tiles_that_share_a_print_are_distinct_and_know_their_face():
    rng = np.random.default_rng(0)
    found = likeness([draw_tile("good", rng, faces=3) for _ in range(45)])
    assert set(found.faces) == {0, 1, 2}
    assert 10 < found.turned.sum() < 35
    assert len(set(found.groups)) >= 25


def test_any_shared_key_joins_rows_and_an_empty_one_does_not():
    assert join_groups(["a", "a", "b", "", ""], [1, 2, 2, 3, 4]).tolist() == [0, 0, 0, 1, 2]
