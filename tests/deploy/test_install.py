"""The installer's decisions, on a stand-in. `make test-systemd` runs it on a real Debian."""

import contextlib
import os
from argparse import Namespace

import pytest

from deploy.install import release
from deploy.install.boot import with_block, without_block
from deploy.install.installer import Installer
from deploy.install.plan import carry_out
from deploy.install.uninstaller import uninstall_actions
from deploy.install.wheel import Wheel
from deploy.places import BOOT_CONFIG, CONFIG, HOME, MODEL, PROGRAM, RELEASES, SYSCTL, UDEV_RULES, UNIT, VENV
from edge.terms.errors import TilegateError
from tests.deploy.stand_in import BOOT, StandIn

YES = Namespace(dry_run=False, yes=True)
LINE = """\ufeffmodel = 'C:\\models\\mine.tilegate'  # on the workstation
belt = { speed_mm_s = 500, tile_length_mm = 150 }
photo_eye = { pin = 17 }
camera = { colour = true }
gate = [{ pin = 6, distance_mm = 600, active_high = false }]
"""


@pytest.fixture
def pi(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "sync", lambda: None)
    monkeypatch.setenv("SUDO_USER", "ana")
    new_code(monkeypatch, b"first")
    return StandIn(tmp_path / "pi")


@pytest.fixture
def config(tmp_path):
    (tmp_path / "mine.toml").write_text(LINE)
    return tmp_path / "mine.toml"


@pytest.fixture
def installed(pi, config, model_path):
    install(pi, config=config, model=model_path)
    return pi


def new_code(monkeypatch, content):
    monkeypatch.setattr(release, "own_wheel", lambda: Wheel("tilegate-1-py3-none-any.whl", content))


def install(pi, args=YES, **given):
    installer = Installer(pi, **given)
    carry_out(installer.actions, installer.notes, args)
    return installer


def files(pi):
    return {path: path.read_bytes() for path in pi.path("/").rglob("*") if path.is_file()}


def test_one_command_goes_from_blank_to_running_and_a_second_changes_nothing(installed, config, model_path):
    assert installed.states == {"enabled", "active"}
    assert {"python3-picamera2", "python3-lgpio", "v4l-utils"} <= installed.packages
    assert installed.groups == {"tilegate": ["gpio", "video", "input"], "ana": ["tilegate"]}
    assert installed.read(CONFIG).startswith(f'model = "{MODEL}"\nbelt')
    assert "dtparam=strict_gpiod\ngpio=6=op,dh,pu\n" in installed.read(BOOT_CONFIG)
    assert Installer(installed, config=config, model=model_path).actions == []


def test_field_failure_8_pip_is_held_to_the_system_s_numpy_and_gets_tilegate_as_a_file(installed):
    ((*_, wheel, numpy),) = installed.ran("--only-binary=:all:")
    assert (numpy, wheel.startswith(str(installed.path(RELEASES)))) == ("numpy==1.24.2", True)
    assert installed.ran("--system-site-packages")


@pytest.mark.parametrize("answer", ["", "n", EOFError, "dry run", "no root"])
def test_the_plan_comes_first_and_nothing_changes_without_a_yes(pi, monkeypatch, capsys, answer):
    def reply(_):
        if answer is EOFError:
            raise EOFError
        return answer if answer in ("", "n") else "y"

    monkeypatch.setattr("builtins.input", reply)
    monkeypatch.setattr(os, "geteuid", lambda: int(answer == "no root"))
    before, args = files(pi), Namespace(dry_run=answer == "dry run", yes=False)
    with contextlib.nullcontext() if args.dry_run else pytest.raises(TilegateError):
        install(pi, args)
    assert "1. Install with apt: python3-numpy, python3-picamera2" in capsys.readouterr().out
    assert files(pi) == before
    assert {command[0] for command in pi.commands} <= {"dpkg", "dpkg-query", "id", "systemctl"}
    assert not pi.states


def test_without_a_model_nothing_starts_and_the_example_s_pins_are_left_alone(pi, config, model_path):
    assert "not started yet" in install(pi).outlook()[1]
    assert not pi.states and "gpio=" not in pi.read(BOOT_CONFIG)
    assert Installer(pi).actions == []
    install(pi, config=config, model=model_path)
    assert pi.states == {"enabled", "active"}


def test_the_device_s_configuration_and_model_are_kept_and_the_boot_pins_follow(
    installed, config, other_model
):
    installed.write(CONFIG, edited := installed.read(CONFIG).replace("pin = 6", "pin = 5"))
    model = installed.path(MODEL).read_bytes()
    assert len(install(installed, config=config, model=other_model).notes) == 2
    assert (installed.read(CONFIG), installed.path(MODEL).read_bytes()) == (edited, model)
    assert "gpio=5=" in installed.read(BOOT_CONFIG) and "gpio=6=" not in installed.read(BOOT_CONFIG)
    assert not installed.ran("restart")


