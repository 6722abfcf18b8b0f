"""The options by which `classify` and `simulate` are given a scale and rules."""

import argparse
from pathlib import Path


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mm-per-px",
        type=float,
        metavar="MM",
        help="the pictures' scale (default: that of the model's camera)",
    )
    parser.add_argument(
        "--rules",
        type=Path,
        metavar="FILE",
        help="grade by these (default: a recipe's own)",
    )
