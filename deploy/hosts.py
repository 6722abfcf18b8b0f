"""Does one thing on this computer or on each of several devices, and reports each."""

import argparse
import json
import os
from collections.abc import Callable
from typing import Any

from deploy.remote import Host, add_ssh_arguments
from edge.config import DEFAULT_PATH, Config, add_config_argument, load_config
from edge.terms.errors import TilegateError

Report = dict[str, Any]
NICENESS = 10


def add_host_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hosts", nargs="*", metavar="HOST", help="as for ssh (default: this computer)")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each device")
    add_config_argument(parser)
    add_ssh_arguments(parser)


def on_each(
    args: argparse.Namespace, here: Callable[[Config], Report], words: list[str], stdin: bytes = b""
) -> int:
    """`words` make a device's own tilegate do `here`. One device's failure does not stop the rest."""
    if not args.hosts:
        _print(args, {"ok": True} | here(line_here(args)))
        return 0
    failed = []
    # One after another, since ssh may ask for a password.
    for name in dict.fromkeys(args.hosts):
        try:
            report = _parse(device(name, args).tilegate("deploy", *words, "--json", stdin=stdin))
        except TilegateError as error:
            report = {"ok": False, "message": str(error)}
            failed.append(name)
        _print(args, {"host": name} | report)
    if failed:
        raise TilegateError(f"{len(failed)} of {len(set(args.hosts))} devices failed: {', '.join(failed)}.")
    return 0


def line_here(args: argparse.Namespace) -> Config:
    if not args.config.exists():
        raise TilegateError(f"There is no {args.config}. Name a device, such as pi@line1, or give --config.")
    os.nice(NICENESS)  # Checking a model must not take the processor from the line.
    return load_config(args.config)


def device(name: str, args: argparse.Namespace) -> Host:
    if args.config != DEFAULT_PATH:
        args.device_config = args.device_config or str(args.config)
    return Host.of(name, args)


def fetch_zip(host: Host, *words: str) -> bytes:
    """A shell's start-up files may have printed something before it."""
    output = host.tilegate(*words)
    return output[max(0, output.find(b"PK\3\4")) :]


def _parse(output: bytes) -> Report:
    try:
        # The last line, since a shell's start-up files may print too.
        report = json.loads(output.splitlines()[-1])
        return {**report, "message": str(report["message"])}
    except (IndexError, KeyError, TypeError, ValueError):
        raise TilegateError("Its answer is not tilegate's. Run `tilegate deploy install` for it.") from None


def _print(args: argparse.Namespace, report: Report) -> None:
    host = f"{report['host']}: " if "host" in report else ""
    text = f"{host}{'' if report.get('ok') else 'FAILED. '}{report['message']}".replace("\n", "\n  ")
    print(json.dumps(report) if args.json else text, flush=True)
