import random
import shutil
import sqlite3
from collections import Counter

import pytest

from edge.config.journal import DATABASE
from edge.journal import reader as reader_module
from edge.journal.reader import Stretch, read_journal
from edge.journal.schema import PERIOD_MS
from edge.terms.errors import TilegateError
from tests.edge.journal.samples import CRACK, GOOD, NOON_MS, ask, numbers_in, store, tile, tiles_in


def test_any_stretch_gives_just_its_tiles_in_the_order_of_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(reader_module, "PAGE_ROWS", 7)
    rng = random.Random(0)

    def moment():  # In no order, as after jumps of the clock, and often on the edge of a period.
        return NOON_MS + rng.randrange(40) * PERIOD_MS + rng.choice([-1, 0, 1, rng.randrange(PERIOD_MS)])

    entries = [(moment(), tile(number, rng.choice([GOOD, CRACK, None]))) for number in range(300)]
    store(tmp_path, entries)
    with read_journal(tmp_path) as reader:
        for _ in range(200):
            stretch = Stretch(*sorted([moment(), moment()]))
            inside = [record for at_ms, record in entries if stretch.since_ms <= at_ms < stretch.until_ms]
            assert [row.number for row in reader.tiles(stretch)] == [record.number for record in inside]
            assert {outcome.label: n for outcome, n in reader.counts(stretch).items()} == Counter(
                record.verdict.label if record.verdict else "" for record in inside
            )


def test_a_stalled_reader_does_not_keep_the_log_from_being_emptied(tmp_path):
    store(tmp_path, [(NOON_MS, tile(number)) for number in range(10)])
    with read_journal(tmp_path) as reader:
        rows = reader.tiles(Stretch())
        next(rows)
        store(tmp_path, [(NOON_MS, tile(10))])
        assert ask(tmp_path, "PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]


def test_a_journal_on_a_full_disk_is_read_without_writing(tmp_path, monkeypatch):
    store(tmp_path, [(NOON_MS, tile(1))])
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert numbers_in(tmp_path) == [1]
    assert list(tmp_path.iterdir()) == [tmp_path / DATABASE]


def test_the_folder_may_have_any_name(tmp_path):
    folder = tmp_path / "línea #2? 100%"
    store(folder, [(NOON_MS, tile(1))])
    assert numbers_in(folder) == numbers_in(folder / DATABASE) == [1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "no journal at"),
        (lambda path: path.touch(), "nothing has been recorded"),
        (lambda path: path.write_text("file,label\n" * 100), "damaged"),
        (lambda path: sqlite3.connect(path).execute("CREATE TABLE x (y)"), "not a tilegate journal"),
    ],
)
def test_what_is_no_journal_is_named(tmp_path, make, message):
    make(tmp_path / DATABASE)
    with pytest.raises(TilegateError, match=message):
        tiles_in(tmp_path)
