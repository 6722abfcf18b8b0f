"""Times the console's pages on a large journal, and the gate while the console is used and abused.

python -m benchmarks.console [pages] [timing] [--model FILE] [--tiles N] [--rate R] [--folder DIR]
It runs the real daemon on mock pins. Tiles are synthetic, and the large journal's records are made up.
"""

import argparse
import contextlib
import os
import random
import socket
import sqlite3
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from benchmarks.journal import RUN, seconds
from benchmarks.line import TILE, frames, line, measure, spread, trained_model
from edge import Inspector
from edge.config.journal import DATABASE, PICTURES, JournalSettings
from edge.journal.rows import RecordedTile
from edge.journal.store import Store
from edge.sim.tiles import DEFECTS, draw_tile
from edge.terms.records import EventRecord, ModelRecord, TileRecord
from edge.terms.units import S
from tests.edge.console.lines import chromium, console_of, fetch, free_port, wait_for_console
from tests.edge.daemon.running import EYE

BLOCK = 20_000
REPEATS = 5
PHASE_S = 15
TILES_PER_S = 20


def fill(folder: Path, model: Path, tiles: int, rate: float) -> None:
    """One block, copied until it ends about now: 5% rejects of six classes, and one tile of a rare class."""
    inspector, rng = Inspector(model), random.Random(0)
    (folder / PICTURES).mkdir(parents=True)
    verdicts = {}
    for kind in ("good", "crack", "stain"):
        pixels = draw_tile(kind, np.random.default_rng(0), TILE)
        cv2.imwrite(str(folder / PICTURES / f"{kind}-tile.png"), pixels)
        verdicts[kind] = inspector.model.judge(pixels)
    start_ms, block_ms = round((time.time() - tiles / rate) * 1000), round(BLOCK / rate * 1000)
    features = inspector.manifest.features
    entries = [(start_ms, ModelRecord(at_ns=0, model=inspector.model_id, path=str(model), features=features))]
    for number in range(BLOCK):
        kind = rng.choices(list(verdicts), [95, 3, 2])[0]
        label = "rare" if number == 9 else kind if kind == "good" else rng.choice([*DEFECTS, "blister"])
        bad, at_ms = kind != "good", start_ms + round(number / rate * 1000)
        score = rng.uniform(
            *((inspector.manifest.threshold, 1) if bad else (0, inspector.manifest.threshold))
        )
        tile = TileRecord(
            number=number,
            at_ns=0,
            verdict=replace(verdicts[kind], score=score, reject=bad, unknown=False, label=label),
            gate="reject" * bad,
            fate="diverted" if bad else "passed",
            cause="late" * (number % 300 == 7),
            model=inspector.model_id,
            recipe=model.stem,
            picture=f"{kind}-tile.png" * (bad or not number % 100),
        )
        entries.append((at_ms, tile))
        if not number % 200:
            entries.append((at_ms, EventRecord(at_ns=0, kind="alarm", name="vision", detail="Made up.")))
    with contextlib.closing(Store(JournalSettings(folder=folder), RUN)) as store:
        store.write(entries)
    shifted = {"id": "id + :ids", "at_ms": "at_ms + :ms"}
    columns = ", ".join(shifted.get(name, name) for name in RecordedTile._fields)
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for block in range(1, tiles // BLOCK):
            shift = {"ids": block * len(entries), "ms": block * block_ms, "last": len(entries)}
            with db:
                db.execute(f"INSERT INTO tiles SELECT {columns} FROM tiles WHERE id <= :last", shift)
                events = "id + :ids, run, at_ms + :ms, kind, name, detail, who"
                db.execute(f"INSERT INTO events SELECT {events} FROM events WHERE id <= :last", shift)


def pages(model: Path, folder: Path, args: argparse.Namespace) -> None:
    journal, port = args.folder or folder / "journal", free_port()
    if not (journal / DATABASE).exists():
        fill(journal, model, args.tiles, args.rate)
    with contextlib.closing(sqlite3.connect(journal / DATABASE)) as db:
        ((tiles,),) = db.execute("SELECT sum(tiles) FROM counts")
        ((reject,),) = db.execute(
            "SELECT id FROM tiles WHERE label = 'crack' AND id > ? LIMIT 1", [tiles // 2]
        )
        scan = "SELECT count(*) FROM tiles GROUP BY verdict, label"
        plain = seconds(lambda: db.execute(scan).fetchall())
    addresses = [
        *(
            "/",
            "/part/live",
            f"/tiles/{reject}",
            f"/tiles/{reject}/picture",
            f"/tiles/{reject}/picture?small=1",
        ),
        *("/review", "/history", "/history?span=month", "/history?span=month&label=rare"),
        *("/history?span=month&verdict=unknown", "/report", "/report?span=month", "/sensitivity"),
        *("/part/sensitivity?odds=5", "/recipes", "/setup", "/part/setup", "/log", "/metrics", "/healthz"),
    ]
    sections = f'{EYE}[console]\nport = {port}\n[journal]\nfolder = "{journal.absolute()}"\n'
    slowest = 0.0
    with line(model, frames(folder, ["good"] * 4 + ["crack"]), 2, sections) as daemon:
        wait_for_console(port)
        print(
            f"{tiles:,} tiles in the journal. Milliseconds for the first answer, and the slowest of {REPEATS} more:"
        )
        for address in addresses:
            times = []
            for _ in range(1 + REPEATS):
                began = time.perf_counter()
                assert fetch(port, address).status == 200, address
                times.append(time.perf_counter() - began)
                time.sleep(0.21)  # so that what is cached for a second is made again
            slowest = max(slowest, *times)
            print(f"  {address:<44} {times[0] * 1000:5.0f} {max(times[1:]) * 1000:5.0f}")
        print(
            f"The console's process: {console_of(daemon.process.pid).memory_full_info().pss / 1e6:.0f} MB (PSS)"
        )
    print(
        f"Slowest: {slowest * 1000:.0f} ms; one GROUP BY over the tiles: {plain * 1000:.0f} ms; {plain / slowest:.0f}x"
    )


def timing(model: Path, folder: Path, _: argparse.Namespace) -> None:
    port, gate_mm = free_port(), 2000
    pictures = frames(folder, ["good", "crack"])
    with (
        chromium() as browser,
        line(model, pictures, TILES_PER_S, f"{EYE}[console]\nport = {port}\n", gate_mm=gate_mm) as daemon,
    ):
        wait_for_console(port)
        policy = "real-time" if os.sched_getscheduler(daemon.process.pid) & os.SCHED_FIFO else "ordinary"
        print(f"1456x1088 colour, {TILES_PER_S} tiles a second, half of them rejects; {policy} priority")

        def phase(name: str) -> None:
            began_ns, console = time.monotonic_ns(), console_of(daemon.process.pid)
            used_s = sum(console.cpu_times()[:2])
            if name == "console killed":
                console.kill()
            load = measure(daemon, PHASE_S)
            due = np.array(daemon.rises("photo_eye")) + S // 2
            errors = [np.abs(due - at_ns).min() for at_ns in daemon.rises("gate:reject") if at_ns > began_ns]
            print(f"{name}: {spread(errors)}\n  {load}")
            if console.is_running():
                print(f"  console {(sum(console.cpu_times()[:2]) - used_s) / PHASE_S:.1%} of a core")

        phase("nobody looking")
        for address in ("/", "/", "/", "/", "/setup"):
            browser.new_page().goto(f"http://127.0.0.1:{port}{address}")
        phase("five browsers")
        with contextlib.ExitStack() as stack:
            for request in (b"GET / HTT", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000) * 5:
                stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)
            phase("and ten clients that stall")
            print(f"  the live page then answers in {seconds(lambda: fetch(port, '/')) * 1000:.0f} ms")
        phase("console killed")


def main() -> None:
    parts = {part.__name__: part for part in (pages, timing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    parser.add_argument("--model", type=Path, help="default: train one on synthetic tiles")
    parser.add_argument("--tiles", type=int, default=5_000_000, help="takes about 1 GB at the default")
    parser.add_argument("--rate", type=float, default=2, help="tiles a second in that journal")
    parser.add_argument("--folder", type=Path, help="keep that journal here, and use it again if it exists")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = args.model.absolute() if args.model else trained_model(Path(folder))
        for name in args.parts:
            parts[name](model, Path(folder), args)


if __name__ == "__main__":
    main()
