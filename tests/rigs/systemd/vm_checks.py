"""The installer's result under real systemd. The checks follow on from each other, in one VM.

The venv is made from a kit in a chroot without network, since pip takes minutes under emulation.
Everything else is done from here, over ssh.
"""

import json
import shutil
import subprocess
import sys

import pytest

from tests.deploy.lines import id_of, variant
from tests.rigs.systemd.conftest import RIG
from tests.rigs.systemd.vm import Vm

# A slow belt, for a processor that is emulated.
LINE = """
model = "model.tilegate"
belt = { speed_mm_s = 50, tile_length_mm = 100, camera_mm = 60, run_up_s = 0 }
photo_eye = { pin = 17 }
camera = { folder = "/srv/tiles", colour = true }
gate = [{ pin = 22, distance_mm = 400 }, { name = "B", pin = 5, distance_mm = 500, takes = "passes", active_high = false }]
signals = { line_ok_pin = 24, line_ok_ms = 5000 }
console = { port = 8080 }
mock = {}
"""
# systemd goes on to this second hook only if the unit's own has succeeded.
WITNESS = "[Service]\nExecStopPost=/bin/echo outputs are off after $SERVICE_RESULT\n"
TRIGGER = "/sys/module/imx296/parameters/trigger_mode"
STAND_IN = "/sys/module/kernel/parameters/panic"


@pytest.fixture(scope="module")
def vm(root, kit, tiles_folder, tmp_path_factory):
    shutil.copy(kit, root.path / "kit.pyz")
    shutil.copytree(tiles_folder, root.path / "srv/tiles")
    root.run("chmod -R a+rX /srv/tiles")
    assert "The line is not started yet" in root.run("python3 /kit.pyz --yes")
    dropped_in = root.path / "etc/systemd/system/tilegate.service.d"
    dropped_in.mkdir()
    (dropped_in / "witness.conf").write_text(WITNESS)
    scratch = tmp_path_factory.mktemp("vm")
    vm = Vm(RIG, root.path, scratch)
    try:
        vm.wait_until("test $(systemctl is-system-running) != starting")
        yield vm
        print(vm.run("sudo journalctl -u tilegate -o short-monotonic"))
    finally:
        vm.close()
        (scratch / "root.img").unlink()


def deploy(vm, *words):
    command = [sys.executable, "-m", "edge", "deploy", *words, "-F", vm.ssh_config]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    assert done.returncode == 0
    return done.stdout


def show(vm, name):
    return vm.run(f"systemctl show --value -p {name} tilegate")


def wait_for_a_new_daemon(vm, old_pid):
    vm.wait_until(
        f"systemctl is-active tilegate && test $(systemctl show --value -p MainPID tilegate) != {old_pid}"
    )


def test_one_command_from_the_workstation_starts_the_line(vm, model_path, tmp_path):
    (config := tmp_path / "line's.toml").write_text(LINE)
    assert show(vm, "ActiveState") == "inactive"
    assert vm.run("stat -c %U:%G /run/tilegate") == "tilegate:tilegate"
    deploy(vm, "install", "vm", "--config", config, "--model", model_path, "--yes")
    assert (show(vm, "ActiveState"), show(vm, "Type"), show(vm, "UnitFileState")) == (
        "active",
        "notify",
        "enabled",
    )
    assert "gpio=5=op,dh,pu\ngpio=22=op,dl,pd\ngpio=24=op,dl,pd" in vm.run("cat /boot/firmware/config.txt")
    assert vm.run("ls -d /var/tmp/tilegate* 2>/dev/null; true") == ""
    vm.log_out()  # so that pi's new group takes effect
    vm.wait_until("true")


def test_systemd_has_nothing_to_say_about_the_unit(vm):
    assert vm.run("sudo systemd-analyze verify /etc/systemd/system/tilegate.service") == ""
    print(vm.run("systemd-analyze security tilegate | tail -1"))


def test_only_the_controller_has_real_time_priority_and_none_is_root(vm):
    threads = [line.split() for line in vm.run("ps -L -u tilegate -o pid=,cls=").splitlines()]
    assert {pid for pid, policy in threads if policy == "FF"} == {show(vm, "MainPID")}
    assert len({pid for pid, _ in threads}) >= 3
    group = "/sys/fs/cgroup/system.slice/tilegate.service/cgroup.procs"
    assert set(vm.run(f"ps -o user= -p $(paste -sd, {group})").split()) == {"tilegate"}


def test_the_console_answers_from_inside_the_sandbox(vm):
    ask = r"exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3"
    vm.wait_until(f"{ask} && head -1 <&3 | grep 200")


def test_a_second_install_changes_nothing(vm):
    pid = show(vm, "MainPID")
    said = deploy(vm, "install", "vm")
    assert "Nothing to change" in said and "line.toml is kept" in said
    assert show(vm, "MainPID") == pid


