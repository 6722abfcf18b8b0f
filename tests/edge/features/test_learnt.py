import numpy as np
import pytest

from edge.features import learnt
from edge.sim.tiles import draw_tile


def darkness(blocks):
    """In place of a network: how dark each cell's darkest pixel is."""
    count, rows, columns, _ = blocks.shape
    cells = blocks.reshape(count, rows // 2, 2, columns // 2, 2, -1).min(axis=(2, 4, 5))
    return (150 - cells[..., None].astype(np.float32)) / 10


@pytest.mark.parametrize("shape", [(8, 12), (8, 12, 3)])
def test_a_block_holds_its_pixels_row_by_row(shape):
    picture = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert learnt.blocks(picture)[1, 2].tolist() == picture[4:8, 8:12].ravel().tolist()


@pytest.mark.parametrize("look", [learnt.look, learnt.look_closely])
@pytest.mark.parametrize("shape", [(16, 16), (17, 300), (200, 41), (129, 135), (250, 264)])
def test_each_cell_lies_over_its_own_pixels_up_to_the_last(look, shape):
    for y, x in ((0, 0), (shape[0] - 1, shape[1] - 1), (shape[0] // 2, 9)):
        tile = np.full(shape, 180, np.uint8)
        tile[y, x] = 20
        found = look(tile, 180, darkness)[..., 0]
        assert found.shape == (-(-shape[0] // 8), -(-shape[1] // 8))
        assert np.argwhere(found > 5).tolist() == [[y // 8, x // 8]]


def test_a_pinhole_in_a_whole_frame_gets_a_close_look_and_most_of_the_frame_none():
    rng, looked = np.random.default_rng(0), []
    tile = draw_tile("good", rng, (1456, 1088))[..., 1].copy()
    tile[700:703, 333:336] = tile[700:703, 333:336] * 0.7
    found = learnt.look_closely(tile, 190, lambda blocks: looked.append(blocks.size) or darkness(blocks))
    assert np.unravel_index(found.argmax(), found.shape) == (700 // 8, 333 // 8, 0)
    assert sum(looked) < tile.size / 5


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_suspects_are_the_same_in_bands_as_all_at_once(monkeypatch, rows):
    tile = np.random.default_rng(0).normal(128, 20, (321, 1000)).astype(np.uint8)
    monkeypatch.setattr(learnt, "SHARE_OF_PLACES", 1)
    whole = learnt.suspects(tile)
    monkeypatch.setattr(learnt, "_BAND_PX", rows * learnt.PLACE * 1000)
    assert np.array_equal(learnt.suspects(tile), whole)


@pytest.mark.parametrize(("level", "most_patches"), [(190.2, 12), (191, 200)])
def test_a_second_close_look_gives_what_a_first_would_and_repeats_only_what_changed(level, most_patches):
    recall, looked = learnt.Recall(), []

    def network(blocks):
        looked.append(len(blocks))
        return darkness(blocks)

    healed = draw_tile("good", np.random.default_rng(0), (2048, 2048))[..., 1].copy()
    tile = healed.copy()
    tile[511:514, 63:66] = healed[1500:1503, 900:903] = 90
    first = learnt.look_closely(tile, 190, network, recall)
    again = learnt.look_closely(healed, level, network, recall)
    assert np.array_equal(again, learnt.look_closely(healed, level, darkness))
    assert (first[511 // 8, 63 // 8, 0] > 3, again[511 // 8, 63 // 8, 0] > 3) == (True, False)
    assert looked[1] <= most_patches
