"""Times the console's pages on a large journal, and the gate while the console is used and abused.

python -m benchmarks.console [pages] [timing] [--model FILE] [--tiles N] [--rate R] [--folder DIR]
It runs the real daemon on mock pins. Tiles are synthetic, and the large journal's records are made up.
"""

import argparse
import contextlib
import os
import re
import shutil
import socket
import sqlite3
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.journal import seconds
from benchmarks.large_journal import MM_PER_PX, QUOTA_MB, fill
from benchmarks.line import cpu_s, frames, line, measure, spread, trained_model
from edge.config.journal import DATABASE
from edge.terms.status import Status
from edge.terms.units import S
from tests.edge.console.lines import chromium, console_of, fetch, free_port, wait_for_console
from tests.edge.daemon.running import EYE

DAY_MS = 86_400_000
RECIPES = 20
REPEATS = 5
PHASE_S = 15
TILES_PER_S = 20


def pages(model: Path, folder: Path, args: argparse.Namespace) -> None:
    journal, port = (args.folder or folder) / "journal", free_port()
    if not (journal / DATABASE).exists():
        fill(journal, model, args.tiles, args.rate)
    with contextlib.closing(sqlite3.connect(journal / DATABASE)) as db:
        ((tiles,),) = db.execute("SELECT sum(tiles) FROM counts")
        marked = (
            "SELECT id, at_ms, number FROM tiles WHERE length(defects) > 3000 AND run = 1 ORDER BY id DESC"
        )
        reject = db.execute(marked).fetchone()
    with (journal / DATABASE).open("rb") as file:  # Into the system's cache, so that the disk is not timed.
        while file.read(2**24):
            pass
    sections = f"""{EYE}[console]\nport = {port}\n[journal]\nfolder = "{journal.absolute()}"\nquota_mb = {QUOTA_MB}\n"""
    scale = [("[camera]", f"[camera]\nmm_per_px = {MM_PER_PX}")]
    (folder / "recipes").mkdir()
    for name in (model.stem, *(f"product {number}" for number in range(RECIPES - 1))):
        shutil.copy(model, folder / "recipes" / f"{name}.tilegate")
    running, slowest = folder / "recipes" / f"{model.stem}.tilegate", 0.0
    with line(running, frames(folder, ["good"] * 4 + ["crack"]), 2, sections, changes=scale) as daemon:
        wait_for_console(port)
        console = console_of(daemon.process.pid)
        print(f"{tiles:,} tiles; {1 + REPEATS} answers each, in milliseconds")
        print(f"  {'':<44} first median worst   CPU")
        for address, body in requests(daemon.status(), *reject):
            times, used_s = [], cpu_s(console)
            for _ in range(1 + REPEATS):
                began = time.perf_counter()
                answer = fetch(port, address, body)
                times.append((time.perf_counter() - began) * 1000)
                assert answer.status < 400 and (not body or "Forecast" in answer.text), (address, answer.text)
                time.sleep(0.21)  # so that what is cached for a second is made again
            slowest = max(slowest, *times)
            name = re.sub(r"[?&]at=\d+", "", address)
            figures = times[0], np.median(times), max(times), (cpu_s(console) - used_s) * 1000 / len(times)
            print(f"  {name:<43}", *(f"{figure:6.0f}" for figure in figures))
        print(f"The console's process: {console.memory_full_info().pss / 1e6:.0f} MB (PSS)")
    with contextlib.closing(sqlite3.connect(journal / DATABASE)) as db:
        plain = seconds(lambda: db.execute("SELECT count(*) FROM tiles GROUP BY verdict, label").fetchall())
    print(f"Slowest: {slowest:.0f} ms; one GROUP BY over the tiles: {plain * 1000:.0f} ms")


def requests(status: Status, reject: int, at_ms: int, number: int) -> list[tuple[str, dict | None]]:
    """Every page and part. History is asked for the journal's last whole days, however old that is by now."""
    stretches = [f"span={span}" for span in ("shift", "day", "week", "month")]
    stretches += [
        f"span=month&{only}" for only in ("label=rare", "verdict=unknown", f"recipe={status.recipe}")
    ]
    addresses = [
        *("/", "/part/live", "/part/banner", f"/recent?number={number}&at={at_ms}", f"/tiles/{reject}"),
        *(f"/tiles/{reject}/picture", f"/tiles/{reject}/picture?small=1", "/review"),
        *(f"{page}?{each}&at={at_ms - DAY_MS}" for page in ("/history", "/report") for each in stretches),
        *("/sensitivity", "/part/sensitivity?odds=5", "/part/sensitivity?odds=-5", "/rules", "/recipes"),
        *("/part/recipes", "/product", "/part/product", "/setup", "/part/setup", "/log", "/log?kind=alarm"),
        *("/log?kind=model", "/log?kind=all", "/login", "/metrics", "/healthz"),
    ]
    draft = {
        "recipe": status.recipe,
        "model": status.model,
        "grades": "first, second",
        "allow": [{"grade": "first", "max_length_mm": "2"}, {"grade": "second", "max_count": "4"}],
        "leave_out": [{"left": "40", "top": "40", "right": "60", "bottom": "60"}],
    }
    return [*((address, None) for address in addresses), ("/part/rules", draft)]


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
    parser.add_argument("--tiles", type=int, default=5_000_000, help="takes 2.3 GB at the default")
    parser.add_argument("--rate", type=float, default=2, help="tiles a second in that journal")
    parser.add_argument(
        "--folder", type=Path, help="keep that journal and its model here, and use them again"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = (args.folder or Path(folder)).absolute() / "model.tilegate"
        if not model.exists():
            model.parent.mkdir(parents=True, exist_ok=True)
            model.write_bytes((args.model or trained_model(Path(folder))).read_bytes())
        elif args.model and args.model.read_bytes() != model.read_bytes():
            parser.error(f"{args.folder} is another model's. Name a new --folder.")
        for name in args.parts:
            parts[name](model, Path(folder), args)


if __name__ == "__main__":
    main()
