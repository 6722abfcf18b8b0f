"""`tilegate deploy push`: a new model for a running line."""

import argparse
import sys
from pathlib import Path

from deploy.hosts import Report, add_host_arguments, on_each
from edge.config import Config
from edge.model.bundle import MAX_BYTES, read_bundle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    add_host_arguments(parser)
    parser.add_argument(
        "--shadow", action="store_true", help="let it judge beside the line's model, moving no gate"
    )
    parser.add_argument(
        "--recipe", metavar="NAME", help="for this product (default: the configuration's model)"
    )
    parser.add_argument(
        "--from-stdin", action="store_true", help=argparse.SUPPRESS
    )  # MODEL is only its name.


def run(args: argparse.Namespace) -> int:
    if args.from_stdin:
        content = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        read_bundle(args.model)
        content = args.model.read_bytes()

    def here(config: Config) -> Report:
        from deploy.models.change import push, push_shadow

        return {
            "message": (push_shadow if args.shadow else push)(config, content, args.model.name, args.recipe)
        }

    words = ["push", f"./{args.model.name}", "--from-stdin"] + ["--shadow"] * args.shadow
    return on_each(args, here, words + [f"--recipe={args.recipe}"] * (args.recipe is not None), content)
