"""`tilegate deploy push`: a new model, or a whole recipe, for a running line."""

import argparse
import sys
from pathlib import Path

from deploy.hosts import Report, add_host_arguments, on_each
from edge.config import Config
from edge.model.bundle import MAX_BYTES
from edge.model.recipe import RecipeFile, read_recipe, read_settings
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model, or a recipe that was exported")
    add_host_arguments(parser)
    parser.add_argument(
        "--shadow", action="store_true", help="let it judge beside the line's model, moving no gate"
    )
    parser.add_argument(
        "--recipe", metavar="NAME", help="for this product (default: the configuration's model)"
    )
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="the recipe's size, exposure, rules... (default: as they are)",
    )
    parser.add_argument(
        "--from-stdin", action="store_true", help=argparse.SUPPRESS
    )  # MODEL is only its name.


def run(args: argparse.Namespace) -> int:
    if args.settings and args.shadow:
        raise TilegateError("A shadow judges by its recipe's own settings. Leave out --settings.")
    if args.from_stdin:
        return send(args, sys.stdin.buffer.read(MAX_BYTES + 1), args.model.name, args.shadow)
    bundle = read_recipe(args.model).bundle
    content = (
        RecipeFile(bundle, read_settings(args.settings)).pack() if args.settings else args.model.read_bytes()
    )
    return send(args, content, args.model.name, args.shadow)


def send(args: argparse.Namespace, content: bytes, name: str, shadow: bool = False) -> int:
    def here(config: Config) -> Report:
        from deploy.models.change import push, push_shadow

        return {"message": (push_shadow if shadow else push)(config, content, name, args.recipe)}

    words = ["push", f"./{name}", "--from-stdin"] + ["--shadow"] * shadow
    return on_each(args, here, words + [f"--recipe={args.recipe}"] * (args.recipe is not None), content)