def test_a_wrong_configuration_is_not_left_on_the_device(pi, config):
    config.write_text(LINE.replace("speed_mm_s", "sped_mm_s"))
    with pytest.raises(TilegateError, match="sped_mm_s"):
        install(pi, config=config)
    assert not list(pi.path(CONFIG.parent).iterdir())


def test_a_first_model_that_fails_is_not_left_on_the_device(pi, config):
    with pytest.raises(TilegateError, match=r"^mine\.toml is damaged"):
        install(pi, config=config, model=config)
    assert not pi.path(MODEL).exists() and not pi.states


def test_an_upgrade_restarts_the_line_and_keeps_one_release_before(installed, monkeypatch):
    for code in (b"second", b"third"):
        before = installed.path(VENV).resolve()
        new_code(monkeypatch, code)
        install(installed)
    assert set(installed.path(RELEASES).iterdir()) == {before, installed.path(VENV).resolve()}
    assert len(installed.ran("restart")) == 2


@pytest.mark.parametrize("failing", ["pip", "model", "start"])
def test_an_upgrade_that_fails_leaves_the_line_on_its_release(installed, monkeypatch, failing):
    before = installed.path(VENV).resolve()
    new_code(monkeypatch, b"second")
    if failing == "model":
        installed.path(MODEL).write_bytes(b"of no use to the new code")
    else:
        installed.failing = {
            "--no-cache-dir" if failing == "pip" else release.Release(installed, None).place.name
        }
    with pytest.raises(TilegateError):
        install(installed)
    assert installed.path(VENV).resolve() == before
    assert len(installed.ran("restart")) == (2 if failing == "start" else 0)


def test_a_kit_touches_no_network_and_names_the_packages_that_the_image_lacks(pi, tmp_path):
    (tmp_path / "pip-26.whl").touch()
    pi.packages = {"python3-numpy", "python3-lgpio", "v4l-utils"}
    with pytest.raises(TilegateError, match=r"sudo apt install python3-picamera2$"):
        Installer(pi, wheels=tmp_path)
    pi.packages.add("python3-picamera2")
    install(pi, wheels=tmp_path)
    assert pi.ran("--no-index") and not pi.ran("apt-get")
    assert Installer(pi).actions == []


def test_a_32_bit_system_is_refused(pi):
    pi.answers["dpkg"] = "armhf"
    with pytest.raises(TilegateError, match="64-bit"):
        Installer(pi)


@pytest.mark.parametrize("purge", [False, True])
def test_uninstall_keeps_the_user_s_files_unless_it_purges(installed, purge):
    carry_out(uninstall_actions(installed, purge), [], YES)
    assert not installed.states and uninstall_actions(installed, purge) == []
    assert not any(os.path.lexists(installed.path(place)) for place in (HOME, UNIT, PROGRAM))
    assert installed.path(CONFIG).exists() == installed.path(MODEL).exists() == (not purge)
    assert installed.read(BOOT_CONFIG) == f"{BOOT}\n[all]\n"


def test_the_boot_block_is_rewritten_in_place_and_half_of_one_is_not_guessed_at():
    text = with_block("[all]\n", ["a"]) + "mine=1\n"
    assert with_block(text, ["b"]) == text.replace("\na\n", "\nb\n")
    assert without_block(text) == "[all]\nmine=1\n"
    with pytest.raises(TilegateError, match="BEGIN and END"):
        with_block(text.replace("# END tilegate\n", ""), ["b"])


def test_the_packages_the_rights_and_the_sandbox_follow_the_camera_s_driver(pi, config, model_path):
    config.write_text(LINE.replace("colour = true", 'colour = true, driver = "genicam"'))
    install(pi, config=config, model=model_path)
    assert {"python3-gi", "gir1.2-aravis-0.8", "python3-lgpio"} <= pi.packages
    assert not {"python3-picamera2", "v4l-utils"} & pi.packages
    assert "char-usb_device" in pi.read(UNIT) and 'GROUP="video"' in pi.read(UDEV_RULES)
    assert "rmem_max" in pi.read(SYSCTL) and pi.ran("udevadm")
    assert Installer(pi).actions == []

    pi.write(CONFIG, pi.read(CONFIG).replace("genicam", "picamera2"))
    install(pi)
    assert "python3-picamera2" in pi.packages and ["systemctl", "restart", "tilegate.service"] in pi.commands
    assert "char-usb_device" not in pi.read(UNIT) and not pi.read(UDEV_RULES) + pi.read(SYSCTL)
