"""Runs int8 networks, on LiteRT or on tflite-runtime."""

import numpy as np

from edge.files.silence import silenced
from edge.terms.errors import TilegateError

try:
    from ai_edge_litert import interpreter as tflite
except ImportError:
    from tflite_runtime import interpreter as tflite


SHAPES_KEPT = 6
"""A line's tiles come in a few sizes, and resizing an interpreter can take half as long as running it."""


def _load(content: bytes, resolver: tflite.OpResolverType) -> tflite.Interpreter:
    try:
        return tflite.Interpreter(
            model_content=content, num_threads=1, experimental_op_resolver_type=resolver
        )
    except SystemError as error:
        raise TilegateError(
            f"tflite-runtime does not work with numpy {np.__version__}. Install numpy<2, or ai-edge-litert."
        ) from error


class Int8Map:
    """A `learnt.MapNetwork`, for pictures of any size. Use one from one thread only."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._by_shape: dict[tuple[int, ...], tflite.Interpreter] = {}
        """The one that was used longest ago comes first."""
        # XNNPACK announces itself, once in a process.
        with silenced():
            interpreter = _load(content, tflite.OpResolverType.AUTO)
            interpreter.allocate_tensors()
        (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        if any(tensor["dtype"] != np.int8 or len(tensor["shape"]) != 4 for tensor in (source, result)):
            raise ValueError("a map's network does not take and give pictures of int8")
        self.inputs, self.outputs = int(source["shape"][3]), int(result["shape"][3])
        self._source, self._result = source["index"], result["index"]
        scale, zero = _quantization(result)
        self._logits = ((np.arange(256).astype(np.int8) - float(zero)) * scale).astype(np.float32)

    def __call__(self, blocks: np.ndarray) -> np.ndarray:
        interpreter = self._by_shape.pop(blocks.shape, None) or self._resized(blocks.shape)
        self._by_shape[blocks.shape] = interpreter
        # The input's 256 steps are the picture's own, less 128.
        np.bitwise_xor(blocks.view(np.int8), np.int8(-128), out=interpreter.tensor(self._source)())
        interpreter.invoke()
        return self._logits.take(interpreter.get_tensor(self._result).view(np.uint8))

    def _resized(self, shape: tuple[int, ...]) -> tflite.Interpreter:
        kept = self._by_shape
        interpreter = (
            kept.pop(next(iter(kept)))
            if len(kept) >= SHAPES_KEPT
            else _load(self._content, tflite.OpResolverType.AUTO)
        )
        interpreter.resize_tensor_input(self._source, shape)
        interpreter.allocate_tensors()
        return interpreter


class Int8Network:
    """Normalised features in, logits out. Use one from one thread only."""

    def __init__(self, content: bytes) -> None:
        # XNNPACK gains nothing on a few hundred weights.
        self._interpreter = _load(content, tflite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
        (source,), (result,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        for tensor in (source, result):
            if tensor["dtype"] != np.int8 or len(tensor["shape"]) != 2 or tensor["shape"][0] != 1:
                raise ValueError("the network does not take and give one row of int8")
        self._interpreter.allocate_tensors()
        self.inputs, self.outputs = int(source["shape"][1]), int(result["shape"][1])
        self._source, self._result = source["index"], result["index"]
        self._source_scale, self._source_zero = _quantization(source)
        self._result_scale, self._result_zero = _quantization(result)

    def logits(self, normalised: np.ndarray) -> list[float]:
        steps = np.rint(normalised / self._source_scale) + self._source_zero
        # Held in range before the cast, which would wrap an extreme tile round to the other end.
        steps = np.minimum(np.maximum(steps, -128), 127)
        self._interpreter.set_tensor(self._source, steps.astype(np.int8)[None])
        self._interpreter.invoke()
        (row,) = self._interpreter.get_tensor(self._result).tolist()
        return [(step - self._result_zero) * self._result_scale for step in row]


def _quantization(tensor: dict) -> tuple[float, int]:
    parameters = tensor["quantization_parameters"]
    (scale,), (zero,) = parameters["scales"], parameters["zero_points"]
    if not 0 < scale < 1e6:
        raise ValueError("the network is not quantized")
    return float(scale), int(zero)
