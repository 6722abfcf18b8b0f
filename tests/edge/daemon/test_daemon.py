"""The daemon with its real processes and the real clock."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from edge import Inspector
from edge.cli import main
from edge.daemon.control import MOST_CLIENTS, SOCKET_NAME
from edge.terms.units import MS, S
from tests.edge.daemon.running import ENCODER, EYE, Running, sorted_pictures, wait_for, write_line

PATTERN = [False, True, False, False, True, True, False]


@pytest.fixture(scope="module")
def pictures(model_path, tiles_folder):
    good, bad = sorted_pictures(Inspector(model_path), tiles_folder)
    return [(bad if reject else good).pop() for reject in PATTERN]


@pytest.fixture
def all_good(tmp_path, model_path, pictures):
    return write_line(tmp_path, model_path, pictures[:1], EYE + ENCODER)


def journal(daemon, columns):
    with closing(sqlite3.connect(daemon.config.journal.folder / "journal.sqlite")) as db:
        return db.execute(f"SELECT {columns} FROM tiles ORDER BY id").fetchall()


def test_run_pulses_the_gate_for_each_reject_when_it_arrives(tmp_path, model_path, pictures):
    with Running(write_line(tmp_path, model_path, pictures), "--tiles", "7") as daemon:
        daemon.wait_for_state("running")
        libraries = " ".join(part.path for part in psutil.Process(daemon.process.pid).memory_maps())
        assert daemon.process.wait(30) == 0
    assert daemon.diverted() == PATTERN
    arrivals = [at_ns + S for at_ns in daemon.rises("photo_eye")]
    pulses = [at_ns for at_ns in daemon.rises("gate:reject") if at_ns > arrivals[0] - 100 * MS]
    due = [at_ns for at_ns, reject in zip(arrivals, PATTERN, strict=True) if reject]
    assert pulses[: len(due)] == pytest.approx(due, abs=40 * MS)
    assert [fate for (fate,) in journal(daemon, "fate")] == ["diverted" if no else "passed" for no in PATTERN]
    assert "7 tiles: 4 passed, 3 did not; 0 uninspected" in daemon.output
    assert [on for _, on in daemon.changes("light")] == [False, True, False]
    assert not any(name in libraries for name in ("numpy", "cv2", "litert", "tflite"))


@pytest.mark.parametrize(
    "rest",
    [
        'mode = "line-scan"\nwidth = 400\n' + EYE + ENCODER,
        'mode = "free-running"\nwidth = 400\nheight = 400\n',
    ],
    ids=["line-scan", "free-running"],
)
def test_run_sorts_in_the_modes_that_follow_the_belt(tmp_path, model_path, pictures, rest):
    rest = f"colour = true\nmm_per_px = 0.625\nframe_rate = {100 if 'scan' in rest else 30}\n{rest}"
    path = write_line(tmp_path, model_path, pictures, rest, [("gap_mm = 40", "gap_mm = 100")])
    with Running(path, "--tiles", "5") as daemon:
        assert daemon.process.wait(30) == 0
    rows = journal(daemon, "label, cause, fate, verdict")[:5]
    assert [label != "good" for label, *_ in rows] == PATTERN[:5]
    assert {cause for _, cause, *_ in rows} == {""}
    assert all((fate == "passed") == (verdict == "good") for *_, fate, verdict in rows)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "field_failure_6_hung"])
def test_a_lost_vision_process_passes_no_tile_and_leaves_no_gate_on(all_good, blow):
    with Running(all_good) as daemon:
        wait_for(lambda: len(daemon.rises("photo_eye")) >= 2)
        victim = daemon.vision
        victim.send_signal(blow)
        struck_ns = time.monotonic_ns()
        daemon.wait_for_state("degraded")
        down_ns = time.monotonic_ns()
        before = daemon.wait_for_state("running").counts.passed
        wait_for(lambda: any(tile.reject is False for tile in daemon.status().in_flight[:1]))
        wait_for(lambda: daemon.status().counts.passed > max(before, 3))
        assert not victim.is_running()
        daemon.process.kill()
    pulses = daemon.rises("gate:reject")
    unseen = [
        at_ns for at_ns in daemon.rises("photo_eye") if struck_ns - 90 * MS < at_ns < down_ns + 100 * MS
    ]
    assert unseen
    assert all(any(abs(pulse - at_ns - S) < 40 * MS for pulse in pulses) for at_ns in unseen)
    assert [on for _, on in daemon.changes("gate:reject")][-1] is False
    assert [on for _, on in daemon.changes("alarm")] == [False, True, False]


def test_field_failure_12_a_killed_controller_stops_line_ok_and_the_stop_hook_frees_the_gate(
    tmp_path, model_path, pictures
):
    slow = [("pulse_ms = 20", "pulse_ms = 1500\nmax_on_ms = 60000")]
    path = write_line(tmp_path, model_path, pictures[1:2], EYE + ENCODER, slow)
    with Running(path) as daemon:
        wait_for(lambda: len(daemon.rises("line_ok")) >= 2)
        children = psutil.Process(daemon.process.pid).children()
        daemon.process.kill()
        daemon.process.wait()
        toggles = daemon.changes("line_ok")
        wait_for(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))
        time.sleep(0.4)
        assert (daemon.changes("line_ok"), daemon.changes("gate:reject")[-1][1]) == (toggles, True)
        assert main(["outputs-off", "--config", str(path)]) == 0
        assert [daemon.changes(pin)[-1][1] for pin in daemon.config.outputs] == [False] * 4


def test_a_crash_is_told_at_every_start_until_it_is_acknowledged_by_its_number(all_good, capsys):
    def acknowledge(*numbers):
        return main(["acknowledge", *map(str, numbers), "--config", str(all_good)])

    with Running(all_good) as daemon:
        daemon.wait_for_state("running")
    with Running(all_good, "--tiles", "1") as daemon:
        (first,) = daemon.wait_for_state("running").alarms
        assert daemon.process.wait(30) == 0
    with Running(all_good) as daemon:
        (again,) = daemon.wait_for_state("running").alarms
        assert (first.code, again.code) == ("crash", "crash")
        assert (acknowledge(), acknowledge(first.number)) == (1, 1)
        assert capsys.readouterr().err.count(f"Alarm {again.number} is waiting: tilegate ended") == 2
        assert acknowledge(again.number) == 0
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    with Running(all_good) as daemon:
        assert daemon.wait_for_state("running").alarms == []


def test_a_paused_controller_leaves_the_belt_stopped_and_calls_no_tile_diverted_that_was_not(
    tmp_path, model_path, pictures
):
    path = write_line(tmp_path, model_path, pictures[1:2])
    with Running(path) as daemon:
        wait_for(lambda: len(daemon.rises("photo_eye")) >= 8)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(0.9)
        woken_ns = time.monotonic_ns()
        daemon.process.send_signal(signal.SIGCONT)
        (fault,) = [alarm for alarm in daemon.wait_for_state("fault").alarms if alarm.fault]
        time.sleep(0.6)
        assert (fault.code, daemon.rises("line_ok")[-1] < woken_ns) == ("line-ok-lapsed", True)
        assert main(["acknowledge", str(fault.number), "--config", str(path)]) == 0
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    tiles = [line for line in daemon.log() if "tile" in line]
    fates = [fate for (fate,) in journal(daemon, "fate")]
    assert "missed" in fates
    for fate, tile in zip(fates, tiles, strict=True):
        assert tile["gate"] if fate == "diverted" else tile["lifted"] or fate == "left on belt"


def test_without_an_encoder_a_stop_leaves_no_fault_and_tells_of_the_tiles_left(
    tmp_path, model_path, pictures
):
    path = write_line(tmp_path, model_path, pictures[1:2], changes=[("gap_mm = 40", "gap_mm = 20")])
    with Running(path) as daemon:
        wait_for(lambda: len(daemon.rises("photo_eye")) >= 6)
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    fates = [fate for (fate,) in journal(daemon, "fate")]
    assert set(fates) == {"diverted", "left on belt"}
    assert all(taken for fate, taken in zip(fates, daemon.diverted(), strict=True) if fate == "diverted")
    with Running(path) as daemon:
        assert daemon.wait_for_state("running").alarms == []


def test_field_failure_12_sigterm_drops_line_ok_first_and_turns_every_output_off(
    tmp_path, model_path, pictures
):
    with Running(write_line(tmp_path, model_path, pictures[1:2], EYE + ENCODER)) as daemon:
        wait_for(lambda: len(daemon.rises("photo_eye")) >= 5)
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    assert daemon.rises("gate:reject")[-1] > daemon.changes("line_ok")[-1][0]
    assert [daemon.changes(pin)[-1][1] for pin in daemon.config.outputs] == [False] * 4
    assert len(journal(daemon, "fate")) == len(daemon.rises("photo_eye"))


def test_a_fault_outlasts_a_restart_until_an_operator_acknowledges_it(tmp_path, model_path, pictures, capsys):
    def command(*words):
        assert main([*words, "--config", str(path)]) == 0
        return capsys.readouterr().out

    touching = [("gap_mm = 40", "gap_mm = 0.5")]
    with Running(write_line(tmp_path, model_path, pictures, EYE + ENCODER, touching)) as daemon:
        daemon.wait_for_state("fault")
        wait_for(lambda: "alarm eye-stuck" in daemon.output)
    with Running(path := write_line(tmp_path, model_path, pictures, EYE + ENCODER)) as daemon:
        wait_for(lambda: (status := daemon.status()) and status.model)
        assert "FAULT   The photo-eye has stayed blocked" in command("status")
        numbers = [str(alarm.number) for alarm in daemon.status().alarms]
        assert json.loads(command("acknowledge", *numbers, "--json"))["state"] == "running"
        assert "NO GATE MOVES" in command("trial", "on")
        assert json.loads(command("trial", "off", "--json"))["alarms"] == []
        assert main(["run", "--config", str(path)]) == 1
        assert "already running" in capsys.readouterr().err
    assert main(["status", "--config", str(path)]) == 1
    assert "No daemon is running" in capsys.readouterr().err


def test_systemd_hears_ready_and_a_watchdog_that_stops_with_the_loop(all_good, monkeypatch):
    monkeypatch.chdir(all_good.parent)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0tilegate-test-{os.getpid()}")
        systemd.settimeout(30)
        with Running(
            all_good, env={"NOTIFY_SOCKET": f"@tilegate-test-{os.getpid()}", "WATCHDOG_USEC": "200000"}
        ) as daemon:
            while systemd.recv(100) != b"READY=1":
                pass
            assert daemon.status().state == "running"

            # Clients that connect and say nothing, or talk nonsense, hold nothing up.
            address = str((daemon.config.runtime_folder / SOCKET_NAME).relative_to(all_good.parent))
            clients = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(2 * MOST_CLIENTS)]
            for client in clients:
                client.connect(address)
            clients[-1].send(b'{"do": "dance"}')
            assert "dance" in json.loads(clients[-1].recv(1000))["error"]
            assert daemon.status().state == "running"
            for client in clients:
                client.close()

            assert [systemd.recv(100) for _ in range(5)].count(b"WATCHDOG=1") >= 3
            daemon.process.send_signal(signal.SIGSTOP)
            systemd.settimeout(0.4)
            with pytest.raises(TimeoutError):
                for _ in range(100):
                    systemd.recv(100)


def test_a_model_that_does_not_load_ends_the_run_with_one_message(tmp_path, model_path, pictures):
    (broken := tmp_path / "broken.tilegate").write_bytes(model_path.read_bytes()[:500])
    with Running(write_line(tmp_path, broken, pictures)) as daemon:
        assert daemon.process.wait(30) == 1
    assert daemon.output.splitlines()[-1].startswith(f"tilegate: {broken}")
    assert ("Traceback" in daemon.output, daemon.rises("line_ok")) == (False, [])
    assert daemon.changes("gate:reject")[-1][1] is False


def test_the_stop_hook_loads_neither_the_camera_nor_the_model():
    code = "import sys, edge.commands.outputs_off; sys.exit(bool({'numpy', 'cv2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
