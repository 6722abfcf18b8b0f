import math
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from edge.config.journal import DATABASE, MB
from edge.journal import schema
from edge.journal.reader import Stretch, read_journal
from edge.journal.store import Store
from edge.terms.defects import Defect
from edge.terms.errors import TilegateError
from edge.terms.records import ModelRecord, Run
from edge.terms.verdict import Verdict
from tests.edge.journal.samples import (
    CRACK,
    NOON_MS,
    ask,
    assert_sound,
    event,
    events_in,
    numbers_in,
    settings_in,
    store,
    tile,
    tiles_in,
)

WIDE = Verdict("good", 0.1, False, features=(1.0,) * 200)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.glob(f"{DATABASE}*"))


def test_a_tile_comes_back_as_it_was_recorded(tmp_path):
    store(tmp_path, [(NOON_MS, tile(7, CRACK, picture="p.png", spare_ms=40.0, state="trial", fate="passed"))])
    (row,) = tiles_in(tmp_path)
    assert row[2 : row._fields.index("features")] == (
        *(7, NOON_MS, "reject", "crack", 0.875, "", "", "trial", "bin", "passed", "m1", 1.5, 40.0, "p.png"),
        *("", None, "", "", "", None),
        *("", None, None, None, None),
    )
    assert (row.values, row.rejected_for) == (CRACK.features, "score")


def test_uninspected_and_unknown_tiles_are_recorded_with_the_reason(tmp_path):
    half = Verdict("unknown", 1.0, True, unknown=True, reason="half a tile")
    store(tmp_path, [(NOON_MS, tile(1, None, cause="late")), (NOON_MS, tile(2, half))])
    assert [(row.verdict, row.score, row.cause, row.reason) for row in tiles_in(tmp_path)] == [
        ("uninspected", None, "late", ""),
        ("unknown", 1.0, "", "half a tile"),
    ]


def test_values_that_are_no_numbers_do_not_stop_the_journal(tmp_path):
    store(tmp_path, [(NOON_MS, tile(1, Verdict("x", math.nan, True, features=(1e300, -math.inf))))])
    (row,) = tiles_in(tmp_path)
    assert (row.score, row.values) == (None, (math.inf, -math.inf))
    assert_sound(tmp_path)


def test_entries_sent_again_are_stored_once(tmp_path):
    entries = [(NOON_MS, tile(number)) for number in range(5)]
    for first, last in ((0, 3), (0, 2), (1, 5)):
        with closing(Store(settings_in(tmp_path), Run("run", NOON_MS, "null"))) as opened:
            opened.write(entries[first:last], first=first)
    assert numbers_in(tmp_path) == [0, 1, 2, 3, 4]


def test_tiles_and_events_of_all_runs_share_one_order(tmp_path):
    store(tmp_path, [(NOON_MS, tile(1)), (NOON_MS, event("action", "trial on"))], token="a")
    store(tmp_path, [(0, tile(1))], token="b")
    assert [(row.id, row.run) for row in tiles_in(tmp_path)] == [(1, 1), (3, 2)]
    assert [row.id for row in events_in(tmp_path)] == [2]


def test_the_quota_holds_and_takes_the_oldest_with_their_model_and_run(tmp_path):
    def loaded(model):
        return NOON_MS, ModelRecord(at_ns=0, model=model, path=__file__, features=("a",))

    store(tmp_path, [loaded("old"), (NOON_MS, tile(0, model="old"))], token="before")
    with closing(Store(settings_in(tmp_path, quota_mb=20), Run("run", NOON_MS, "null"))) as opened:
        opened.write([loaded("m1")])
        for first in range(0, 20_000, 200):
            opened.write([(NOON_MS + n * 100, tile(n, WIDE)) for n in range(first, first + 200)])
            assert size_of(tmp_path) <= 10 * MB
    numbers = numbers_in(tmp_path)
    assert numbers == list(range(numbers[0], 20_000))
    assert len(numbers) > 4000
    assert ask(tmp_path, "SELECT id FROM models") == [("m1",)]
    assert ask(tmp_path, "SELECT token FROM runs") == [("run",)]
    assert ask(tmp_path, "SELECT * FROM counts WHERE tiles = 0") == []
    assert_sound(tmp_path)


def test_a_lowered_quota_gives_the_space_back(tmp_path):
    store(tmp_path, [(NOON_MS, tile(number, WIDE)) for number in range(16_000)])
    assert size_of(tmp_path) > 15 * MB
    store(tmp_path, [(NOON_MS, tile(16_000))], quota_mb=20)
    assert size_of(tmp_path) < 10 * MB
    assert numbers_in(tmp_path)[-1] == 16_000


def test_a_newer_journal_is_refused_and_left_as_it_is(tmp_path):
    store(tmp_path, [(NOON_MS, tile(1))])
    ask(tmp_path, "PRAGMA user_version = 99")
    before = (tmp_path / DATABASE).read_bytes()
    for use in (lambda: store(tmp_path, []), lambda: tiles_in(tmp_path)):
        with pytest.raises(TilegateError, match=r"format 99.*Update tilegate"):
            use()
    assert (tmp_path / DATABASE).read_bytes() == before


def test_a_later_release_upgrades_the_journal_in_place(tmp_path, monkeypatch):
    store(tmp_path, [(NOON_MS, tile(1))])
    monkeypatch.setattr(schema, "STEPS", [*schema.STEPS, "CREATE TABLE later (x)"])
    store(tmp_path, [(NOON_MS, tile(2))])
    assert ask(tmp_path, "SELECT * FROM later") == []
    assert numbers_in(tmp_path) == [1, 2]


def test_a_batch_is_stored_whole_or_not_at_all(tmp_path):
    with pytest.raises(sqlite3.IntegrityError):
        store(tmp_path, [(NOON_MS, tile(1)), (None, tile(2))])
    with read_journal(tmp_path) as reader:
        assert not reader.counts(Stretch())
    assert numbers_in(tmp_path) == []


def test_places_are_counted_in_any_stretch_and_go_with_their_tiles(tmp_path):
    def flawed(x, zone="face"):
        spot = Defect("spot", 0.9, (0, 0, 1, 1), 3, 5, zone, (x, 0.99, x, 1))
        return Verdict("spot", 0.9, True, defects=(spot, spot))

    times = [NOON_MS + step * 1_000_000 for step in range(300)]
    entries = [
        (at_ms, tile(0, flawed(step % 2), recipe="ab"[step % 3 == 0])) for step, at_ms in enumerate(times)
    ]
    store(tmp_path, [*entries, (NOON_MS, tile(0, flawed(0.5, "left out")))])
    with read_journal(tmp_path) as reader:
        assert reader.places(Stretch(), "b") == {"spot": {132: 100, 143: 100}}
        for first, last in ((0, 299), (7, 251), (20, 22)):
            counts = reader.places(Stretch(times[first], times[last]), "")["spot"]
            assert counts == Counter(2 * [132 + 11 * (step % 2) for step in range(first, last)])
    ask(tmp_path, "DELETE FROM tiles WHERE id > 1")
    for table in ("daily_places", "hourly_places"):
        assert ask(tmp_path, f"SELECT recipe, kind, cell, defects FROM {table}") == [("b", "spot", 132, 2)]
