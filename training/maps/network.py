"""A map's network in JAX: its layers, its loss, a step of learning, and the same layers as TFLite."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from edge.features.learnt import BLOCK, MOST_KINDS
from training.data.marks import DEFECT
from training.flatbuffer import Activations, Graph, Operators
from training.maps.crops import CROP, GREY, Batch

WIDE, NARROW = 32, 16
LAYERS = {
    "first": (2, BLOCK * BLOCK, WIDE),
    "second": (2, WIDE, NARROW),
    "near": (3, NARROW, NARROW),
    "far": (3, NARROW, WIDE),
    "farther": (3, WIDE, WIDE),
    "from_far": (1, WIDE, 4 * NARROW),
    "from_near": (1, NARROW, NARROW),
    "logits": (1, NARROW, 1 + MOST_KINDS),
}
"""For each convolution: its side, and its channels in and out. In colour, the first takes three times as many.

That is 264 multiplications a pixel. Without int8 dot products, as on a Pi 4, time goes with their number.
"""
LOGIT_RANGE = (-12.0, 20.0)
HEADROOM = 1.15
"""Of each int8 range, over what some batches of crops reach."""
RATE, PLAIN_RATE, DECAY = 0.025, 0.004, 0.12

Weights = dict[str, Any]
"""For each layer a matrix `NAME` and a vector `NAME_bias`."""


class Network(NamedTuple):
    weights: Weights
    whitening: np.ndarray
    """Comes before the first layer and is not learnt. Neighbouring pixels are so alike that learning would crawl."""


def use_one_thread() -> None:
    """Sums then come out the same on any number of cores. XLA reads `NPROC` as it starts."""
    before = os.environ.copy()
    os.environ["NPROC"] = "1"
    try:
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        jax.devices()
    finally:
        os.environ.pop("NPROC")
        os.environ.update(before)


def as_input(blocks: Any) -> Any:
    return (blocks.astype(np.float32) - GREY) / 84


def _kernels(network: Network) -> Weights:
    weights = network.weights | {"first": network.whitening @ network.weights["first"]}
    return {
        name: weights[name].reshape(side, side, -1, outputs) for name, (side, _, outputs) in LAYERS.items()
    }


class _Wiring(NamedTuple):
    """The network's operations, in JAX or as a TFLite graph. Each is given the name of its result."""

    convolve: Callable[[str, Any, bool], Any]
    pool: Callable[[str, Any], Any]
    spread: Callable[[str, Any], Any]
    join: Callable[[str, Any, Any], Any]

    def through(self, pictures: Any) -> Any:
        convolve, pool, spread, join = self
        cells = pool("cells", convolve("first", pictures, True))
        near = convolve("near", convolve("second", cells, True), True)
        far = convolve("farther", convolve("far", pool("wide_cells", near), True), True)
        context = spread("spread", convolve("from_far", far, False))
        return convolve("logits", join("joined", convolve("from_near", near, False), context), False)


