"""`tilegate password`: gives an operator a password for the console, or takes it away."""

import argparse
import getpass
import os
import sys

from edge.config import add_config_argument, load_config
from edge.console.operators import (
    LONGEST_NAME,
    SHORTEST_PASSWORD,
    Secret,
    encode_operators,
    read_operators,
    spelt_as,
)
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the operator; without one, list them all")
    parser.add_argument("--remove", action="store_true", help="take this operator's login away")
    add_config_argument(parser)


def run(args: argparse.Namespace) -> int:
    path = load_config(args.config).console.operators
    operators = read_operators(path)
    if args.name is None:
        print("\n".join(operators) or "There is no operator. Add one with `tilegate password NAME`.")
        return 0
    name = spelt_as(args.name, operators)
    if args.remove:
        if not operators.pop(name, None):
            raise TilegateError(f"There is no operator {name}. `tilegate password` lists them.")
    elif name.isprintable() and 0 < len(name) <= LONGEST_NAME:
        operators[name] = Secret.of(_ask(name))
    else:
        raise TilegateError(f"Give a name of 1 to {LONGEST_NAME} printable characters.")
    umask = os.umask(0o027)
    try:
        write_atomically(path, encode_operators(operators))
    except PermissionError:
        raise TilegateError(f"This user may not write {path}. Use sudo.") from None
    finally:
        os.umask(umask)
    print(f"{name} can {'no longer' if args.remove else 'now'} log in to the console.")
    return 0


def _ask(name: str) -> str:
    at_terminal = sys.stdin.isatty()
    password = (
        getpass.getpass(f"Password for {name}: ") if at_terminal else sys.stdin.readline().rstrip("\r\n")
    )
    if len(password) < SHORTEST_PASSWORD:
        raise TilegateError(f"The password is too short. Give {SHORTEST_PASSWORD} characters or more.")
    if at_terminal and getpass.getpass("Once more: ") != password:
        raise TilegateError("The two passwords differ. Try again.")
    return password
