"""`tilegate deploy`: finds the action, and loads only that one. Installing needs nothing but Python."""

import argparse
from importlib import import_module
from typing import Any

# Each module has `add_arguments(parser)` and `run(args) -> int`.
ACTIONS = {
    "install": ("deploy.commands.install", "set up a Raspberry Pi, or upgrade it"),
    "uninstall": ("deploy.commands.uninstall", "remove tilegate from a Raspberry Pi"),
    "kit": ("deploy.commands.kit", "pack all that a Pi without internet needs into one file"),
    "push": (
        "deploy.commands.push",
        "check a model or a recipe on each device, and swap it in between two tiles",
    ),
    "rollback": ("deploy.commands.rollback", "go back to the model before the last push"),
    "status": ("deploy.commands.status", "show each device's state and models"),
    "teach": ("deploy.commands.teach", "fetch a new product's tiles, train on them, and push its recipe"),
    "backup": ("deploy.commands.backup", "save a line's configuration, calibration, recipes and operators"),
    "restore": ("deploy.commands.restore", "put a backup on a new card"),
    "pull": ("deploy.pull", "fetch the tiles that operators reviewed, as a training folder"),
}


class _ActionParser(argparse.ArgumentParser):
    """Gets its arguments only once it has been chosen, and takes hosts on either side of an option."""

    _chosen = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._chosen:  # The intermixed parser calls this method in turn.
            return super().parse_known_args(args, namespace)
        self._chosen = True
        import_module(self.get_default("module")).add_arguments(self)
        return self.parse_known_intermixed_args(args, namespace)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", parser_class=_ActionParser)
    for name, (module, summary) in ACTIONS.items():
        actions.add_parser(name, help=summary, description=summary).set_defaults(module=module)


def run(args: argparse.Namespace) -> int:
    status: int = import_module(args.module).run(args)
    return status
