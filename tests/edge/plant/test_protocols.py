"""The real daemon, seen through Debian's mbpoll, mosquitto and promtool. All of it is on loopback."""

import contextlib
import csv
import getpass
import http.client
import io
import json
import re
import shutil
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.config.plant import MqttSettings
from edge.plant.mqtt import Publisher
from edge.plant.poller import View
from edge.sim.tiles import draw_tile, on_belt
from edge.station.fit import read_trained
from edge.station.rule_files import read_rules
from edge.terms.alarms import Alarm
from edge.terms.status import Counts, Status
from edge.terms.verdict import REJECT_KINDS
from tests.edge.console.lines import (
    FORMULA,
    SCRIPT,
    console_of,
    fetch,
    free_port,
    relabelled,
    wait_for_console,
)
from tests.edge.daemon.running import EYE, Running, sorted_pictures, wait_for, write_line
from tests.edge.journal.samples import events_in, tiles_in
from tests.edge.plant.clients import mbpoll, read, run

PLANT = """
[console]
port = {console}
[modbus]
host = "127.0.0.1"
port = {modbus}
allow_writes = true
recipes = ["first", "=1+1", "missing"]
[mqtt]
host = "localhost"
port = {broker}
topic = "works/line 1"
ca = "{folder}/ca.pem"
username = "line"
password_file = "{folder}/password"
"""
BROKER = """
user {user}
listener {port} 127.0.0.1
certfile {folder}/certificate.pem
keyfile {folder}/key.pem
password_file {folder}/users
persistence true
persistence_location {folder}/
"""


