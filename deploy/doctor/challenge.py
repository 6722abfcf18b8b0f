"""The challenge test: known tiles go past several times, and each should get its verdict every time."""

import statistics
import sys
import time
from collections.abc import Iterator, Sequence

from deploy.doctor.findings import Finding, fail, ok, warn
from edge.commands.run import run_line
from edge.config import Config
from edge.daemon.control import GetStatus, NoDaemon, ask
from edge.journal.reader import Stretch, read_journal
from edge.journal.rows import RecordedTile
from edge.terms.errors import TilegateError

WIDE_SPREAD = 0.2
"""From a tile's lowest score to its highest."""
PATIENCE_S = 600
"""For the next tile."""


def collect_tiles(config: Config, known: int, rounds: int) -> list[RecordedTile]:
    """The next tiles that the line sorts, as its journal has them."""
    since, count = Stretch(since_ms=time.time_ns() // 1_000_000), known * rounds
    try:
        ask(config.runtime_folder, GetStatus())
    except NoDaemon:
        if not config.mock:
            raise
        run_line(config, tiles=count)
    else:
        print(f"Send the {known} tiles and no others, in the same order, {rounds} times.", file=sys.stderr)
    tiles: list[RecordedTile] = []
    last_s = time.monotonic()
    while True:
        with read_journal(config.journal.folder) as journal:
            found = list(journal.tiles(since))[:count]
        for place, tile in enumerate(found[len(tiles) :], len(tiles)):
            print(f"  round {place // known + 1}, tile {place % known + 1}: {tile.verdict}", file=sys.stderr)
            last_s = time.monotonic()
        if len(tiles := found) == count:
            return tiles
        if time.monotonic() - last_s > PATIENCE_S:
            raise TilegateError(
                f"Only {len(tiles)} of {count} tiles came. Check `tilegate status`, and begin again."
            )
        time.sleep(0.2)


def judge_challenge(tiles: Sequence[RecordedTile], expected: Sequence[str]) -> Iterator[Finding]:
    """`expected` has `pass` or `reject` for each known tile, in the order in which they were sent."""
    for place, wanted in enumerate(expected):
        name, passes = f"tile {place + 1}", tiles[place :: len(expected)]
        scores = [tile.score for tile in passes if tile.score is not None]
        if len(scores) < len(passes):
            cause = next(tile.cause for tile in passes if tile.score is None)
            found = f"Uninspected {len(passes) - len(scores)} of {len(passes)} times ({cause})."
            yield fail(name, found, "Run `tilegate doctor`, and keep the tiles apart.")
            continue
        right = sum((tile.verdict == "good") == (wanted == "pass") for tile in passes)
        mean, spread = statistics.fmean(scores), max(scores) - min(scores)
        figures = {"right": right, "mean": mean, "deviation": statistics.stdev(scores), "spread": spread}
        found = (
            f"{wanted.title()} as expected {right} of {len(passes)} times. Score {mean:.3f} ± "
            f"{figures['deviation']:.3f}, from {min(scores):.3f} to {max(scores):.3f}."
        )
        steady = "Shut out daylight, check the focus and the mounts, and shorten the exposure."
        astray = [tile.fate for tile in passes if tile.fate not in ("passed", "diverted")]
        if right < len(passes):
            wrong = "Check the order of the tiles; then train with this one, or move the threshold."
            yield fail(name, found, steady if right else wrong, **figures)
        elif astray:
            yield fail(name, f"{found} Its fate was `{astray[0]}`.", "See `tilegate status`.", **figures)
        elif spread > WIDE_SPREAD:
            yield warn(name, found, steady, **figures)
        else:
            yield ok(name, found, **figures)
