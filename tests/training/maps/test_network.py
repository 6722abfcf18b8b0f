import numpy as np
import pytest

from edge.features import kernels, learnt
from edge.model.runtime import Int8Map
from edge.sim.tiles import draw_tile
from training.maps import network, start
from training.maps.learner import starting_network


def blocks_of(kind, colour, size=(160, 128)):
    tile = draw_tile(kind, np.random.default_rng(0), size)
    return learnt.blocks(kernels.logs(tile if colour else kernels.grey(tile), 190))[None]


@pytest.mark.parametrize("colour", [False, True])
def test_tflite_gives_what_jax_does_at_any_size(colour):
    weights = starting_network(colour)
    shipped = Int8Map(network.as_tflite(weights, blocks_of("crack", colour, (256, 256)), kinds=0, offset=1.5))
    for size in ((160, 128), (96, 208)):
        blocks = blocks_of("crack", colour, size)
        wanted = np.clip(network._activations(weights, blocks)["logits"][..., :1] + 1.5, *network.LOGIT_RANGE)
        assert np.ptp(wanted) > 8
        assert np.abs(shipped(blocks) - wanted).mean() < 0.3


def test_the_starting_weights_can_be_made_again_in_the_shape_that_is_stored():
    fresh, stored = start.learn_start(surfaces=4, defects=8, steps=2), starting_network(colour=False)
    assert {name: each.shape for name, each in fresh.weights.items()} == {
        name: each.shape for name, each in stored.weights.items()
    }
    assert all(np.isfinite(each).all() for each in (*fresh.weights.values(), fresh.whitening))