class Broker:
    """With TLS and passwords. It keeps a subscriber's messages through its own restart."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # As plants make them: an authority with openssl's defaults, and so without key usage, signs the broker's.
        new = ("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        run(*new, "-subj", "/CN=plant", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder, check=True)
        names = ("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost")
        files = ("-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "key.pem", "-out", "certificate.pem")
        run(*new, *names, *files, cwd=folder, check=True)
        run("mosquitto_passwd", "-b", "-c", folder / "users", "line", "kiln door", check=True)
        (folder / "password").write_text("kiln door\r\n")
        (folder / "broker.conf").write_text(
            BROKER.format(user=getpass.getuser(), port=self.port, folder=folder)
        )

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self._process = subprocess.Popen(
            [program, "-c", self.folder / "broker.conf"], stderr=subprocess.DEVNULL
        )
        wait_for(lambda: self.read("nothing", "-E") is not None)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    RECORDER = ("-c", "-i", "recorder")

    def read(self, topic, *options):
        login = (
            "-h",
            "localhost",
            "-p",
            self.port,
            "--cafile",
            self.folder / "ca.pem",
            "-u",
            "line",
        )
        done = run("mosquitto_sub", *login, "-P", "kiln door", "-q", 1, "-t", topic, *options)
        return None if done.returncode not in (0, 27) else [*map(json.loads, done.stdout.splitlines())]

    def status(self):
        return self.read("works/line 1/status", "-C", 1, "-W", 30)[0]


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    broker.start()
    broker.read("works/+/verdict", "-E", *broker.RECORDER)
    yield broker
    broker.stop()


@contextlib.contextmanager
def started(folder, model_path, tiles_folder, sections):
    first = relabelled(model_path, folder / "first.tilegate")
    relabelled(model_path, folder / f"{FORMULA}.tilegate", seed=1)
    good, _ = sorted_pictures(Inspector(first), tiles_folder / "good")
    _, cracked = sorted_pictures(Inspector(first), tiles_folder / "crack")
    with Running(write_line(folder, first, [*good[:2], cracked[0]], EYE + sections)) as daemon:
        wait_for_console(daemon.config.console.port)
        yield daemon


@pytest.fixture(scope="module")
def line(tmp_path_factory, model_path, tiles_folder, broker):
    sections = PLANT.format(console=free_port(), modbus=free_port(), broker=broker.port, folder=broker.folder)
    with started(tmp_path_factory.mktemp("line"), model_path, tiles_folder, sections) as daemon:
        wait_for(lambda: len(tiles_in(daemon.config.journal.folder)) >= 5)
        yield daemon


def test_a_plc_reads_state_counts_and_each_result_as_the_journal_has_them(line):
    words = read(line, 0, 122)
    assert words[:1] + words[2:9] == [1, 2, 1, 0, 0, 1, 0, round(line.status().threshold * 10_000)]
    assert words[11] == words[13] + words[15] == words[21] >= 4
    assert read(line, 10, 1, "3:int")[0] >= words[11]
    wait_for(lambda: read(line, 1, 1) != words[1:2])
    wait_for(lambda: len(tiles_in(line.config.journal.folder)) >= words[11])
    tiles = tiles_in(line.config.journal.folder)
    for result in (words[20:28], words[28:36], words[36:44]):
        tile = tiles[result[1] - 1]
        codes = [1, 1, 2, 0] if tile.verdict == "good" else [2, 2, 1, 1]
        assert result[2:] == [*codes, round(tile.score * 10_000), tile.verdict == "reject"]
    assert sorted(words[22:44:8]) == [1, 1, 2]
    assert words[110:] == [0, words[15], *[0] * 10]


def test_metrics_are_clean_and_count_the_tiles(line):
    text = fetch(line.config.console.port, "/metrics").text
    checked = run("promtool", "check", "metrics", input=text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert 4 <= float(re.search(r"^tilegate_tiles_total (.*)", text, re.M)[1]) <= line.status().counts.tiles
    assert f'tilegate_verdicts_total{{class="{SCRIPT}",verdict="reject"}}' in text
    kinds = dict(re.findall(r'^tilegate_rejected_total{kind="(.*)"} (.*)', text, re.M))
    diverted = re.search(r"^tilegate_diverted_total (.*)", text, re.M)[1]
    assert kinds == dict.fromkeys(REJECT_KINDS, "0.0") | {"score": diverted}
    assert 'tilegate_state{state="running"} 1' in text


def test_a_plc_selects_a_recipe_and_hears_of_one_that_fails(line):
    for _ in range(3):  # as a PLC does in every cycle
        assert mbpoll(line, 100, write=[2]).returncode == 0
    wait_for(lambda: read(line, 6, 2) == [2, 0])
    mbpoll(line, 100, write=[3])
    wait_for(lambda: read(line, 6, 2) == [2, 2])
    assert "Illegal data value" in mbpoll(line, 100, write=[4]).stderr
    assert "Illegal data address" in mbpoll(line, 2, write=[1]).stderr
    assert "Illegal data address" in mbpoll(line, 110, write=[1]).stderr
    assert "Illegal data address" in mbpoll(line, 518, "-c", 10).stderr
    events = wait_for(
        lambda: (found := events_in(line.config.journal.folder))[-1].name == "recipe failed" and found
    )
    assert [(event.detail, event.who) for event in events if event.name == "recipe"] == [
        ("first -> =1+1", "Modbus")
    ]


def test_every_verdict_reaches_the_broker_through_an_outage(line, broker):
    assert broker.status()["state"] == "running"
    broker.stop()
    last = line.status().counts.tiles + 3
    wait_for(lambda: line.status().counts.tiles > last)
    broker.start()
    verdicts = {}

    def all_came():
        verdicts.update(
            (one["sequence"], one) for one in broker.read("works/+/verdict", "-W", 1, *broker.RECORDER)
        )
        return last in verdicts

    wait_for(all_came)
    assert verdicts.keys() >= set(range(1, last + 1))
    for tile in tiles_in(line.config.journal.folder)[:3]:
        sent = verdicts[tile.number]
        assert (sent["verdict"], sent["label"], sent["score"], sent["fate"]) == (*tile[4:7], tile.fate)
        assert sent["rejected_for"] == ("" if tile.verdict == "good" else "score")
    counts = wait_for(lambda: broker.status().get("counts"))
    assert counts["rejected_for"] == dict.fromkeys(REJECT_KINDS, 0) | {"score": counts["diverted"]}


def test_no_tile_is_missed_while_the_console_is_stalled_stopped_or_killed(line, broker):
    port = line.config.console.port
    with (
        socket.create_connection(("127.0.0.1", port)) as slow,
        socket.create_connection(("127.0.0.1", line.config.modbus.port)) as plc,
    ):
        slow.sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n")
        plc.sendall(b"\0\1\0")
        assert fetch(port, "/").status == 200
        assert read(line, 3, 1) == [1]
    console = console_of(line.process.pid)
    console.send_signal(signal.SIGSTOP)
    seen = line.status().counts.tiles
    wait_for(lambda: line.status().counts.tiles >= seen + 3)
    login = ("works/line 1/status", "-C", 2, "-W", 30)
    console.kill()
    assert "offline" in [status["state"] for status in broker.read(*login)]
    wait_for_console(port)
    assert (line.status().state, line.status().counts.uninspected) == ("running", 0)


def test_a_silent_daemon_is_offline_to_all_and_the_console_ends_with_it(line, broker):
    console = console_of(line.process.pid)
    line.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: fetch(line.config.console.port, "/healthz")[:2] == (503, "offline\n"))
    assert not any(read(line)[2:])
    assert "tilegate_up 0" in fetch(line.config.console.port, "/metrics").text
    line.process.kill()
    wait_for(lambda: not console.is_running() or console.status() == "zombie")
    wait_for(lambda: broker.status()["state"] == "offline")


def test_modbus_is_read_only_by_default_and_an_untrusted_broker_gets_nothing(
    tmp_path, model_path, tiles_folder, broker
):
    sections = PLANT.format(console=free_port(), modbus=free_port(), broker=broker.port, folder=broker.folder)
    sections = re.sub("^(allow_writes|ca) .*", "", sections, flags=re.M)
    with started(tmp_path, model_path, tiles_folder, sections) as line:
        assert "Illegal function" in mbpoll(line, 100, write=[2]).stderr
        assert "Illegal function" in mbpoll(line, 0, "-t", 0, write=[1]).stderr
        assert read(line, 6, 2) == [1, 0]
        wait_for(lambda: "certificate verify failed" in line.output)


def test_an_alarms_number_reaches_the_broker_under_python_3_13s_strict_checks(broker, monkeypatch, caplog):
    def as_in_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    login = {"username": "line", "password_file": broker.folder / "password", "ca": broker.folder / "ca.pem"}
    publish = Publisher(MqttSettings(host="localhost", port=broker.port, topic="strict", **login))
    try:
        assert "is connected" in wait_for(lambda: caplog.text)
        alarm = Alarm("encoder", True, "", "", 0, number=41)
        publish(View(Status("fault", False, "", [alarm], Counts(), [], 0, None)), [])
        assert broker.read("strict/status", "-C", 1, "-W", 30)[0]["alarms"][0]["number"] == 41
    finally:
        publish._client.disconnect()


def test_with_a_certificate_the_console_speaks_tls(tmp_path, model_path, tiles_folder, broker):
    certificate, key, port = broker.folder / "certificate.pem", broker.folder / "key.pem", free_port()
    sections = f'[console]\nport = {port}\ncertificate = "{certificate}"\nkey = "{key}"\n'
    with Running(
        write_line(tmp_path, model_path, [*tiles_folder.glob("good/*")][:1], EYE + sections)
    ) as line:
        wait_for(lambda: f"https://127.0.0.1:{port}/" in line.output)
        context = ssl.create_default_context(cafile=broker.folder / "ca.pem")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        client = http.client.HTTPSConnection("localhost", port, context=context)
        client.request("GET", "/")
        assert "Yield this shift" in client.getresponse().read().decode()


def test_grade_sides_and_defects_reach_plc_broker_and_export(tmp_path, demo, broker, capsys):
    rng = np.random.default_rng(0)
    holed = cv2.circle(draw_tile("good", rng, (258, 258)), (64, 192), 1, (70, 75, 80), -1)
    cv2.imwrite(str(tmp_path / "holed.png"), on_belt(holed, (340, 320), rng))
    (model := tmp_path / "demo.tilegate").write_bytes(read_trained(demo.model, read_rules(demo.rules)).pack())
    sections = PLANT.format(console=free_port(), modbus=free_port(), broker=broker.port, folder=broker.folder)
    changes = [("[camera]\n", "[camera]\nmm_per_px = 0.5\n"), ("line 1", "line 2")]
    with Running(
        write_line(tmp_path, Path(model), [tmp_path / "holed.png"], EYE + sections, changes)
    ) as daemon:
        wait_for_console(daemon.config.console.port)
        (sent,) = broker.read("works/line 2/verdict", "-C", 1, "-W", 30)
        words = read(daemon, 200, 32)
    (defect,) = sent["defects"]
    assert (sent["verdict"], sent["grade"], defect["kind"]) == ("good", "second", "pinhole")
    assert sent["size"]["width_mm"] == pytest.approx(129, abs=0.6)
    assert words[2:8] == pytest.approx([2, 1290, 1290, 0, 1, 0], abs=6)
    kind = Inspector(demo.model).manifest.defect_kinds.index("pinhole") + 1
    assert (words[2], words[6], *words[8:11]) == (2, 1, kind, 1, round(10 * defect["length_mm"]))
    assert words[12:] == pytest.approx([250, 750, *[0] * 18], abs=10)
    assert main(["journal", str(daemon.config.journal.folder), "--csv"]) == 0
    row = next(row for row in csv.DictReader(io.StringIO(capsys.readouterr().out)) if row["grade"])
    assert (row["grade"], row["defect_kind"], json.loads(row["defects"])) == ("second", "pinhole", [defect])
    assert float(row["length_mm"]) == pytest.approx(129, abs=0.6)
