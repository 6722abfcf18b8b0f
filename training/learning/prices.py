"""What each step of the catalogue costs on tiles of a given size.

The table is measured by `python -m benchmarks.prices` and stored, so training never times anything.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from edge.features.catalogue import AXES, LOOKS, RECALL, REFERENCES, STEPS, TILE, network_of, reference_of
from edge.features.kernels import THUMBNAIL_SIDE, sample
from edge.features.learnt import MOST_KINDS, MapNetwork, look, margins
from edge.features.plan import steps_for
from edge.features.statistics import GRID
from training.selector import Prices

TABLE = files("edge.features") / "prices.json"


@cache
def _table() -> dict[str, list[float]]:
    return json.loads(TABLE.read_text())


def price_ms(work: str, elements: int) -> float:
    call_us, element_ns = _table()[work]
    return call_us / 1e3 + element_ns * elements / 1e6


def cnn_ms(picture_shape: tuple[int, ...]) -> float:
    """What MobileNetV3-small takes on a picture, on the scale of the other prices."""
    return price_ms("cnn", prod(picture_shape[:2]))


def budget_for_look(tile_shape: tuple[int, ...], halvings: int) -> float:
    """At which a map of the whole tile, at that size, takes half of the time."""
    return 2 * price_ms("look", prod(tile_shape[:2]) // 4**halvings)


def _blank_map(blocks: np.ndarray) -> np.ndarray:
    count, rows, columns, _ = blocks.shape
    return np.zeros((count, rows // 2, columns // 2, 1 + MOST_KINDS), np.float32)


def every_value(
    tile: np.ndarray, networks: Mapping[str, MapNetwork] | None = None, sizes_only: bool = False
) -> dict[str, Any]:
    """The result of every step on one tile, with blank references and, by default, blank maps.

    For their `sizes_only`, one array stands for all of its shape. Together they are forty times the tile.
    """
    alike: dict[object, np.ndarray] = {}
    values: dict[str, Any] = {TILE: tile, RECALL: None, **AXES}
    values |= {network_of(name): (networks or {}).get(name, _blank_map) for name in LOOKS}
    values |= {reference_of(name): np.ones((2, 1, GRID * GRID), np.float32) for name in REFERENCES}
    for name, step in STEPS.items():
        value = values[name] = step.call(*[values[source] for source in step.inputs])
        if sizes_only and isinstance(value, np.ndarray):
            values[name] = alike.setdefault((value.shape, value.dtype), value)
    return values


def work_of(name: str, values: dict[str, Any]) -> tuple[str, int]:
    """A step's row in the table, and the size of what it works through."""
    step = STEPS[name]
    source = values[step.inputs[0]]
    colour = "_colour" if np.ndim(source) == 3 and source.dtype == np.uint8 else ""
    size = int(np.size(source))
    if step.kernel is sample and source.shape[:2] == (4 * THUMBNAIL_SIDE,) * 2:
        return "halve" + colour, size  # OpenCV sees that this is a plain halving.
    if step.kernel is look:
        size = prod(side + sum(margins(side)) for side in source.shape[:2])
    return step.kernel.__name__ + colour, size


def overhead_ms(picture_shape: tuple[int, ...], tile_shape: tuple[int, ...]) -> float:
    """Finding the tile, and running the network."""
    finding = "locate_cropped" if picture_shape == tile_shape else "locate_on_belt"
    return price_ms(finding, prod(picture_shape)) + price_ms("decide", 0)


def price_features(features: Sequence[str], tile_shape: tuple[int, ...], odd_sizes: float = 0.0) -> Prices:
    """In milliseconds. A learnt map is resized for the share `odd_sizes` of the tiles."""
    values = every_value(np.zeros(tile_shape, np.uint8), sizes_only=True)
    rows = {name: row for row, name in enumerate(STEPS)}
    links = np.array(
        [(rows[step], column) for column, name in enumerate(features) for step in steps_for([name])]
    )
    needs = sparse.csc_array((np.ones(len(links)), links.T), (len(STEPS), len(features)))
    alone = np.array([price_ms(*work_of(name, values)) for name in STEPS])
    # A map is one long call, which cold caches hardly slow.
    with_resizing = alone + odd_sizes * price_ms("resize_map", 0)
    is_map = [name in LOOKS for name in STEPS]
    return Prices(np.where(is_map, with_resizing, alone * _table()["in_a_plan"][0]), needs)
