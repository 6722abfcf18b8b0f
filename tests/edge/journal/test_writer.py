"""What people and programs do to a journal's files while it is being written."""

import random
import resource
import subprocess
import sys

import msgspec
import pytest

from edge.config.journal import DATABASE
from edge.journal import writer as writer_module
from edge.journal.model_copies import ModelCopies, find_copies
from edge.journal.reader import read_journal
from edge.journal.reserve import Batch, Reserve, put_aside
from edge.journal.writer import Writer
from edge.terms.records import ModelRecord, ReviewRecord, Run
from tests.edge.journal.samples import (
    NOON_MS,
    ask,
    assert_sound,
    events_in,
    numbers_in,
    settings_in,
    store,
    tile,
)

EARLIER = 300


def packed(records):
    return [msgspec.msgpack.encode((NOON_MS, record)) for record in records]


@pytest.fixture
def folder(tmp_path):
    store(tmp_path / "journal", [(NOON_MS, tile(number)) for number in range(EARLIER)])
    return tmp_path / "journal"


@pytest.fixture
def writer(folder):
    opened = Writer(settings_in(folder), Run("now", 0, "null"), 0, [], [Reserve(folder)], lambda: None)
    yield opened
    opened.close()


def save(writer, *records):
    writer.waiting += packed(records)
    return writer.save()


def tiles(first, end):
    return [tile(number) for number in range(first, end)]


def shell(folder, command):
    """From another process, as a file closed in this one would lose its locks."""
    subprocess.run(command.replace("DB", DATABASE), shell=True, cwd=folder, check=True)


@pytest.mark.parametrize(
    ("command", "event"),
    [
        ("rm DB-wal DB-shm", "log deleted"),
        ("rm DB-wal", "log deleted"),
        ("rm DB-shm", "log deleted"),
        ("echo x > new; mv new DB-wal", "log deleted"),
        ("echo x > new; mv new DB", "replaced"),
        ("for f in DB DB-wal DB-shm; do echo x > new; mv new $f; done", "replaced"),
        (": > DB-wal", "overwritten"),
        ("yes | head -c 99999 > DB-wal", "overwritten"),
        ("yes | head -c 999999 | dd of=DB-wal bs=4096 seek=1 conv=notrunc status=none", "overwritten"),
    ],
)
def test_nothing_is_lost_while_the_database_itself_can_be_reached(folder, writer, command, event):
    assert not save(writer, *tiles(EARLIER, 340))
    shell(folder, command)
    alarm = save(writer, *tiles(340, 360))
    assert bool(alarm) == (event != "log deleted")
    assert numbers_in(folder) == list(range(360))
    writer.close()
    assert numbers_in(folder) == list(range(360))
    assert [(row.name, row.detail[-19:]) for row in events_in(folder)] == [(event, "No record was lost.")]
    assert_sound(folder)


@pytest.mark.parametrize(
    "command",
    [
        "yes | head -c 99999 | tee DB > DB-wal",
        "yes | head -c 99999 > DB",
        ": > DB; : > DB-wal",
        "yes | head -c 999999 | dd of=DB bs=4096 seek=2 conv=notrunc status=none",
    ],
)
def test_an_overwritten_database_costs_only_what_is_not_in_memory_and_that_is_counted(
    folder, writer, command
):
    save(writer, *tiles(EARLIER, 340))
    shell(folder, command)
    alarm = save(writer, *tiles(340, 360), ReviewRecord(at_ns=0, tile=311, label="crack"))
    assert f"{EARLIER} records are missing" in alarm
    writer.close()
    assert numbers_in(folder) == list(range(EARLIER, 360))
    assert events_in(folder)[0].detail == alarm
    assert ask(folder, "SELECT number FROM tiles JOIN reviews ON tile = id") == [(310,)]
    assert_sound(folder)


def test_the_count_is_true_when_memory_holds_only_some(folder, writer, monkeypatch):
    monkeypatch.setattr(writer_module, "RECENT_BYTES", 10_000)
    for first in range(EARLIER, 500, 10):
        save(writer, *tiles(first, first + 10))
    shell(folder, ": > DB-wal")
    alarm, kept = save(writer), numbers_in(folder)
    assert EARLIER < len(kept) < 500
    assert f" {500 - len(kept)} records are missing" in alarm


def test_a_journal_that_is_moved_away_is_whole_there(folder, writer, tmp_path):
    save(writer, *tiles(EARLIER, 340))
    (folder / DATABASE).rename(tmp_path / DATABASE)
    assert "deleted or moved" in save(writer, tile(340))
    assert (numbers_in(tmp_path), numbers_in(folder)) == (list(range(340)), [340])


@pytest.mark.parametrize("query", ["PRAGMA wal_checkpoint(TRUNCATE)", "CREATE TABLE mine (x)", "VACUUM"])
def test_another_program_may_use_the_database_properly(folder, writer, query):
    save(writer, *tiles(EARLIER, 340))
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, folder / DATABASE, query], check=True)
    assert not save(writer, tile(340))
    assert (numbers_in(folder), events_in(folder)) == (list(range(341)), [])


def test_the_journal_keeps_the_model_that_was_loaded_whatever_its_file_holds_now(folder, writer, tmp_path):
    (file := tmp_path / "line.tilegate").write_bytes(b"pushed since")
    copies = ModelCopies(settings_in(folder))
    for model, shadow in (("a", False), ("b", True), ("c", False)):
        save(writer, ModelRecord(at_ns=0, model=model, path=str(file), features=(), shadow=shadow))
        copies.keep(model, f"loaded {model}".encode())
    save(writer)
    with read_journal(folder) as reader:
        assert [reader.bundle(model) for model in "abc"] == [b"loaded a", b"loaded b", b"loaded c"]
    assert set(find_copies(settings_in(folder))) == {"b", "c"}


def test_records_that_find_no_room_at_a_stop_are_counted_at_the_next_start(folder, writer):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        words, safe = put_aside(
            Batch(Run("then", 0, "null"), 9, packed(tiles(EARLIER, 400))), [Reserve(folder)]
        )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    save(writer)
    lost = 400 - len(numbers_in(folder))
    assert (0 < lost < 100, safe) == (True, False)
    assert words.endswith(f" {lost} are lost.")
    assert [row.detail.split()[0] for row in events_in(folder)] == [str(100 - lost), str(lost)]


def test_a_damaged_reserve_is_told_of_and_stops_nothing(folder, writer):
    Reserve(folder).path.write_bytes(random.Random(0).randbytes(5000))
    assert not save(writer, tile(EARLIER))
    assert [row.name for row in events_in(folder)] == ["records lost"]
