"""Writes a float network as TFLite and quantizes it to full int8, without TensorFlow."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer, recipe

from edge.files.silence import silenced

Operators, Activations = schema.BuiltinOperator, schema.ActivationFunctionType


class Graph:
    """Operators in the order that they run. The first tensor is the input, and the last one the output."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        self._buffers, self._tensors = [schema.BufferT()], list[Any]()
        self._operators, self._codes = list[Any](), list[int]()
        self.input = self._tensor(name, shape)

    def shape(self, tensor: int) -> list[int]:
        return self._tensors[tensor].shape

    def constant(self, name: str, values: np.ndarray) -> int:
        tensor = self._tensor(name, values.shape)
        self._tensors[tensor].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT())
        self._buffers[-1].data = np.frombuffer(values.astype("<f4").tobytes(), np.uint8)
        return tensor

    def add(
        self, name: str, shape: Sequence[int], code: int, inputs: list[int], kind: str, **options: Any
    ) -> int:
        """Returns the operator's result. `kind` names the schema's table of its `options`."""
        if code not in self._codes:
            self._codes.append(code)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs = self._codes.index(code), inputs
        operator.outputs = [self._tensor(name, shape)]
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        operator.builtinOptions = getattr(schema, f"{kind}T")(**options)
        self._operators.append(operator)
        return operator.outputs[0]

    def quantized(self, activations: Mapping[str, np.ndarray]) -> bytes:
        """The true range of each tensor's `activations` sets its scale.

        The quantizer's own calibration is a moving average, which clips the rare extremes that mark a defect.
        """
        dimensions = (1,) * len(self.shape(self.input))
        ranges = {
            name: {
                "min": np.full(dimensions, values.min(), np.float32),
                "max": np.full(dimensions, values.max(), np.float32),
            }
            for name, values in activations.items()
        }
        # The quantizer warns about its own interpreter, partly from C++.
        with silenced(), warnings.catch_warnings(action="ignore"):
            converter = quantizer.Quantizer(self._packed(), recipe.static_wi8_ai8())
            result = converter.quantize(ranges, enable_progress_bar=False, enable_progress_report=False)
        return bytes(result.quantized_model)

    def _tensor(self, name: str, shape: Sequence[int]) -> int:
        self._tensors.append(schema.TensorT(list(shape), schema.TensorType.FLOAT32, name=name.encode()))
        return len(self._tensors) - 1

    def _packed(self) -> bytearray:
        graph = schema.SubGraphT(self._tensors, [self.input], self._operators[-1].outputs, self._operators)
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in self._codes]
        model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=self._buffers)
        builder = flatbuffers.Builder(4096)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return builder.Output()
