"""`tilegate recipe`: a line's products, on this computer or on a device."""

import argparse
import sys
from pathlib import Path

from deploy.hosts import device, fetch_zip, line_here
from deploy.remote import add_ssh_arguments
from edge.config import Config, add_config_argument
from edge.config.recipe import RecipeSettings, first_settings
from edge.daemon.cards import cards
from edge.daemon.recipes import Recipes
from edge.files.strict_toml import MAX_BYTES, parse_toml
from edge.files.writing import check_destination, write_atomically
from edge.model.recipe import RecipeFile, as_toml, is_recipe, read_settings
from edge.terms.errors import TilegateError

PIPE = Path("-")
HEADING = "# What is left out is as the line's configuration has it.\n"
ACTIONS = {
    "list": ("", "name each recipe, with its model and tile"),
    "use": ("NAME", "switch to it, between two tiles"),
    "show": ("NAME", "print its settings, as `set` reads them"),
    "set": ("NAME FILE", "replace its settings; `deploy rollback` undoes that"),
    "new": ("NAME", "begin one that has no model yet, to be set up in the console"),
    "copy": ("NAME NEW", "make another with the same model and settings"),
    "export": ("NAME FILE", "write it whole, for `deploy push`"),
    "remove": ("NAME", "take it off the line"),
    "pictures": ("NAME FILE", "write the tiles that the console collected for it, as a zip"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (words, summary) in ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        for word in words.split():
            action.add_argument(word.lower(), type=Path if word == "FILE" else str, metavar=word)
        action.add_argument("--host", help="the device, as for ssh (default: this computer)")
        add_config_argument(action)
        add_ssh_arguments(action)


def run(args: argparse.Namespace) -> int:
    writes = args.action in ("export", "pictures")
    if writes and args.file != PIPE:
        check_destination(args.file, "a recipe", is_recipe if args.action == "export" else lambda _: False)
    output = _there(args, writes) if args.host else _here(line_here(args), args)
    if isinstance(output, str):
        print(output)
    elif args.file == PIPE:
        sys.stdout.buffer.write(output)
    else:
        write_atomically(args.file, output)
        print(f"Wrote {args.file}")
    return 0


def _there(args: argparse.Namespace, writes: bool) -> str | bytes:
    host = device(args.host, args)
    given = [
        str(PIPE) if word == "FILE" else getattr(args, word.lower())
        for word in ACTIONS[args.action][0].split()
    ]
    words = ["recipe", args.action, *(["--", *given] if given else [])]
    if writes:
        return fetch_zip(host, *words)
    settings = (HEADING + as_toml(_settings(args.file))).encode() if args.action == "set" else b""
    return host.tilegate(*words, stdin=settings).decode(errors="replace").rstrip()


def _here(line: Config, args: argparse.Namespace) -> str | bytes:
    recipes = Recipes(line.model)
    match args.action:
        case "list":
            return _listed(line, recipes)
        case "show":
            return (HEADING + as_toml(recipes.read(args.name).settings)).rstrip()
        case "export":
            return RecipeFile(*recipes.read(args.name)[:2]).pack()
        case "pictures":
            from deploy.collected import pack_collected

            return pack_collected(recipes, args.name)
    return _change(line, recipes, args)


def _change(line: Config, recipes: Recipes, args: argparse.Namespace) -> str:
    from deploy.models import change  # It loads OpenCV and the runtime.

    match args.action:
        case "use":
            return change.switch(line, args.name)
        case "set":
            return change.set_settings(line, args.name, _settings(args.file), "the settings")
        case "copy":
            return change.add(line, args.new, recipes.read(args.name), f"a copy of {args.name}")
        case "remove":
            return change.remove(line, args.name)
    first = not any(path.exists() for path in recipes.files().values())
    change.add(line, args.name, RecipeFile(None, first_settings(line)), "a new recipe")
    chosen = change.switch(line, args.name) if first else f"Switch to `{args.name}`."
    return f"{chosen} Then follow the console's Recipes page, or push a model for it."


def _settings(path: Path) -> RecipeSettings:
    if path != PIPE:
        return read_settings(path)
    if not (content := sys.stdin.buffer.read(MAX_BYTES + 1)):
        raise TilegateError("No settings came. `tilegate recipe show NAME` prints some to start from.")
    return parse_toml(content, Path("The input"), RecipeSettings)


def _listed(line: Config, recipes: Recipes) -> str:
    if not (found := cards(line)):
        raise TilegateError(
            "This line has no recipe. Push a model, or begin with `tilegate recipe new NAME`."
        )
    width, chosen = max(len(card.name) for card in found), recipes.chosen
    return "\n".join(
        f"{'*' if card.name == chosen else ' '} {card.name:{width}}  "
        + (card.problem or f"{card.model or 'no model yet'}  {card.tile}, {card.camera}, {card.belt}")
        for card in found
    )
