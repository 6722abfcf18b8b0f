"""`format-1/` holds a journal of synthetic tiles that the first release wrote, and what it printed of it."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest

from edge.cli import main
from edge.config.journal import DATABASE
from edge.journal import browse
from edge.journal.reader import Stretch, read_journal
from edge.journal.rows import Event, Outcome, RecordedTile
from edge.journal.schema import PERIOD_MS, ROLL_UPS
from edge.journal.store import Store
from edge.terms.records import Run
from edge.terms.verdict import UNJUDGED
from tests.edge.journal.samples import (
    FORMAT_1,
    NOON_MS,
    ask,
    assert_sound,
    old_journal,
    settings_in,
    store,
    tile,
    tiles_in,
)

KINDS = [
    *("", "shade", "", "shade", "", "score", "score", "unfamiliar"),
    *("size", "size", "size", "no-whole-tile", "no-whole-tile", "not-inspected"),
]


@pytest.fixture(params=["as it is", "read-only", "upgraded"])
def journal(request, tmp_path, monkeypatch):
    folder = old_journal(tmp_path / "journal")
    if request.param == "upgraded":
        store(folder, [])
    if request.param == "read-only":
        monkeypatch.setattr(os, "access", lambda *_: False)  # No mode keeps root out.
    yield folder
    unchanged = (folder / DATABASE).read_bytes() == (FORMAT_1 / "journal" / DATABASE).read_bytes()
    assert unchanged == (request.param != "upgraded")


@pytest.fixture
def printed(journal, capsys):
    def run(command, *words):
        assert main([command, str(journal), *words]) == 0
        return capsys.readouterr().out

    return run


def test_the_summary_keeps_its_keys_and_counts_each_kind(printed):
    was, now = json.loads((FORMAT_1 / "summary.json").read_text()), json.loads(printed("journal", "--json"))
    assert list(now) == [*was, "rejected_for", "grades", "defects"]
    assert [key for key in was if was[key] != now[key] and key not in ("first", "last")] == []
    assert now["rejected_for"] == {"rule": 0, **Counter(filter(None, KINDS))}
    assert "no-whole-tile 2 14.29%" in " ".join(printed("journal").split())


def test_the_export_keeps_every_cell_in_its_place_and_adds_its_new_ones_after(printed):
    was = list(csv.reader(io.StringIO((FORMAT_1 / "tiles.csv").read_text())))
    now = list(csv.reader(io.StringIO(printed("journal", "--csv"), newline="")))
    assert [row[len(was[0])] for row in now] == ["rejected_for", *KINDS]
    assert {row[now[0].index("defect_count")] for row in now[1:]} == {"0"}
    now = [row[: len(was[0])] for row in now]
    for row in (*was[1:], *now[1:]):
        del row[1]  # Local time.
    assert now == was


def test_its_events_reviews_and_model_are_all_there(printed, journal, tmp_path):
    assert [json.loads(line)["kind"] for line in printed("journal", "--events", "--json").splitlines()] == [
        *("state", "model", "alarm", "action")
    ]
    replay = json.loads(printed("replay", "--json"))
    assert (replay["from_pictures"], replay["from_features"], replay["changed"]) == (2, 6, {})
    assert main(["deploy", "pull", str(journal), "-o", str(tmp_path / "pulled")]) == 0
    assert len(list(tmp_path.glob("pulled/crack/*.png"))) == 1


def test_the_console_finds_its_tiles_by_kind(journal):
    tiles = tiles_in(journal)
    with read_journal(journal) as reader:
        for kind in set(filter(None, KINDS)):
            only = browse.Filter(rejected_for=kind)
            found = browse.list_tiles(reader, Stretch(), only, (2**62, 0), 99)
            assert [KINDS[row.number - 1] for row in found] == [kind] * KINDS.count(kind)
            periods = [tiles[0].at_ms - PERIOD_MS, tiles[-1].at_ms + PERIOD_MS]
            assert browse.trend(reader, periods, only)[0].matching == KINDS.count(kind)
        assert [row.number for row in browse.latest_rejects(reader, 2**62, 3)] == [13, 12, 11]
        assert [row.number for row in browse.unreviewed(reader, "line", 9)] == [1]


def test_it_is_written_on_and_pruned_with_its_counts_true(tmp_path):
    folder = old_journal(tmp_path / "journal")
    store(folder, [(NOON_MS, tile(15, UNJUDGED.rejected("size", "in other words")))])
    assert [row.rejected_for for row in tiles_in(folder)] == [*KINDS, "size"]
    ask(folder, "DELETE FROM tiles WHERE number < 11")
    for table, _ in ROLL_UPS:
        assert ask(folder, f"SELECT rejected_for, sum(tiles) FROM {table} GROUP BY 1") == [
            *(("no-whole-tile", 2), ("not-inspected", 1), ("size", 2))
        ]


def test_an_upgrade_cut_off_at_any_point_leaves_a_whole_journal(tmp_path):
    script = """
import itertools, os, pathlib, sys
from edge.journal import store as module
from tests.edge.journal.samples import *
module.PROGRESS_STEPS, calls = 1, itertools.count()
def cut():
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
Store(settings_in(pathlib.Path(sys.argv[1])), Run("cut", 0, "null"), cut)
print(next(calls))
"""

    def upgrade(cut_at):
        shutil.rmtree(tmp_path / "journal", ignore_errors=True)
        command = [sys.executable, "-c", script, old_journal(tmp_path / "journal"), str(cut_at)]
        return subprocess.run(command, capture_output=True)

    folder, steps = tmp_path / "journal", int(upgrade(-1).stdout)
    for share in (0.3, 0.6, 0.9):
        assert upgrade(int(share * steps)).returncode == -signal.SIGKILL
        assert ask(folder, "PRAGMA user_version") == [(1,)]
        store(folder, [])
        assert [row.rejected_for for row in tiles_in(folder)] == KINDS
        assert_sound(folder)


def test_the_rows_name_just_the_columns_that_the_steps_make(tmp_path):
    with closing(Store(settings_in(tmp_path), Run("run", 0, "null"))):
        pass

    def columns(table):
        return tuple(name for (name,) in ask(tmp_path, f"SELECT name FROM pragma_table_xinfo('{table}')"))

    assert set(columns("tiles")) == {*RecordedTile._fields, "stated_kind"}
    assert columns("events") == Event._fields
    assert columns("counts") == columns("hourly_counts") == ("period", *Outcome._fields, "tiles")
