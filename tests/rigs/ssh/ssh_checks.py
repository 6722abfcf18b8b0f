"""Push, rollback and pull over a real sshd on loopback, to a daemon that is sorting tiles."""

import getpass
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from deploy.models import change
from edge.daemon.control import LabelTile, ask
from edge.files.pictures import find_pictures
from edge.terms.defects import Marking
from tests.deploy.lines import free_port, id_of, journal_of, variant, with_wrong_golden, write_own_line
from tests.edge.daemon.running import Running, wait_for
from training.data.dataset import read_dataset

PROGRAM = Path(sys.executable).with_name("tilegate")
# tilegate, killed just before its Nth step that could change anything: a file, or a word with the daemon.
DOOMED = """#!{python}
import itertools, os, sys
from edge.cli import main
steps = itertools.count(1)
def watch(event, arguments):
    writes = event == "open" and arguments[2] & os.O_CREAT and "__pycache__" not in str(arguments[0])
    if (writes or event in ("os.rename", "os.remove", "os.mkdir", "socket.connect")) and next(steps) == {step}:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
sys.exit(main())
"""


@pytest.fixture(scope="module")
def ssh_config(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ssh"), free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\nLogLevel ERROR\n"
        f"SetEnv HOME={folder}\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host down\nPort {free_port()}\nHost *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known\nBatchMode yes\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"]) as sshd:
        try:
            wait_for(
                lambda: subprocess.run(["ssh", "-qF", folder / "config", "line", "true"]).returncode == 0
            )
            yield folder / "config"
        finally:
            sshd.terminate()


@pytest.fixture
def daemon(tmp_path, model_path, tiles_folder):
    """At the end, every tile that went by must have been inspected."""
    changes = [("distance_mm = 1000", "distance_mm = 4000"), ("pulse_ms = 20", "pulse_ms = 60")]
    line = write_own_line(tmp_path / "line", model_path, find_pictures(tiles_folder / "good"), changes)
    with Running(line) as daemon:
        daemon.wait_for_state("running")
        yield daemon
        wait_for(lambda: daemon.status().counts.tiles)
        status = daemon.status()
        print(f"\n{status.counts}")
        assert (status.state, status.counts.uninspected) == ("running", 0)


@pytest.fixture
def deploy(ssh_config, daemon):
    def start(*words, program=PROGRAM):
        options = ["-F", ssh_config, "--device-config", daemon.path, "--device-program", program, "--json"]
        command = [PROGRAM, "deploy", *words, *options]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )

    return start


@pytest.fixture
def other(model_path, tmp_path):
    return variant(model_path, tmp_path / "it's $(other).tilegate", seed=7)


def reports(process):
    return [json.loads(line) for line in process.communicate()[0].splitlines()]


def models(daemon):
    """The one that is running, and the one that a restart would load."""
    wait_for(lambda: not daemon.status().switching)
    return daemon.status().model, id_of(daemon.config.model)


def test_push_status_and_rollback(deploy, daemon, model_path, other, tmp_path):
    first, second = id_of(model_path), id_of(other)
    pushing = deploy("push", other, "down", "line")
    assert [(report["host"], report["ok"]) for report in reports(pushing)] == [
        ("down", False),
        ("line", True),
    ]
    assert pushing.returncode == 1 and models(daemon) == (second, second)

    (refusal,) = reports(deploy("push", with_wrong_golden(model_path, tmp_path / "bad.tilegate"), "line"))
    assert "bad.tilegate fails on its golden tiles" in refusal["message"]
    (status,) = reports(deploy("status", "line"))
    assert (status["state"], status["model"], status["earlier"]) == ("running", second, [first])
    assert other.name in status["message"]

    assert reports(deploy("rollback", "line"))[0]["ok"] and models(daemon) == (first, first)
    wait_for(lambda: {"push", "rollback"} <= {event.name for event in journal_of(daemon.config)[1]})


def test_a_pull_brings_the_marks_and_takes_back_what_was_withdrawn(ssh_config, daemon, tmp_path):
    def review_and_pull(label, *marks):
        def reviews():
            return sum(event.name == "review" for event in journal_of(daemon.config)[1])

        before = reviews()
        ask(daemon.config.runtime_folder, LabelTile(tile=tile.id, label=label, marks=marks))
        wait_for(lambda: reviews() > before)
        options = ["-F", ssh_config, "--device-config", daemon.path, "--device-program", PROGRAM]
        subprocess.run([PROGRAM, "deploy", "pull", "line", "-o", tmp_path / "pulled", *options], check=True)

    tile = wait_for(lambda: next((tile for tile in journal_of(daemon.config)[0] if tile.picture), None))
    wait_for((daemon.config.journal.folder / "pictures" / tile.picture).exists)
    marks = Marking("crack", (0.1, 0.2, 0.4, 0.3)), Marking("it's $(a) stain", (0.5, 0.5, 0.75, 0.9))
    review_and_pull("crack", *marks)
    pulled = read_dataset(tmp_path / "pulled")
    assert pulled.labels == ["crack"]
    assert [(mark.kind, [*mark.outline[0], *mark.outline[2]]) for mark in pulled.marks[pulled.names[0]]] == [
        (mark.kind, pytest.approx(mark.box, abs=0.01)) for mark in marks
    ]
    review_and_pull(None)
    assert not list((tmp_path / "pulled/crack").iterdir())


@pytest.mark.parametrize("action", ["push", "rollback"])
def test_killed_on_the_device_before_each_step(deploy, daemon, model_path, other, tmp_path, action):
    first, second, outcomes = id_of(model_path), id_of(other), []
    for step in itertools.count(1):
        change.push(daemon.config, model_path.read_bytes(), "first")
        if action == "rollback":
            change.push(daemon.config, other.read_bytes(), "second")
        (doomed := tmp_path / "doomed").write_text(DOOMED.format(python=sys.executable, step=step))
        doomed.chmod(0o755)
        (report,) = reports(deploy(action, *[other] * (action == "push"), "line", program=doomed))
        outcomes.append(models(daemon))
        if report["ok"]:
            break
    print(f"\n{action} was killed at {step - 1} points")
    old, new = (first, second) if action == "push" else (second, first)
    assert set(outcomes) == {(old, old), (new, old), (new, new)}
    assert not list(daemon.config.model.parent.rglob("*.tmp"))


def test_killed_on_the_workstation_at_any_time(deploy, daemon, model_path, other):
    began_s = time.monotonic()
    assert reports(deploy("push", other, "line"))[0]["ok"]
    whole_s = time.monotonic() - began_s
    for step in range(20):
        with deploy("push", (model_path, other)[step % 2], "line") as pushing:
            time.sleep(whole_s * step / 20)
            os.killpg(pushing.pid, signal.SIGKILL)
        assert set(models(daemon)) <= {id_of(model_path), id_of(other)}
    assert reports(deploy("push", other, "line"))[0]["ok"]


@pytest.mark.parametrize("share", [0, 0.5, 0.9999])
def test_a_connection_that_breaks_while_the_model_is_on_its_way(ssh_config, daemon, model_path, other, share):
    content = other.read_bytes()
    push = [PROGRAM, "deploy", "push", "other", "--from-stdin", "--config", daemon.path]
    done = subprocess.run(
        ["ssh", "-F", ssh_config, "line", *push], input=content[: int(len(content) * share)]
    )
    assert done.returncode == 1 and models(daemon) == (id_of(model_path),) * 2
