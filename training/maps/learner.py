"""Learns one map from some specimens."""

from collections.abc import Sequence
from importlib.resources import files

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from edge.model.runtime import Int8Map
from training.data.drawing import draw_defect, draw_faint_defect
from training.data.made_up import LEAST_GOOD
from training.maps.crops import Crops, Defects, scene_at
from training.maps.network import Network, as_tflite, learn, optimiser, use_one_thread
from training.maps.specimens import Point, Specimen

START = files("training.maps") / "start.npz"
PACE, WARM_UP = 0.45, 1 / 15
"""The highest, and the share of the steps that lead up to it. A faster map forgets what it started with."""
ROUNDS, ROUNDS_WITH_GUESSES = 4, 6
SWEPT, HARDEST = 400, 100
"""After each round, so many good tiles are searched for the places that fool the map most."""
DRAWN_BESIDE_REAL, DRAWN_ALONE = 200, 1000
ZERO_AT = 0.75
"""The share of its own good tiles whose peak stays under 0. All maps of a model then read alike."""
# From B, G and R to grey, and to two colour differences that the starting weights ignore.
_GREY_AND_HUES = np.array([[0.114, -1, -0.5], [0.587, 0, 1], [0.299, 1, -0.5]], np.float32)


def starting_network(colour: bool) -> Network:
    """As `training.maps.start` left it."""
    with START.open("rb") as file, np.load(file) as stored:
        weights = {name: stored[name].astype(np.float32) for name in stored}
    whitening = weights.pop("whitening")
    if colour:
        whitening, weights["first"] = (
            np.kron(whitening, _GREY_AND_HUES),
            np.kron(weights["first"], np.eye(3, 1, dtype=np.float32)),
        )
    return Network(weights, whitening)


@threadpool_limits.wrap(limits=1)
def learn_map(
    specimens: Sequence[Specimen], halvings: int, kinds: int, steps: int, seed: Sequence[int]
) -> bytes:
    """A bad tile without marks is taken to have its defect where the map peaks, the surest tiles first."""
    use_one_thread()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(seed)
    marked = [Defects.marked_on(each) for each in specimens if each.marks is not None]
    unmarked = [each for each in specimens if each.bad and each.marks is None]
    grounds = [each for each in specimens if not each.bad]
    if len(grounds) < LEAST_GOOD:
        grounds = grounds + [each.specimen for each in marked] or unmarked
    crops = Crops(grounds, halvings, rng)
    crops.defects = marked
    crops.draw(DRAWN_BESIDE_REAL if marked else DRAWN_ALONE, (draw_defect, draw_faint_defect))
    network = starting_network(colour=grounds[0].windows.ndim == 4)
    state = optimiser().init(network.weights)
    offset = 0.0
    for steps_now in np.array_split(range(steps), ROUNDS_WITH_GUESSES if unmarked else ROUNDS):
        for step in steps_now.tolist():
            pace = PACE * min(0.1 + 0.9 * step / steps / WARM_UP, (1 - step / steps) / (1 - WARM_UP))
            network, state = learn(network, state, crops.batch(), pace)
        typical = np.concatenate([crops.batch().blocks for _ in range(4)])
        so_far = Int8Map(as_tflite(network, typical, 0))
        swept = [grounds[row] for row in rng.permutation(len(grounds))[:SWEPT]]
        peaks = _by_peak(swept, so_far)
        crops.hard = [scene_at(specimen, point) for _, point, specimen in peaks[:HARDEST]]
        offset = -float(np.quantile([odds for odds, *_ in peaks], ZERO_AT))
        if step + 1 < steps:
            surest = _by_peak(unmarked, so_far)[: round(len(unmarked) * min(0.95, 0.35 + 0.7 * step / steps))]
            crops.defects = marked + [Defects.guessed_at(specimen, point) for _, point, specimen in surest]
    return as_tflite(network, typical, kinds, offset)


def _by_peak(specimens: Sequence[Specimen], network: Int8Map) -> list[tuple[float, Point, Specimen]]:
    return sorted(((*each.peak(network), each) for each in specimens), key=lambda peak: -peak[0])
