"""Times the journal beside the plain way to do each job, on made-up records with 30 features."""

import argparse
import io
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import psutil

from edge.config.journal import DATABASE, MB, JournalSettings
from edge.daemon.recorder import Recorder
from edge.journal.export import export_tiles
from edge.journal.keeper import PictureKeeper
from edge.journal.reader import Stretch, read_journal
from edge.journal.rows import OUTCOME
from edge.journal.store import Store
from edge.journal.summary import summarise
from edge.sim.tiles import DEFECTS, draw_tile
from edge.terms.records import Entry, ModelRecord, Run, TileRecord
from edge.terms.verdict import Verdict

START_MS = 1_800_000_000_000
SHIFT_MS = 8 * 3_600_000
RUN = Run("benchmark", START_MS, "null")
FEATURES = tuple(f"feature {number}" for number in range(30))


def made_up_tiles() -> Iterator[TileRecord]:
    """One in twenty is a reject."""
    rng = random.Random(0)
    values = [tuple(rng.gauss(0, 10) for _ in FEATURES) for _ in range(101)]
    for number in count():
        bad = rng.random() < 0.05
        label = rng.choice(list(DEFECTS)) if bad else "good"
        yield TileRecord(
            number=number,
            at_ns=time.monotonic_ns(),
            verdict=Verdict(label, (bad + rng.random()) / 2, bad, ms=3.1, features=values[number % 101]),
            gate="reject" if bad else "",
            fate="diverted" if bad else "passed",
            model="0123456789ab",
            picture="000001/000-0123abcd-tile.png" if bad else "",
            spare_ms=412.5,
        )


def seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def paced_p99(jobs: list[Callable[[], object]]) -> float:
    """At about 60 a second, so that each call finds the caches as cold as on a line."""
    return float(np.percentile([time.sleep(1 / 60) or seconds(job) for job in jobs], 99))


def compare(
    job: str, ours: float, plain_way: str, plain: float, unit: str = "ms", scale: float = 1e3
) -> None:
    print(f"{job}: {ours * scale:.3g} {unit}; {plain_way}: {plain * scale:.3g} {unit}; {plain / ours:.1f}x")


def delays(folder: Path) -> None:
    settings = JournalSettings(folder=folder)
    tiles = list(islice(made_up_tiles(), 600))
    with Recorder(settings) as recorder:
        ours = paced_p99([lambda tile=tile: (recorder.record(tile), recorder.poll()) for tile in tiles])
        writer_mb = psutil.Process(recorder.writer_pid).memory_full_info().pss / MB
    with closing(Store(settings, RUN)) as store:
        plain = paced_p99([partial(store.write, [(START_MS, tile)]) for tile in tiles])
    compare("Recording a tile, p99", ours, "committing it there and then", plain)
    print(f"The writer process: {writer_mb:.0f} MB (PSS)")

    pixels = cv2.cvtColor(draw_tile("crack", np.random.default_rng(0), (1456, 1088)), cv2.COLOR_BGR2GRAY)
    with PictureKeeper(settings) as keeper:
        ours = paced_p99([partial(keeper.keep, pixels, Verdict("crack", 1.0, True))] * 300)
    plain = paced_p99([partial(cv2.imwrite, str(folder / "plain.png"), pixels)] * 100)
    compare("Keeping a grey 1456x1088 picture, p99", ours, "cv2.imwrite", plain)


def wear(folder: Path) -> None:
    def bytes_a_tile(per_commit: int) -> float:
        tiles = enumerate(made_up_tiles())
        with closing(Store(JournalSettings(folder=folder / str(per_commit)), RUN)) as store:
            before = psutil.Process().io_counters().write_chars
            for first in range(0, 2400, per_commit):
                store.write([(START_MS + n * 500, tile) for n, tile in islice(tiles, per_commit)], first)
            return (psutil.Process().io_counters().write_chars - before) / 2400

    plain = bytes_a_tile(1)
    for rate in (2, 60):
        ours = bytes_a_tile(round(rate * JournalSettings().commit_s))
        compare(f"Written for each tile at {rate} a second", ours, "a commit each", plain, "kB", 1e-3)


def fill(folder: Path, tiles: int, rate: float) -> None:
    entries: Iterator[Entry] = (
        (START_MS + round(tile.number * 1000 / rate), tile) for tile in islice(made_up_tiles(), tiles)
    )
    with closing(Store(JournalSettings(folder=folder), RUN)) as store:
        store.write([(START_MS, ModelRecord(at_ns=0, model="0123456789ab", path="", features=FEATURES))])
        while batch := list(islice(entries, 20_000)):
            store.write(batch)


def questions(folder: Path) -> None:
    with read_journal(folder) as reader, closing(sqlite3.connect(folder / DATABASE)) as db:
        tiles = reader.counts(Stretch()).total()
        print(f"{tiles:,} tiles, {(folder / DATABASE).stat().st_size / tiles:.0f} bytes each")
        last_ms = reader.span_ms(Stretch())[1]
        scan = f"SELECT count(*) FROM tiles WHERE at_ms >= ? AND at_ms < ? GROUP BY {OUTCOME}"
        for name, stretch in {
            "everything": Stretch(),
            "a shift": Stretch(last_ms - SHIFT_MS, last_ms),
        }.items():
            ours = min(seconds(partial(summarise, reader, stretch)) for _ in range(3))
            compare(f"Summary of {name}", ours, "GROUP BY", seconds(partial(db.execute, scan, stretch)))
        stretch = Stretch(last_ms - SHIFT_MS // 8, last_ms)
        took = seconds(partial(export_tiles, reader, stretch, io.StringIO()))
        print(f"Export: {reader.counts(stretch).total() / took:,.0f} tiles a second")
    command = partial(
        subprocess.run, [sys.executable, "-m", "edge", "journal", folder], stdout=subprocess.PIPE
    )
    print(f"`tilegate journal`: {min(seconds(partial(command, check=True)) for _ in range(3)):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=5_000_000, help="takes 1.3 GB at the default")
    parser.add_argument("--rate", type=float, default=2, help="tiles a second in that journal")
    parser.add_argument("--folder", type=Path, help="keep that journal here, and use it again if it exists")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        delays(Path(scratch, "delays"))
        wear(Path(scratch, "wear"))
        folder = args.folder or Path(scratch, "large")
        if not (folder / DATABASE).exists():
            fill(folder, args.tiles, args.rate)
        questions(folder)


if __name__ == "__main__":
    main()
