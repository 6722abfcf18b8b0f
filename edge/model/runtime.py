"""Runs an int8 network, on LiteRT or on tflite-runtime."""

import numpy as np

from edge.terms.errors import TilegateError

try:
    from ai_edge_litert import interpreter as tflite
except ImportError:
    from tflite_runtime import interpreter as tflite


class Int8Network:
    """Normalised features in, logits out. Use one from one thread only."""

    def __init__(self, content: bytes) -> None:
        try:
            # XNNPACK gains nothing on a few hundred weights, and announces itself on stderr.
            self._interpreter = tflite.Interpreter(
                model_content=content,
                num_threads=1,
                experimental_op_resolver_type=tflite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
        except SystemError as error:
            raise TilegateError(
                f"tflite-runtime does not work with numpy {np.__version__}. Install numpy<2, or ai-edge-litert."
            ) from error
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
