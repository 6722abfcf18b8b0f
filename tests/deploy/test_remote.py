"""What is said to ssh. Its stand-in hands the command to a shell, as sshd does; `make test-ssh` has the real one."""

import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from deploy.install import send
from edge.cli import main
from tests.deploy.lines import id_of, write_own_line

SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
echo "$2" >>"$CALLS"
[ "$2" != down ] || { echo "ssh: connect to host down port 22: No route to host" >&2; exit 255; }
echo "Welcome from .bashrc"
cd "$DEVICES/$2" && exec sh -c "$3"
"""
AWKWARD = "-it's $(touch pwned) `touch pwned`; *"


@pytest.fixture
def devices(tmp_path, model_path, monkeypatch):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DEVICES", str(tmp_path))
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    for host in ("pi@one", "two"):
        write_own_line(tmp_path / host, model_path, []).rename(tmp_path / host / AWKWARD)
    return tmp_path


def deploy(*words):
    program = Path(sys.executable).with_name("tilegate")
    return main(["deploy", *map(str, words), f"--device-program={program}", f"--device-config={AWKWARD}"])


def test_one_device_s_failure_does_not_stop_the_rest_and_names_stay_text(devices, other_model, capsys):
    model = devices / f"{AWKWARD}.tilegate"
    model.write_bytes(other_model.read_bytes())
    assert deploy("push", model, f"--recipe={AWKWARD}", "pi@one", "down", "--json", "two") == 1
    said = capsys.readouterr()
    reports = [json.loads(line) for line in said.out.splitlines()]
    assert [(report["host"], report["ok"]) for report in reports] == [
        ("pi@one", True),
        ("down", False),
        ("two", True),
    ]
    assert "No route to host" in reports[1]["message"] and "1 of 3 devices failed: down" in said.err
    assert id_of(devices / "two/models" / model.name) == id_of(other_model)
    assert not list(devices.rglob("pwned"))


def test_recipes_and_backups_cross_ssh_whole(devices, model_path, monkeypatch, capsys):
    def recipe(action, *words):
        program = Path(sys.executable).with_name("tilegate")
        options = ["--host=two", f"--device-program={program}", f"--device-config={AWKWARD}"]
        assert main(["recipe", action, *options, *["--"] * bool(words), *words]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(devices)
    (devices / "own.toml").write_text("[belt]\ntile_length_mm = 120")
    recipe("copy", "default", AWKWARD)
    recipe("set", AWKWARD, "own.toml")
    recipe("export", AWKWARD, "out.tilegate")
    assert (devices / "out.tilegate").read_bytes() == (
        devices / f"two/models/{AWKWARD}.tilegate"
    ).read_bytes()
    assert "120 mm long" in recipe("list")
    assert deploy("backup", "two.zip", "two") == 0
    assert "2 recipes" in capsys.readouterr().out
    assert not list(devices.rglob("pwned"))


def test_a_device_s_own_refusal_and_a_missing_install_are_told(devices, capsys):
    assert deploy("rollback", "two") == 1
    assert "two: FAILED. There is no earlier model" in capsys.readouterr().out
    assert main(["deploy", "status", "two", "--device-program", str(devices / "nothing")]) == 1
    assert "Run `tilegate deploy install two`" in capsys.readouterr().out


@pytest.mark.parametrize("host", ["-oProxyCommand=touch pwned", "a b", "a;b", "$(x)", "", "pi@x\n"])
def test_what_is_no_host_name_never_reaches_ssh(devices, host, capsys):
    assert main(["deploy", "status", "--", host]) == 1
    assert "is no host name" in capsys.readouterr().out
    assert not (devices / "calls").exists()


def test_a_file_that_is_no_model_is_not_sent(devices, capsys):
    assert deploy("push", devices / "ssh", "two") == 1
    assert "not a tilegate model" in capsys.readouterr().err
    assert not (devices / "calls").exists()


def test_a_kit_is_run_beside_its_files_and_then_removed(devices, model_path, monkeypatch, capfd):
    monkeypatch.setattr(send, "_RUN", send._RUN.replace("$sudo /usr/bin/python3", sys.executable))
    with zipfile.ZipFile(devices / "kit.pyz", "w") as kit:
        kit.writestr("tilegate.whl", "")
        kit.writestr(
            "__main__.py",
            "import os, sys; print(os.getcwd(), os.listdir('model'), sys.argv[1:]); sys.exit(3)",
        )
    model = devices / AWKWARD
    model.write_bytes(model_path.read_bytes())
    assert (
        main(
            [
                "deploy",
                "install",
                "two",
                "--kit",
                str(devices / "kit.pyz"),
                "--model",
                str(model),
                "--dry-run",
            ]
        )
        == 3
    )
    folder, _, rest = capfd.readouterr().out.splitlines()[-1].partition(" ")
    assert rest == f"{[AWKWARD]} {['install', f'--model=model/{AWKWARD}', '--dry-run']}"
    assert not Path(folder).exists()
