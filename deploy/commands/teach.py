"""`tilegate deploy teach`: from the tiles that the console collected to a recipe that sorts."""

import argparse
from pathlib import Path

from deploy.collected import pack_collected, unpack_collected
from deploy.commands.push import send
from deploy.hosts import add_host_arguments, device, fetch_zip
from edge.cli import main
from edge.config import load_config
from edge.daemon.recipes import SUFFIX, Recipes
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="NAME", help="the recipe that was set up in the console")
    add_host_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FOLDER",
        help="for the tiles; all that it holds is trained on. The model and its report go beside it (default: NAME)",
    )
    parser.add_argument("--max-false-rejects", metavar="SHARE", help="as for `train`")
    parser.add_argument("--no-maps", action="store_true", help="as for `train`")


def run(args: argparse.Namespace) -> int:
    if len(args.hosts) > 1:
        raise TilegateError(
            "Name the one device that collected the tiles. `recipe export` takes it to others."
        )
    if args.hosts:
        content = fetch_zip(device(args.hosts[0], args), "recipe", "pictures", "--", args.recipe, "-")
    else:
        content = pack_collected(Recipes(load_config(args.config).model), args.recipe)
    folder = (args.output or Path(args.recipe)).absolute()
    print(f"Fetched {unpack_collected(content, folder)} good tiles into {folder}.", flush=True)
    model = folder.with_name(folder.name + SUFFIX)
    options = ["--no-maps"] * args.no_maps
    options += [f"--max-false-rejects={args.max_false_rejects}"] * bool(args.max_false_rejects)
    return main(["train", *options, "-o", str(model), str(folder)]) or send(
        args, model.read_bytes(), model.name
    )
