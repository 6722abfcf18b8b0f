"""`tilegate deploy rollback`: back to the model before, one push at a time."""

import argparse

from deploy.hosts import Report, add_host_arguments, on_each
from edge.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_host_arguments(parser)
    parser.add_argument(
        "--shadow", action="store_true", help="stop the shadow, and leave the line's model alone"
    )
    parser.add_argument(
        "--recipe", metavar="NAME", help="for this product (default: the configuration's model)"
    )


def run(args: argparse.Namespace) -> int:
    def here(config: Config) -> Report:
        from deploy.models.change import end_shadow, roll_back

        return {"message": (end_shadow if args.shadow else roll_back)(config, args.recipe)}

    words = (
        ["rollback"] + ["--shadow"] * args.shadow + [f"--recipe={args.recipe}"] * (args.recipe is not None)
    )
    return on_each(args, here, words)