def _activations(network: Network, blocks: Any) -> dict[str, Any]:
    kernels, found = _kernels(network), dict[str, Any]()

    def convolve(name: str, x: Any, rectified: bool) -> Any:
        x = jax.lax.conv_general_dilated(
            x, kernels[name], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x += network.weights[f"{name}_bias"]
        return found.setdefault(name, jax.nn.relu(x) if rectified else x)

    def pool(name: str, x: Any) -> Any:
        # Twice as fast to differentiate as `reduce_window`.
        return found.setdefault(
            name, x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max((2, 4))
        )

    def spread(name: str, x: Any) -> Any:
        count, rows, columns, _ = x.shape
        x = x.reshape(count, rows, columns, 2, 2, -1).transpose(0, 1, 3, 2, 4, 5)
        return found.setdefault(name, x.reshape(count, 2 * rows, 2 * columns, -1))

    def join(name: str, x: Any, y: Any) -> Any:
        return found.setdefault(name, jax.nn.relu(x + y))

    _Wiring(convolve, pool, spread, join).through(as_input(blocks))
    return found


def _mean(values: Any, where: Any, axis: int | None = None) -> Any:
    return jnp.where(where, values, 0).sum(axis) / jnp.maximum(where.sum(axis), 1)


def _loss(weights: Weights, whitening: Any, batch: Batch) -> Any:
    """On every cell, and on each crop's highest: that one decides a tile."""
    logits = _activations(Network(weights, whitening), batch.blocks)["logits"].reshape(
        len(batch.blocks), -1, 1 + MOST_KINDS
    )
    odds, codes, good = (
        logits[..., 0],
        batch.codes.reshape(len(logits), -1),
        batch.good.reshape(len(logits), -1),
    )
    bad, miss = codes >= DEFECT, jax.nn.softplus
    flawed = bad.any(1)
    kinds = optax.softmax_cross_entropy_with_integer_labels(logits[..., 1:], jnp.maximum(codes - DEFECT, 0))
    return (
        _mean(1.5 * _mean(miss(-odds), bad, 1) + miss(-jnp.where(bad, odds, -99).max(1)), flawed)
        + 6 * _mean(miss(odds), good)
        + _mean(miss(jnp.where(good, odds, -99).max(1)), ~flawed)
        + 0.3 * _mean(_mean(kinds, bad, 1), flawed & batch.named)
    )


@cache
def optimiser() -> optax.GradientTransformation:
    """Muon gets as far as Adam in half the steps."""
    plain = {"logits", *(f"{name}_bias" for name in LAYERS)}
    rules = {
        "matrix": optax.contrib.muon(RATE, ns_steps=4, beta=0.9, weight_decay=DECAY),
        "plain": optax.adam(PLAIN_RATE, b2=0.99),
    }
    labels = {name: "plain" if name in plain else "matrix" for name in (*LAYERS, *plain)}
    return optax.chain(optax.clip_by_global_norm(2.0), optax.multi_transform(rules, labels))


@jax.jit
def learn(network: Network, state: Any, batch: Batch, pace: float) -> tuple[Network, Any]:
    """One step, at that share of the full rates."""
    updates, state = optimiser().update(jax.grad(_loss)(*network, batch), state, network.weights)
    weights = jax.tree.map(lambda value, update: value + pace * update, network.weights, updates)
    return Network(weights, network.whitening), state


@jax.jit
def _ranges(network: Network, blocks: Any) -> dict[str, Any]:
    return {
        name: jnp.array([x.min(), x.max()]) * HEADROOM for name, x in _activations(network, blocks).items()
    }


def as_tflite(network: Network, blocks: np.ndarray, kinds: int, offset: float = 0.0) -> bytes:
    """In int8, scaled to what `blocks` set off, with `offset` added to the log odds."""
    ranges = jax.tree.map(np.asarray, _ranges(network, blocks))
    network = jax.tree.map(np.array, network)
    kernels, biases = _kernels(network), {name: network.weights[f"{name}_bias"] for name in LAYERS}
    kernels["logits"], biases["logits"] = kernels["logits"][..., : 1 + kinds], biases["logits"][: 1 + kinds]
    biases["logits"][0] += offset
    graph = Graph("blocks", (1, CROP // BLOCK, CROP // BLOCK, blocks.shape[-1]))

    def resized(x: int, factor: float, channels: int) -> list[int]:
        return [1, *(int(side * factor) for side in graph.shape(x)[1:3]), channels]

    def convolve(name: str, x: int, rectified: bool) -> int:
        kernel = graph.constant(f"{name}_kernel", kernels[name].transpose(3, 0, 1, 2))
        inputs, shape = (
            [x, kernel, graph.constant(f"{name}_bias", biases[name])],
            resized(x, 1, len(biases[name])),
        )
        options = {
            "strideH": 1,
            "strideW": 1,
            "fusedActivationFunction": Activations.RELU if rectified else Activations.NONE,
        }
        return graph.add(name, shape, Operators.CONV_2D, inputs, "Conv2DOptions", **options)

    def pool(name: str, x: int) -> int:
        options = dict.fromkeys(("strideH", "strideW", "filterHeight", "filterWidth"), 2)
        return graph.add(
            name, resized(x, 0.5, graph.shape(x)[-1]), Operators.MAX_POOL_2D, [x], "Pool2DOptions", **options
        )

    def spread(name: str, x: int) -> int:
        return graph.add(
            name, resized(x, 2, NARROW), Operators.DEPTH_TO_SPACE, [x], "DepthToSpaceOptions", blockSize=2
        )

    def join(name: str, x: int, y: int) -> int:
        return graph.add(
            name,
            graph.shape(x),
            Operators.ADD,
            [x, y],
            "AddOptions",
            fusedActivationFunction=Activations.RELU,
        )

    _Wiring(convolve, pool, spread, join).through(graph.input)
    # The input spans exactly a picture's 256 levels, which `Int8Map` relies on.
    return graph.quantized(ranges | {"blocks": as_input(np.array([0, 255])), "logits": np.array(LOGIT_RANGE)})
