"""Makes the weights that every map starts from: `python -m training.maps.start`, which takes some minutes.

They learn drawn defects on synthetic surfaces, so they hold nobody's pictures and have seen no test tile.
"""

from pathlib import Path

import numpy as np

from edge.features import kernels
from edge.progress import progress
from training.data.drawing import draw_defect, draw_faint_defect
from training.maps.crops import Crops
from training.maps.learner import START
from training.maps.network import LAYERS, Network, Weights, as_input, learn, optimiser, use_one_thread
from training.maps.specimens import Specimen
from training.maps.surfaces import draw_surface

SURFACES, DEFECTS, STEPS = 4000, 30_000, 24_000
WHITENING_FLOOR = 0.2
"""Of the mean variance. Directions that vary less are mostly noise, and are not blown up."""
PACE = 0.5 * 15 / 14


def learn_start(surfaces: int = SURFACES, defects: int = DEFECTS, steps: int = STEPS) -> Network:
    use_one_thread()
    rng = np.random.default_rng(0)
    pictures = [draw_surface(rng) for _ in range(surfaces)]
    crops = Crops(
        [Specimen(each[None], kernels.level(each), None, False, None, False) for each in pictures], 0, rng
    )
    crops.draw(defects, (draw_defect, draw_faint_defect))
    weights = {}
    for name, (side, inputs, outputs) in LAYERS.items():
        fan_in = side * side * inputs
        weights[name] = rng.normal(0, fan_in**-0.5, (fan_in, outputs)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(outputs, np.float32)
    weights["logits"] *= 0.3
    weights["logits"][:, 1:], weights["logits_bias"][0] = 0, -3
    network = Network(weights, _whitening(np.concatenate([crops.batch().blocks for _ in range(8)])))
    state = optimiser().init(weights)
    for step in progress(range(steps), "Learning", unit="step"):
        network, state = learn(network, state, crops.batch(), PACE * (1 - step / steps))
    return network


def _whitening(blocks: np.ndarray) -> np.ndarray:
    """For the 2x2 blocks that the first layer takes in."""
    x = as_input(blocks)
    patches = np.concatenate([x[:, row::2, column::2] for row in (0, 1) for column in (0, 1)], axis=-1)
    patches = patches.reshape(-1, patches.shape[-1])
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes * (variances + WHITENING_FLOOR * variances[:-1].mean()) ** -0.5 @ axes.T
    return (whitening / np.sqrt(np.square(patches @ whitening).mean())).astype(np.float32)


if __name__ == "__main__":
    weights, whitening = learn_start()
    stored: Weights = {name: np.asarray(each, np.float16) for name, each in weights.items()}
    np.savez_compressed(Path(str(START)), whitening=whitening, **stored)
