"""The wiring test and the challenge test, on mock pins."""

import itertools
import json
import signal
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from deploy.doctor.challenge import judge_challenge
from edge.cli import main
from edge.config import load_config
from edge.daemon.latch import Latch
from edge.station.inspector import Inspector
from tests.deploy.lines import write_own_line
from tests.edge.daemon.running import sorted_pictures, wait_for

OUTPUTS = ("gate:reject", "line_ok", "alarm")


def switched(line):
    """Each change of an output, from the first that goes on."""
    log = line.with_name("pins.jsonl")
    entries = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
    changes = [
        (entry["pin"], entry["on"], entry["at_ns"]) for entry in entries if entry.get("pin") in OUTPUTS
    ]
    return list(itertools.dropwhile(lambda change: not change[1], changes))


def doctor(line, *words):
    command = [sys.executable, "-m", "edge", "doctor", "-c", line, *words]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_the_wiring_test_shows_the_eye_and_pulses_only_what_is_asked_for(tmp_path, model_path):
    line = write_own_line(tmp_path, model_path, [], [("line_ok_pin = 24\n", "")])
    with doctor(line, "--wiring") as process:
        assert any("photo_eye ON" in shown for shown in process.stdout)
        assert switched(line) == []
        said = process.communicate("x\n1\nq\n1\n", timeout=30)[0]
    assert "Type a listed number" in said and process.returncode == 0
    on, off = switched(line)
    assert (on[:2], off[:2]) == (("gate:reject", True), ("gate:reject", False))
    assert off[2] - on[2] >= 20e6


def test_a_dropped_session_does_not_leave_a_gate_on(tmp_path, model_path):
    line = write_own_line(tmp_path, model_path, [], [("pulse_ms = 20", "pulse_ms = 500")])
    with doctor(line, "--pulse", "reject") as process:
        wait_for(lambda: switched(line))
        process.send_signal(signal.SIGHUP)
    assert [change[:2] for change in switched(line)] == [("gate:reject", True), ("gate:reject", False)]


def test_no_gate_is_pulsed_beside_a_running_daemon_or_by_a_wrong_name(tmp_path, model_path, capsys):
    line = write_own_line(tmp_path, model_path, [])
    assert main(["doctor", "-c", str(line), "--pulse", "line_ok"]) == 1
    with closing(Latch(load_config(line).runtime_folder)):
        assert main(["doctor", "-c", str(line), "--pulse", "reject"]) == 1
    errors = capsys.readouterr().err
    assert "Name one of: reject" in errors and "already running" in errors
    assert switched(line) == []


def test_the_challenge_follows_each_known_tile_through_the_rounds(tmp_path, model_path, tiles_folder):
    good, bad = sorted_pictures(Inspector(model_path), tiles_folder)
    line = write_own_line(
        tmp_path, model_path, [good[0], bad[0], bad[1]], [("pulse_ms = 20", "pulse_ms = 60")]
    )
    with doctor(line, "--challenge", "Pass", "reject", "pass", "--rounds", "2", "--json") as process:
        findings = [json.loads(said) for said in process.stdout]
    assert [(found["level"], found["figures"]["right"]) for found in findings] == [
        ("ok", 2),
        ("ok", 2),
        ("fail", 0),
    ]
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("second", "level"),
    [
        ({"score": 0.15}, "ok"),
        ({"score": 0.4}, "warn"),
        ({"score": 0.6, "verdict": "reject"}, "fail"),
        ({"score": None, "verdict": "uninspected", "cause": "late"}, "fail"),
        ({"fate": "lifted off"}, "fail"),
    ],
)
def test_a_tile_that_does_not_repeat_is_reported(second, level):
    first = {"score": 0.1, "verdict": "good", "fate": "passed"}
    (found,) = judge_challenge([SimpleNamespace(**first), SimpleNamespace(**first | second)], ["pass"])
    assert found.level == level
