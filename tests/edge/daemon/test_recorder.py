"""The recorder with its real writer process."""

import contextlib
import os
import pickle
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from edge.config.journal import DATABASE
from edge.daemon import child
from edge.daemon import recorder as recorder_module
from edge.daemon.link import Link, encode
from edge.daemon.recorder import Opening, Receipt, Recorder
from edge.journal.reader import read_journal
from edge.terms.errors import TilegateError
from edge.terms.records import ModelRecord, Run
from tests.edge.journal.samples import (
    NOON_MS,
    ask,
    assert_sound,
    event,
    events_in,
    numbers_in,
    old_journal,
    settings_in,
    store,
    tile,
    tiles_in,
    wait_for,
)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(recorder_module, "CLOSE_S", 60)
    monkeypatch.setattr(child, "FIRST_PAUSE_NS", 0)


def record(journal, numbers):
    for number in numbers:
        journal.record(tile(number))


def settle(journal):
    wait_for(lambda: not journal.poll() and not journal.unsaved)


@contextlib.contextmanager
def paused(journal):
    os.kill(journal.writer_pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(journal.writer_pid, signal.SIGCONT)


def limit_files(journal, size):
    """To SQLite this is a full disk: its writes fail. Unlike a small file system, it needs no root."""
    resource.prlimit(journal.writer_pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_closing_saves_everything_at_once_with_its_date(tmp_path):
    with Recorder(settings_in(tmp_path / "new" / "journal", commit_s=60), rules={"gates": []}) as journal:
        journal.record(event("action", "trial on", who="ana"))
        journal.record(tile(0, None, at_ns=time.monotonic_ns() - 3600 * 10**9))
        record(journal, range(1, 8000))  # More than the pipe holds.
        now_ms = time.time() * 1000
    folder = tmp_path / "new" / "journal"
    assert numbers_in(folder) == list(range(8000))
    assert tiles_in(folder)[0].at_ms == pytest.approx(now_ms - 3_600_000, abs=60_000)
    assert [(row.name, row.who) for row in events_in(folder)] == [("trial on", "ana")]
    assert ask(folder, "SELECT rules FROM runs") == [('{"gates":[]}',)]


def test_a_writer_killed_in_mid_write_loses_and_repeats_nothing(tmp_path):
    rng = random.Random(0)
    with Recorder(settings_in(tmp_path)) as journal:
        for first in range(0, 15_000, 3000):
            settle(journal)
            record(journal, range(first, first + 3000))
            time.sleep(rng.uniform(0, 0.03))
            os.kill(journal.writer_pid, signal.SIGKILL)
            assert "restarted" in wait_for(journal.poll)
    assert numbers_in(tmp_path) == list(range(15_000))
    assert_sound(tmp_path)


def test_a_transaction_cut_off_half_way_leaves_what_was_committed(tmp_path):
    """As in a power cut: the log ends in uncommitted pages, and the last of them is torn."""
    script = f"""
import os, pathlib
from tests.edge.journal.samples import *
class Fatal(list):
    def __iter__(self):
        yield from ((NOON_MS, tile(n)) for n in range(100, 40_000))
        os.kill(os.getpid(), 9)
opened = Store(settings_in(pathlib.Path({str(tmp_path)!r})), Run("cut", 0, "null"))
opened.write([(NOON_MS, tile(n)) for n in range(100)])
opened.write(Fatal())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    log = tmp_path / f"{DATABASE}-wal"
    assert log.stat().st_size > 500_000
    os.truncate(log, log.stat().st_size - 1000)
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, [100])
    assert numbers_in(tmp_path) == list(range(101))
    assert_sound(tmp_path)


def test_what_a_killed_controller_recorded_is_saved_and_it_never_loaded_numpy(tmp_path):
    script = f"""
import os, pathlib, sys
from edge.daemon.recorder import Recorder
from tests.edge.journal.samples import *
journal = Recorder(settings_in(pathlib.Path({str(tmp_path)!r}), commit_s=60))
for number in range(50):
    journal.record(tile(number))
print({{"numpy", "cv2"}} & set(sys.modules), flush=True)
os.kill(os.getpid(), 9)
"""
    # The writer shares standard error, so this returns when the writer too has ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert numbers_in(tmp_path) == list(range(50))


def test_the_signal_that_stops_the_service_leaves_the_writer_to_finish(tmp_path):
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, [0])
        settle(journal)
        os.kill(pid := journal.writer_pid, signal.SIGTERM)
        record(journal, [1])
        settle(journal)
        assert journal.writer_pid == pid


def test_a_full_disk_is_an_alarm_that_clears_itself_with_nothing_lost(tmp_path):
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, range(10))
        settle(journal)
        limit_files(journal, 100_000)
        record(journal, range(10, 3000))
        assert "Free some space" in wait_for(journal.poll)
        limit_files(journal, resource.RLIM_INFINITY)
        settle(journal)
    assert numbers_in(tmp_path) == list(range(3000))
    assert not list(tmp_path.glob("damaged*"))
    assert_sound(tmp_path)


def test_a_hung_disk_blocks_no_call_bounds_memory_and_the_gap_is_owned_up_to(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "BACKLOG_BYTES", 1_500_000)
    with Recorder(settings_in(tmp_path)) as journal:
        with paused(journal):
            record(journal, range(20_000))
            journal.record(event("alarm", "stuck eye"))
            assert journal.unsaved < 10_000
            with monkeypatch.context() as impatient:
                impatient.setattr(recorder_module, "SILENCE_S", -1)
                assert "does not answer" in journal.poll()
        settle(journal)
    kept = numbers_in(tmp_path)
    assert kept == list(range(len(kept)))
    alarm, gap = events_in(tmp_path)
    assert alarm.name == "stuck eye"
    assert gap.detail.startswith(f"{20_000 - len(kept)} records")


def test_a_folder_that_cannot_be_made_is_an_alarm_until_it_can(tmp_path):
    (tmp_path / "in the way").touch()
    with Recorder(settings_in(tmp_path / "in the way" / "journal")) as journal:
        record(journal, [1])
        assert "Not a directory" in wait_for(journal.poll)
        (tmp_path / "in the way").unlink()
        settle(journal)
    assert numbers_in(tmp_path / "in the way" / "journal") == [1]


def test_a_journal_deleted_while_the_line_runs_begins_again_and_says_how_much_went(tmp_path):
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, range(7))
        settle(journal)
        with paused(journal):
            shutil.rmtree(tmp_path)
        record(journal, [7])
        assert "7 records are missing" in wait_for(journal.poll)
    assert numbers_in(tmp_path) == [7]


def test_a_log_deleted_with_its_writer_is_counted_by_the_next(tmp_path):
    store(tmp_path, [])
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, range(7))
        settle(journal)
        os.kill(journal.writer_pid, signal.SIGKILL)
        (tmp_path / f"{DATABASE}-wal").unlink()
        wait_for(lambda: "7 records are missing" in journal.poll())
    assert [row.name for row in events_in(tmp_path)] == ["cut short"]


def stop_on_a_full_disk(folder, numbers, **options):
    with pytest.raises(TilegateError) as raised, Recorder(settings_in(folder), **options) as journal:
        limit_files(journal, 0)
        record(journal, numbers)
    return str(raised.value)


def test_a_stop_on_a_full_disk_is_an_error_and_a_later_start_stores_its_records_once(tmp_path):
    journal, runtime = tmp_path / "journal", tmp_path
    with Recorder(settings_in(journal)) as first:
        record(first, [0])
    assert (journal / "unsaved-records").stat().st_blocks * 512 >= recorder_module.BACKLOG_BYTES
    for numbers in (range(1, 22), range(22, 43)):
        error = stop_on_a_full_disk(journal, numbers, runtime_folder=runtime)
        assert error.startswith("21 records are not in the journal. 21 wait in")
        assert "Free some space" in error
    for _ in range(2):
        with Recorder(settings_in(journal), runtime_folder=runtime):
            pass
    assert numbers_in(journal) == list(range(43))
    assert [(row.name, row.detail[:10]) for row in events_in(journal)] == [("stored late", "21 records")] * 2


def test_records_outlast_a_stop_when_the_journals_disk_takes_nothing_at_all(tmp_path):
    (tmp_path / "disk").touch()
    folder = tmp_path / "disk" / "journal"
    assert "5 are lost" in stop_on_a_full_disk(folder, range(5))
    assert "5 wait in" in stop_on_a_full_disk(folder, range(5), runtime_folder=tmp_path)
    (tmp_path / "disk").unlink()
    with Recorder(settings_in(folder), runtime_folder=tmp_path):
        pass
    assert numbers_in(folder) == list(range(5))


def test_unsaved_records_do_not_hide_another_error(tmp_path, capsys):
    with pytest.raises(KeyError), Recorder(settings_in(tmp_path)) as journal:
        limit_files(journal, 0)
        record(journal, [1])
        raise KeyError
    assert "1 records are not in the journal" in capsys.readouterr().err


def test_a_long_upgrade_gives_signs_of_life_and_loses_nothing(tmp_path):
    """The writer's own loop, made to tell of every bit of progress."""
    script = """
from edge.daemon import writer
from edge.journal import store
writer.SIGN_OF_LIFE_S, store.PROGRESS_STEPS = 0, 100
writer.serve(*writer.join_parent(list[bytes]))
"""
    ours, theirs = socket.socketpair()
    link, settings = Link(ours, Receipt), settings_in(old_journal(tmp_path / "journal"), commit_s=60)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-c", script, str(theirs.fileno())], pass_fds=[theirs.fileno()]
        )
    link.send(pickle.dumps(Opening(settings, Run("new", 0, "null"), 0, [], [])))
    link.send([encode((NOON_MS, tile(15)))])
    link.finish()
    receipts = [link.wait_for(60)]
    while not receipts[-1].last:
        receipts.append(link.wait_for(60))
    assert process.wait() == 0
    assert len(receipts) > 10
    assert numbers_in(settings.folder) == list(range(1, 16))


@pytest.mark.parametrize("spoilt_from", [0, 8192])
def test_a_damaged_file_is_set_aside_whole_and_recording_goes_on(tmp_path, spoilt_from):
    store(tmp_path, [(NOON_MS, tile(number)) for number in range(500)])
    content = (tmp_path / DATABASE).read_bytes()
    damaged = content[:spoilt_from].ljust(len(content), b"\xa5")
    (tmp_path / DATABASE).write_bytes(damaged)
    (tmp_path / "damaged-1").mkdir()
    with Recorder(settings_in(tmp_path)) as journal:
        journal.record(ModelRecord(at_ns=0, model="m1", path="gone", features=("a", "b")))
        record(journal, [900])
        assert "damaged-2" in wait_for(journal.poll)
    assert (tmp_path / "damaged-2" / DATABASE).read_bytes() == damaged
    assert numbers_in(tmp_path) == [900]
    assert events_in(tmp_path)[0].name == "damaged"
    with read_journal(tmp_path) as reader:
        assert reader.feature_names("m1") == ("a", "b")


def test_order_survives_a_jump_of_the_wall_clock_which_is_noted(tmp_path, monkeypatch):
    real = time.time_ns
    with Recorder(settings_in(tmp_path)) as journal:
        record(journal, [0, 1])
        monkeypatch.setattr(time, "time_ns", lambda: real() - 86_400 * 10**9)
        record(journal, [2, 3])
    rows = tiles_in(tmp_path)
    assert [row.number for row in rows] == [0, 1, 2, 3]
    assert rows[1].at_ms - rows[2].at_ms == pytest.approx(86_400_000, abs=60_000)
    assert [row.detail for row in events_in(tmp_path)] == ["The wall clock jumped by -86400 s."]


def test_a_malformed_record_costs_only_itself(tmp_path):
    with Recorder(settings_in(tmp_path)) as journal:
        journal.record(tile("one"))
        journal.record(event("alarm", "camera", detail="\udcff"))
        journal.record(tile(2))
    assert numbers_in(tmp_path) == [2]
    assert [row.name for row in events_in(tmp_path)] == ["records lost"] * 2
