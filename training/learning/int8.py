"""Writes the network as TFLite and quantizes it to full int8, without TensorFlow."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer, recipe

from training.learning.network import Network


def quantize(network: Network, normalised: np.ndarray) -> bytes:
    """`normalised` holds the training rows, whose true ranges set the scales.

    The quantizer's own calibration is a moving average, which clips the rare extremes that mark a defect.
    """
    activations = {
        "features": normalised,
        "hidden": network.hidden(normalised),
        "logits": network.logits(normalised),
    }
    ranges = {
        name: {
            "min": np.full((1, 1), values.min(), np.float32),
            "max": np.full((1, 1), values.max(), np.float32),
        }
        for name, values in activations.items()
    }
    with _silenced():
        converter = quantizer.Quantizer(_float_model(network), recipe.static_wi8_ai8())
        result = converter.quantize(ranges, enable_progress_bar=False, enable_progress_report=False)
    return bytes(result.quantized_model)


@contextmanager
def _silenced() -> Iterator[None]:
    """The quantizer warns about its own interpreter, partly from C++, where Python cannot filter it."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _float_model(network: Network) -> bytearray:
    buffers = [schema.BufferT()]
    tensors = []

    def tensor(name: str, shape: tuple[int, ...], values: np.ndarray | None = None) -> int:
        entry = schema.TensorT()
        entry.name, entry.shape, entry.type = name.encode(), list(shape), schema.TensorType.FLOAT32
        if values is not None:
            entry.buffer = len(buffers)
            buffers.append(schema.BufferT())
            buffers[-1].data = np.frombuffer(values.astype("<f4").tobytes(), np.uint8)
        tensors.append(entry)
        return len(tensors) - 1

    def layer(
        name: str, source: int, weights: np.ndarray, bias: np.ndarray, activation: int
    ) -> schema.OperatorT:
        operator = schema.OperatorT()
        operator.inputs = [
            source,
            tensor(f"{name}_weights", weights.T.shape, weights.T),
            tensor(f"{name}_bias", bias.shape, bias),
        ]
        operator.outputs = [tensor(name, (1, len(bias)))]
        operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        operator.builtinOptions = schema.FullyConnectedOptionsT()
        operator.builtinOptions.fusedActivationFunction = activation
        return operator

    functions = schema.ActivationFunctionType
    features = tensor("features", (1, len(network.hidden_weights)))
    hidden = layer("hidden", features, network.hidden_weights, network.hidden_bias, functions.RELU)
    output = layer("logits", hidden.outputs[0], network.output_weights, network.output_bias, functions.NONE)

    graph = schema.SubGraphT()
    graph.tensors, graph.operators, graph.inputs, graph.outputs = (
        tensors,
        [hidden, output],
        [features],
        output.outputs,
    )
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FULLY_CONNECTED
    model = schema.ModelT()
    model.version, model.subgraphs, model.operatorCodes, model.buffers = 3, [graph], [code], buffers
    builder = flatbuffers.Builder(4096)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return builder.Output()
