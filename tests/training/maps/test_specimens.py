import cv2
import numpy as np
import pytest

from edge.features import learnt
from edge.features.catalogue import Look
from edge.sim.tiles import draw_tile
from training.data.dataset import read_dataset
from training.maps.specimens import WINDOW, gather


@pytest.mark.parametrize(
    ("side", "room", "taken"),
    [(1456, 1000, np.s_[:64]), (2560, 1000, np.s_[:]), (2560, 128, np.s_[::2]), (2560, 1, np.s_[::4])],
)
def test_a_very_large_tile_gives_windows_from_all_its_suspects_within_the_memory(tmp_path, side, room, taken):
    tile = draw_tile("good", np.random.default_rng(0), (side, side))[..., 1]
    (tmp_path / "good").mkdir()
    cv2.imwrite(str(tmp_path / "good/tile.pgm"), tile)
    (specimen,) = gather(read_dataset(tmp_path), np.zeros(1, bool), Look(0, close=True), (), room * WINDOW**2)
    assert np.array_equal(specimen.windows, learnt.patches_at(tile, learnt.suspects(tile)[taken], WINDOW))
