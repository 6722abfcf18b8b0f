"""Records and small steps that the journal's tests share."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from edge.config.journal import DATABASE, JournalSettings
from edge.journal.reader import Stretch, read_journal
from edge.journal.schema import ROLL_UPS
from edge.journal.store import Store
from edge.terms.records import EventRecord, Run, TileRecord
from edge.terms.verdict import Verdict

GOOD = Verdict("good", 0.125, False, ms=1.5, features=(0.5, -2.0))
CRACK = Verdict("crack", 0.875, True, ms=1.5, features=(8.0, 3.0), rejected_for="score")
NOON_MS = 1_800_014_400_000  # 2027-01-15 12:00 UTC
FORMAT_1 = Path(__file__).with_name("format-1")


def old_journal(folder):
    return shutil.copytree(FORMAT_1 / "journal", folder)


def settings_in(folder, **changes):
    return JournalSettings(**{"folder": folder, "commit_s": 0.01} | changes)


def tile(number, verdict=GOOD, **changes):
    gate = "" if verdict and not verdict.reject else "bin"
    usual = {
        "at_ns": time.monotonic_ns(),
        "gate": gate,
        "fate": "diverted" if gate else "passed",
        "model": "m1",
    }
    return TileRecord(number=number, verdict=verdict, **usual | changes)


def event(kind, name, **changes):
    return EventRecord(at_ns=time.monotonic_ns(), kind=kind, name=name, **changes)


def store(folder, entries, rules="null", token="run", **changes):
    with closing(Store(settings_in(folder, **changes), Run(token, NOON_MS, rules))) as opened:
        opened.write(entries)


def tiles_in(folder):
    with read_journal(folder) as reader:
        return list(reader.tiles(Stretch()))


def numbers_in(folder):
    return [row.number for row in tiles_in(folder)]


def events_in(folder):
    with read_journal(folder) as reader:
        return list(reader.events(Stretch()))


def ask(folder, query):
    with closing(sqlite3.connect(folder / DATABASE, isolation_level=None)) as db:
        return db.execute(query).fetchall()


def assert_sound(folder):
    assert ask(folder, "PRAGMA integrity_check") == [("ok",)]
    for table, _ in ROLL_UPS:
        assert ask(folder, f"SELECT total(tiles) FROM {table}") == ask(folder, "SELECT count(*) FROM tiles")


def wait_for(condition):
    deadline_s = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.002)
    return result
