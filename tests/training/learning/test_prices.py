import tracemalloc

import numpy as np

from edge.features.catalogue import STEPS
from training.learning.prices import every_value, price_features, work_of


def test_steps_are_priced_by_their_true_sizes():
    tile = np.zeros((300, 200, 3), np.uint8)
    values, sizes = every_value(tile), every_value(tile, sizes_only=True)
    assert [work_of(name, sizes) for name in STEPS] == [work_of(name, values) for name in STEPS]


def test_pricing_a_large_tile_does_not_hold_every_map_of_it():
    tracemalloc.start()
    try:
        price_features(["brightness"], (2048, 2048))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 12 * 2048**2
