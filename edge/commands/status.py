"""`tilegate status`: what the running daemon is doing."""

import argparse

import msgspec

from edge.config import add_config_argument, load_config
from edge.daemon.control import GetStatus, Request, ask
from edge.terms.status import Status

MEANINGS = {
    "starting": "the camera and the model are not proven yet; tiles are rejected",
    "running": "tiles are sorted by their verdicts",
    "degraded": "the camera or the inspector is being restarted; tiles are rejected",
    "fault": "line-OK is off until the fault is acknowledged",
    "trial": "tiles are judged and recorded, and NO GATE MOVES",
}
SETTING_UP = "none: the recipe is being set up, and no tile passes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the status as JSON")


def run(args: argparse.Namespace) -> int:
    return carry_out(args, GetStatus())


def carry_out(args: argparse.Namespace, request: Request) -> int:
    """Sends a request to the daemon, and prints the status that follows it."""
    status = ask(load_config(args.config).runtime_folder, request)
    print(msgspec.json.encode(status).decode() if args.json else _as_text(status))
    return 0


def _as_text(status: Status) -> str:
    counts = status.counts
    spare = "" if status.spare_ms is None else f"; the last verdict had {status.spare_ms:.0f} ms to spare"
    lines = [f"state   {status.state}: {MEANINGS[status.state]}"]
    if status.trial and status.state != "trial":
        lines.append(f"trial   on: {MEANINGS['trial']}")
    lines += [
        f"recipe  {status.recipe or 'not loaded yet'}{f', changing to {status.next_recipe}' * bool(status.next_recipe)}",
        f"model   {status.model or (SETTING_UP if status.inspecting else 'not loaded yet')}",
        f"tiles   {counts.tiles}: {counts.passed} passed, {counts.diverted} did not; "
        f"{counts.uninspected} uninspected",
        f"belt    {status.speed_mm_s:.0f} mm/s, {len(status.in_flight)} in flight{spare}",
    ]
    if counts.rejected_for:
        lines.append(f"rejects {', '.join(f'{kind} {count}' for kind, count in counts.rejected_for.items())}")
    for alarm in status.alarms:
        lines += [f"{'FAULT' if alarm.fault else 'alarm'}   {alarm.cause}", f"        {alarm.remedy}"]
        if alarm.number:
            lines.append(f"        To acknowledge it: tilegate acknowledge {alarm.number}")
    return "\n".join(lines)
