"""What `deploy status` says of one device."""

import time
from importlib.metadata import version

import msgspec

from deploy.models.versions import Version, Versions
from edge.config import Config
from edge.daemon.control import GetStatus, NoDaemon, ask
from edge.daemon.recipes import Recipes


def describe(config: Config) -> dict[str, object]:
    try:
        status = ask(config.runtime_folder, GetStatus())
    except NoDaemon:
        status = None
    recipes = Recipes(config.model)
    versions = Versions(recipes.path(status.recipe) if status and status.recipe else recipes.current())
    stored = versions.current
    lines = [f"{status.state if status else 'stopped'}, tilegate {version('tilegate')}"]
    lines.append(f"model     {_words(stored) if stored else 'none that loads: push one'}")
    if status and status.model and status.model != (stored and stored.model):
        lines.append(f"running   {status.model} until its next start, as a change was cut short: push again")
    if versions.earlier:
        lines.append(f"rollback  {_words(versions.earlier[-1])}")
    if status:
        counts = status.counts
        lines += [f"recipe    {status.recipe}"] * (versions.target != config.model)
        lines += [f"shadow    {status.shadow}"] * bool(status.shadow)
        lines += [f"problem   {status.switch_problem}"] * bool(status.switch_problem)
        lines.append(f"tiles     {counts.tiles}: {counts.passed} passed, {counts.uninspected} uninspected")
        lines += [f"{'FAULT' if alarm.fault else 'alarm'}     {alarm.cause}" for alarm in status.alarms]
    return {
        "message": "\n".join(lines),
        "state": status.state if status else "stopped",
        "model": status.model if status else None,
        "stored": stored and stored.model,
        "earlier": [earlier.model for earlier in reversed(versions.earlier)],
        "shadow": (status and status.shadow) or None,
        "counts": status and msgspec.to_builtins(status.counts),
    }


def _words(entry: Version) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.at_s))
    return f"{entry.model or 'none yet'} ({f'{entry.name}, pushed by {entry.who}' if entry.name else 'put there'} on {when})"
