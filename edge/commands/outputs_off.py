"""`tilegate outputs-off`: drives every output to its idle level, however the daemon ended."""

import argparse
from contextlib import ExitStack, closing

from edge.config import add_config_argument, load_config
from edge.daemon.latch import Latch
from edge.line.pins import open_pins
from edge.sim.mock_line import MockLine

add_arguments = add_config_argument


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    with ExitStack() as stack:
        stack.enter_context(closing(Latch(config.runtime_folder)))
        mock = stack.enter_context(closing(MockLine(config, 0))) if config.mock else None
        stack.enter_context(open_pins(config, mock.pins if mock else None, inputs=False))
    return 0
