"""`tilegate password`: gives an operator a password for the console, or takes it away."""

import argparse
import getpass
import os
import sys
from pathlib import Path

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

NO_LOGINS = "There is no operator. Add one with `tilegate password NAME`."
LOCKED = (
    "No operator is left, so nobody can make a change at the console. Add one with `tilegate password NAME`, "
    "or do without logins on loopback: `tilegate password --no-logins`."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the operator; without one, list them all")
    parser.add_argument("--remove", action="store_true", help="take this operator's login away")
    parser.add_argument(
        "--no-logins",
        action="store_true",
        help="remove every operator, and let anyone on loopback make changes",
    )
    add_config_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.no_logins and (args.name is not None or args.remove):
        raise TilegateError(
            "--no-logins is for all operators. Give it alone, or remove one with NAME --remove."
        )
    if args.remove and args.name is None:
        raise TilegateError("Name the operator to remove. `tilegate password` lists them.")
    path = load_config(args.config).console.operators
    try:
        if args.no_logins:
            path.unlink(missing_ok=True)
            print(
                "There is no operator. On loopback anyone can make changes; on a network the console is locked."
            )
        elif args.name is None:
            operators = read_operators(path)
            print(NO_LOGINS if operators is None else "\n".join(operators) or LOCKED)
        else:
            _change(path, args.name, args.remove)
    except PermissionError:
        raise TilegateError(f"This user may not write {path}. Use sudo.") from None
    return 0


def _change(path: Path, typed_name: str, remove: bool) -> None:
    operators = read_operators(path) or {}
    name = spelt_as(typed_name, operators)
    if remove:
        if not operators.pop(name, None):
            raise TilegateError(f"There is no operator {name}. `tilegate password` lists them.")
    elif name.isprintable() and 0 < len(name) <= LONGEST_NAME:
        operators[name] = Secret.of(_ask(name))
    else:
        raise TilegateError(f"Give a name of 1 to {LONGEST_NAME} printable characters.")
    umask = os.umask(0o027)
    try:
        write_atomically(path, encode_operators(operators))
    finally:
        os.umask(umask)
    print(f"{name} can {'no longer' if remove else 'now'} log in to the console.")
    if not operators:
        print(LOCKED)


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
