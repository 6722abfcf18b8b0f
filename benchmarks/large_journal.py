"""A large journal of made-up records, with defects, rules, reviews and alarms, for timing the console."""

import contextlib
import os
import random
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from benchmarks.journal import RUN
from benchmarks.line import TILE
from edge import Inspector
from edge.config.journal import DATABASE, PICTURES, JournalSettings
from edge.journal.rows import RecordedTile
from edge.journal.schema import STORED_AS
from edge.journal.store import Store
from edge.sim.tiles import DEFECTS, draw_tile
from edge.terms.defects import MOST_DEFECTS, Defect, Marking, insets, zone_of
from edge.terms.records import Entry, EventRecord, ModelRecord, ReviewRecord, TileRecord
from edge.terms.verdict import Verdict

BLOCK = 20_000
REVIEWS = 500
QUOTA_MB = 100_000
MM_PER_PX = 0.2


def fill(folder: Path, model: Path, tiles: int, rate: float) -> None:
    """One block, copied until it ends about now. The latest pictures are reviewed."""
    settings = JournalSettings(folder=folder, quota_mb=QUOTA_MB)
    entries = list(_block(folder, model, round((time.time() - tiles / rate) * 1000), rate))
    with contextlib.closing(Store(settings, RUN)) as store:
        store.write(entries)
    shifted = {"id": "id + :ids", "at_ms": "at_ms + :ms"}
    targets, columns = (
        ", ".join(names.get(name, name) for name in RecordedTile._fields) for names in (STORED_AS, shifted)
    )
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for block in range(1, tiles // BLOCK):
            shift = {
                "ids": block * len(entries),
                "ms": round(block * BLOCK / rate * 1000),
                "last": len(entries),
            }
            with db:
                db.execute(
                    f"INSERT INTO tiles ({targets}) SELECT {columns} FROM tiles WHERE id <= :last", shift
                )
                events = "id + :ids, run, at_ms + :ms, kind, name, detail, who"
                db.execute(f"INSERT INTO events SELECT {events} FROM events WHERE id <= :last", shift)
        latest = "SELECT id, at_ms, label FROM tiles WHERE picture != '' ORDER BY id DESC LIMIT ?"
        pictured = db.execute(latest, [REVIEWS]).fetchall()
    marks = (Marking("crack", (0.1, 0.1, 0.3, 0.2)),)
    with contextlib.closing(Store(settings, RUN)) as store:
        store.write(
            [
                (at_ms, ReviewRecord(at_ns=0, tile=one, label=name, marks=marks))
                for one, at_ms, name in pictured
            ]
        )


def _block(folder: Path, model: Path, start_ms: int, rate: float) -> Iterator[Entry]:
    """A fifth are rejects, of six classes and a rare one. A tenth, early in the block, are of other recipes."""
    inspector, rng = Inspector(model), random.Random(0)
    threshold, features = inspector.manifest.threshold, inspector.manifest.features
    (folder / PICTURES).mkdir(parents=True)
    verdicts = {}
    for kind in ("good", "crack", "stain"):
        pixels = draw_tile(kind, np.random.default_rng(0), TILE)
        cv2.imwrite(str(folder / PICTURES / f"{kind}.png"), pixels)
        verdicts[kind] = Verdict("", 0, False, features=inspector.model.judge(pixels).features)
    yield start_ms, ModelRecord(at_ns=0, model=inspector.model_id, path=str(model), features=features)
    for number in range(BLOCK):
        kind = "crack" if number == 9 else rng.choices(list(verdicts), [80, 12, 8])[0]
        label = "rare" if number == 9 else kind if kind == "good" else rng.choice([*DEFECTS, "blister"])
        bad, at_ms = kind != "good", start_ms + round(number / rate * 1000)
        if picture := f"{number}-tile.png" * (bad or not number % 100):
            os.link(folder / PICTURES / f"{kind}.png", folder / PICTURES / picture)
        count = bad * rng.choices([1, 2, 4, 8, MOST_DEFECTS], [50, 25, 15, 7, 3])[0]
        verdict = replace(
            verdicts[kind],
            label=label,
            score=rng.uniform(*((threshold, 1) if bad else (0, threshold))),
            reject=bad,
            rejected_for="score" if bad else "",
            defects=tuple(_defect(label, rng) for _ in range(count)),
            accounted=bad,
            mm_per_px=MM_PER_PX,
        )
        late = number % 300 == 7
        tile = TileRecord(
            number=number,
            at_ns=0,
            verdict=None if late else verdict,
            gate="reject" * (bad or late),
            fate="diverted" if bad or late else "passed",
            cause="late" * late,
            model=inspector.model_id,
            recipe=f"other {number // 500}" if number < BLOCK // 10 else model.stem,
            picture="" if late else picture,
        )
        yield at_ms, tile
        if not number % 200:
            for event in ("alarm", "cleared"):
                yield (
                    at_ms,
                    EventRecord(at_ns=0, kind=event, name="vision", detail="Made up." * (event == "alarm")),
                )


def _defect(kind: str, rng: random.Random) -> Defect:
    left, top, side = (round(rng.uniform(0.002, most), 4) for most in (0.94, 0.94, 0.05))
    on_tile = (left, top, round(left + side, 4), round(top + side, 4))
    box = tuple(round(share * TILE[0]) for share in on_tile)
    length_px = round(side * TILE[0], 1)
    measured = round(length_px * MM_PER_PX, 2), round(3 * length_px * MM_PER_PX**2, 2)
    inset_mm = tuple(round(share * TILE[0] * MM_PER_PX, 2) for share in insets(on_tile))
    zone = zone_of(insets(on_tile))
    return Defect(kind, 0.9, box, length_px, round(3 * length_px), zone, on_tile, *measured, inset_mm)
