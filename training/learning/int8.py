"""The deciding network, as int8 TFLite."""

import numpy as np

from training.flatbuffer import Activations, Graph, Operators
from training.learning.network import Network


def quantize(network: Network, normalised: np.ndarray) -> bytes:
    """`normalised` holds the training rows, which set the scales."""
    graph = Graph("features", (1, len(network.hidden_weights)))

    def layer(name: str, source: int, weights: np.ndarray, bias: np.ndarray, activation: int) -> int:
        inputs = [source, graph.constant(f"{name}_weights", weights.T), graph.constant(f"{name}_bias", bias)]
        code, kind = Operators.FULLY_CONNECTED, "FullyConnectedOptions"
        return graph.add(name, (1, len(bias)), code, inputs, kind, fusedActivationFunction=activation)

    hidden = layer("hidden", graph.input, network.hidden_weights, network.hidden_bias, Activations.RELU)
    layer("logits", hidden, network.output_weights, network.output_bias, Activations.NONE)
    return graph.quantized(
        {"features": normalised, "hidden": network.hidden(normalised), "logits": network.logits(normalised)}
    )