def test_the_engineer_can_push_and_read_the_journal_without_sudo(vm, model_path, tmp_path):
    pid, other = show(vm, "MainPID"), variant(model_path, tmp_path / "other.tilegate", seed=7)
    assert f"{id_of(other)} is running" in deploy(vm, "push", other, "vm")
    assert "is running" in deploy(vm, "push", "--shadow", model_path, "vm")
    status = json.loads(deploy(vm, "status", "vm", "--json"))
    assert (status["model"], status["shadow"]) == (id_of(other), id_of(model_path))
    assert "push" in vm.wait_until("tilegate journal --json | grep -o '\"actions\":{[^}]*push'")
    deploy(vm, "rollback", "--shadow", "vm")
    assert show(vm, "MainPID") == pid


@pytest.mark.parametrize(("blow", "result"), [("STOP", "watchdog"), ("KILL", "signal")])
def test_it_is_restarted_after_its_stop_hook(vm, blow, result):
    def hooks():
        return vm.run("sudo journalctl -u tilegate -o cat").count(f"outputs are off after {result}")

    pid, before = show(vm, "MainPID"), hooks()
    vm.run(f"sudo kill -{blow} {pid}")
    wait_for_a_new_daemon(vm, pid)
    assert hooks() == before + 1


def test_an_upgrade_restarts_the_line(vm):
    pid = show(vm, "MainPID")
    vm.run("sudo sed -i s/^Description=.*/Description=older/ /etc/systemd/system/tilegate.service")
    assert "The line stops for some seconds" in deploy(vm, "install", "vm", "--yes")
    assert show(vm, "ActiveState") == "active" and show(vm, "MainPID") != pid


def test_the_sandbox_lets_the_daemon_set_the_trigger_mode_and_no_more(vm):
    """This kernel has no camera driver, so another module's parameter stands in for the trigger mode."""
    attempt = (
        f"echo 7 >{STAND_IN} && ! touch /etc/tilegate/x && ! touch /opt/tilegate/x && ! ls /home/pi && "
        "! head -c0 /dev/fuse"
    )
    unit = vm.run("cat /etc/systemd/system/tilegate.service").replace(TRIGGER, STAND_IN).splitlines()
    kept = [
        line
        for line in unit
        if not line.startswith(("Type", "Restart=", "ExecStart=", "ExecStop", "Watchdog"))
    ]
    trial = "\n".join([*kept, "[Service]", "Type=oneshot", f"ExecStart=/bin/sh -c '{attempt}'", ""])
    vm.run("sudo mknod -m 666 /dev/fuse c 10 229; sudo modprobe fuse; head -c0 /dev/fuse")
    vm.run("sudo tee /etc/systemd/system/trial.service >/dev/null", trial.encode())
    vm.run("sudo systemctl start trial || { sudo journalctl -u trial; false; }")
    assert vm.run(f"cat {STAND_IN}") == "7"


def test_the_engineer_changes_product_and_collects_and_a_backup_brings_it_all_back(vm, tmp_path):
    vm.run(
        "tilegate recipe copy default long && echo 'belt = { tile_length_mm = 130 }' | tilegate recipe set long -"
    )
    assert "on `long`" in vm.run("tilegate recipe use long")
    # The kills have left alarms, and a fault holds the belt.
    vm.run("tilegate acknowledge $(tilegate status | sed -n 's/.*tilegate acknowledge //p')")
    assert "Saved 1 pictures" in vm.run("tilegate capture tiles mixed --tiles 1")
    vm.run("echo long enough | sudo tilegate password ann")
    before = vm.run("tilegate recipe list")
    assert "2 recipes, the console's operators" in deploy(vm, "backup", tmp_path / "line.zip", "vm")
    vm.run(
        "sudo systemctl disable --now tilegate && sudo sh -c 'rm -r /etc/tilegate/* /var/lib/tilegate/models/*'"
    )
    deploy(vm, "restore", tmp_path / "line.zip", "vm", "--yes")
    assert (show(vm, "ActiveState"), vm.run("tilegate recipe list")) == ("active", before)
    assert "recipe  long" in vm.run("tilegate status")
    assert vm.run("sudo -u tilegate tilegate password") == "ann"
    assert "its earlier settings, is running" in deploy(vm, "rollback", "--recipe=long", "vm")


def test_uninstall_stops_the_line_and_keeps_what_the_user_made(vm):
    deploy(vm, "uninstall", "vm", "--yes")
    assert "outputs are off after success" in vm.run("sudo journalctl -u tilegate -o cat | tail -5")
    vm.run("! pgrep -u tilegate && ! ls /opt/tilegate && ! grep tilegate /boot/firmware/config.txt")
    vm.run("ls /etc/tilegate/line.toml /var/lib/tilegate/models/default.tilegate")
