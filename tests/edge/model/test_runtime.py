from pathlib import Path

import numpy as np
import pytest

from edge.model.bundle import read_bundle
from edge.model.runtime import Int8Network, tflite

NETWORK = read_bundle(Path(__file__).with_name("format-1.tilegate")).network


@pytest.mark.parametrize(("end", "beyond"), [(127, 1), (127, 100), (-128, -1), (-128, -100)])
def test_a_value_beyond_the_int8_range_counts_as_its_end_and_does_not_wrap_round(end, beyond):
    network = Int8Network(NETWORK)
    scale, zero = tflite.Interpreter(model_content=NETWORK).get_input_details()[0]["quantization"]

    def logits(step):
        return network.logits(np.full(network.inputs, (step - zero) * scale, np.float32))

    assert logits(end + beyond) == logits(end) != logits(-1 - end)
