"""Each check fails when it should, and says what to do."""

import json
import os
import pwd
import shutil
import sys
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

from deploy.doctor import computer, gpio, links, marks, pace
from deploy.doctor.camera import check_camera
from deploy.doctor.checks import examine
from deploy.install.boot import boot_lines, with_block
from deploy.install.drivers import NEEDS
from deploy.install.wheel import units_folder
from deploy.places import BOOT_CONFIG, SERVICE, UNIT
from edge.cli import main
from edge.config import load_config
from edge.config.camera import CameraSettings
from edge.files.pictures import find_pictures
from tests.deploy.lines import with_wrong_golden, write_own_line
from tests.deploy.stand_in import StandIn
from tests.edge.camera.fake_genicam import use_stock_description

LINE = """
model = "{model}"
belt = {{ speed_mm_s = 500, tile_length_mm = 100, camera_mm = 200 }}
photo_eye = {{ pin = 17 }}
camera = {{ colour = true, mm_per_px = 0.5, width = 400, height = 400, frame_rate = 50, exposure_us = 500 }}
gate = [{{ pin = 22, distance_mm = 900, lead_ms = 20 }}]
signals = {{ line_ok_pin = 24 }}
journal = {{ folder = "journal", quota_mb = 20 }}
runtime_folder = "run"
"""
PERSIST = "/sys/module/pinctrl_rp1/parameters/persist_gpio_outputs"
OLDER_PERSIST = "/sys/module/pinctrl_bcm2835/parameters/persist_gpio_outputs"
DRIVERS = "/sys/bus/platform/drivers"
HEAT = "/sys/class/thermal/thermal_zone0/temp"
TRIGGER = "/sys/module/imx296/parameters/trigger_mode"


@pytest.fixture
def line(tmp_path, model_path):
    def write(old="", new=""):
        (tmp_path / "line.toml").write_text(LINE.format(model=model_path).replace(old, new))
        return tmp_path / "line.toml"

    return write


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """A sound Pi 5, as far as files can make one."""
    pi = StandIn(tmp_path / "pi")
    pi.states = {"enabled", "active"}
    for place, text in {
        "/etc/os-release": 'PRETTY_NAME="Debian 12"\nVERSION_CODENAME=bookworm\n',
        # The kernel also has the driver of older boards, which is idle and which strict_gpiod leaves alone.
        PERSIST: "N\n",
        OLDER_PERSIST: "Y\n",
        f"{DRIVERS}/pinctrl-bcm2835/uevent": "",
        f"{DRIVERS}/pinctrl-bcm2712/107d504100.pinctrl/uevent": "",
        f"{DRIVERS}/brcmstb-gpio/107d508500.gpio/gpiochip10/dev": "254:10\n",
        "/sys/devices/platform/1f000d0000.gpio/gpiochip0/dev": "254:0\n",
        f"{DRIVERS}/pinctrl-rp1/uevent": "",
        HEAT: "52100\n",
        TRIGGER: "0\n",
        UNIT: (units_folder() / SERVICE).read_text(),
        BOOT_CONFIG: with_block("", boot_lines([(22, True), (24, True)])),
    }.items():
        pi.write(place, text)
    pi.link(f"{DRIVERS}/pinctrl-rp1/1f000d0000.gpio", "/sys/devices/platform/1f000d0000.gpio")
    monkeypatch.setattr(pace, "RUNS", 2)
    monkeypatch.setattr(marks, "DIAMETERS_PX", (32,))
    monkeypatch.setattr(gpio, "open_chip", lambda _: SimpleNamespace(close=lambda: None))
    frames = [SimpleNamespace(after_gap=False)]
    monkeypatch.setattr("deploy.doctor.camera.WATCH_S", 0)
    camera = SimpleNamespace(read=lambda _: frames, close=lambda: None, identity=("Raspberry Pi", "imx296"))
    monkeypatch.setattr("deploy.doctor.camera.open_camera", lambda *_, **__: camera)
    return pi


def troubles(pi, path):
    findings = [finding for finding in examine(pi, path) if finding.level in ("warn", "fail")]
    assert all(finding.found and finding.remedy for finding in findings)
    return {
        finding.check: finding.level for finding in findings if finding.check != "rate"
    }  # That is the clock's.


def test_a_sound_pi_has_no_trouble(pi, line):
    assert troubles(pi, line()) == {}


@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        pytest.param(TRIGGER, "1", {"trigger": "fail"}, id="field_failure_2"),
        pytest.param(PERSIST, "Y", {"strict_gpiod": "fail"}, id="field_failure_12"),
        (BOOT_CONFIG, "dtparam=strict_gpiod\ngpio=22=op,dh,pu\ngpio=24=op,dl,pd", {"boot": "fail"}),
        (
            BOOT_CONFIG,
            "dtparam=strict_gpiod\ngpio=22=op,dl,pd\ngpio=24=op,dl,pd\ngpio=17=op,dl",
            {"boot": "fail"},
        ),
        (HEAT, "72000", {"temperature": "warn"}),
        (HEAT, "81000", {"temperature": "fail"}),
        ("/etc/os-release", "VERSION_CODENAME=bullseye", {"os": "warn"}),
        (UNIT, "", {"service": "warn"}),
        pytest.param("/usr/lib/python3/dist-packages/numpy/x", "", {"runtime": "fail"}, id="field_failure_8"),
    ],
)
def test_a_flaw_of_the_device_is_found(pi, line, place, text, expected):
    pi.write(place, text)
    assert troubles(pi, line()) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("distance_mm = 900", "distance_mm = 220", {"first gate": "fail"}),
        ("exposure_us = 500", "exposure_us = 2000", {"motion blur": "warn"}),
        ("exposure_us = 500", "exposure_us = 4000", {"motion blur": "fail"}),
        ("mm_per_px = 0.5,", "", {"scale": "warn"}),
        ("line_ok_pin = 24", "", {"pins": "warn"}),
        ("pin = 22", "pin = 4", {"pins": "warn", "boot": "fail"}),
        ("colour = true", 'colour = true, mode = "external-trigger"', {"trigger": "fail"}),
        ("quota_mb = 20", "quota_mb = 10_000_000", {"disk": "warn"}),
        ("speed_mm_s", "speed", {"configuration": "fail"}),
    ],
)
def test_a_flaw_of_the_configuration_is_found(pi, line, old, new, expected):
    assert troubles(pi, line(old, new)) == expected


@pytest.mark.parametrize(
    ("flags", "level"), [("0x50005", "fail"), ("0x10000", "warn"), ("0x8", "fail"), ("0x80000", "warn")]
)
def test_field_failure_5_low_voltage_and_slowing_are_found(pi, flags, level):
    pi.answers["vcgencmd"] = f"throttled={flags}"
    assert list(computer.check_heat_and_power(pi))[-1].level == level


def test_field_failure_15_and_16_a_model_is_run_on_its_golden_tiles(pi, line, model_path, tmp_path):
    bad = with_wrong_golden(model_path, tmp_path / "bad.tilegate")
    assert troubles(pi, line(str(model_path), str(bad))) == {"model": "fail"}


def test_a_runtime_that_is_missing_is_named_and_the_rest_is_still_checked(pi, line, monkeypatch):
    monkeypatch.setitem(sys.modules, "edge.model.runtime", None)
    pi.write(PERSIST, "Y")
    assert troubles(pi, line()) == {"runtime": "fail", "strict_gpiod": "fail"}


@pytest.mark.parametrize(("setting", "level"), [("N", "ok"), ("Y", "fail"), (None, "warn")])
def test_on_a_pi_4_only_its_own_driver_says_whether_outputs_are_let_go(pi, setting, level):
    pi.path(f"{DRIVERS}/pinctrl-rp1/1f000d0000.gpio").rename(
        pi.path(f"{DRIVERS}/pinctrl-bcm2835/fe200000.gpio")
    )
    pi.write(PERSIST, "Y\n" if setting == "N" else "N\n")
    pi.path(OLDER_PERSIST).unlink()
    if setting:
        pi.write(OLDER_PERSIST, f"{setting}\n")
    assert gpio.check_strict_gpiod(pi).level == level


def test_devices_that_the_service_may_not_open_are_found(pi, line, monkeypatch):
    config, user = (
        load_config(line()),
        SimpleNamespace(pw_name="tilegate", pw_uid=os.getuid() + 1, pw_gid=54321),
    )
    monkeypatch.setattr(pwd, "getpwnam", lambda _: user)
    pi.write("/dev/gpiochip0", "")
    pi.path("/dev/gpiochip0").chmod(0o600)
    assert "may not open" in gpio.check_rights(pi, config).found
    pi.path("/dev/gpiochip0").unlink()
    pi.path("/dev/gpiochip0").symlink_to(os.devnull)
    pi.write("/proc/devices", "Character devices:\n  1 gpiochip\n")
    assert gpio.check_rights(pi, config).level == "ok"
    pi.write("/proc/devices", "Character devices:\n  1 renamed\nBlock devices:\n  1 gpiochip\n")
    assert "DeviceAllow=char-renamed" in gpio.check_rights(pi, config).remedy


def test_the_sums_can_be_checked_by_hand(line):
    config = load_config(line())
    quick, slow = pace.Timing(10, 15, ""), pace.Timing(400, 500, "")
    # 200 mm to the camera, then 500 mm/s for 2.5 frames of 20 ms, twice 15 ms, and the valve's 20 ms.
    assert pace.check_first_gate(config, quick).figures == {"needed_mm": 250}
    assert pace.check_rate(config, quick).figures["tiles_per_minute"] == 300
    assert pace.check_rate(config, slow).figures["tiles_per_minute"] == 150
    assert "100 mm apart" in pace.check_rate(config, slow).remedy
    assert pace.check_blur(config, 0.1).figures == {"blur_px": 2.5}


def test_the_smallest_defect_is_measured():
    class Darkness:
        """Rejects a tile that has lost as much light as a black spot of 20 pixels takes."""

        def judge(self, tile):
            lost = (200 - tile.astype(float)).sum() / 200
            return namedtuple("Verdict", "reject score")(lost > 20, 0)

    tile = np.full((200, 200), 200, np.uint8)
    found = marks.check_smallest_defect(Darkness(), [tile], 0.25, 0.0, False)
    # Half the light of a disc of 8 px is 25, and of 6 px 14. 15% of one of 16 px is 30, and of 11 px 14.
    assert found.figures == {"dark_px": 8, "dark_mm": 2, "faint_px": 16, "faint_mm": 4}
    assert marks.check_smallest_defect(Darkness(), [tile[:16]], 0.25, 0.0, False).level == "warn"


def test_the_command_passes_a_mock_line_and_fails_one_without_its_pictures(
    tmp_path, model_path, tiles_folder, capsys
):
    path = write_own_line(
        tmp_path, model_path, find_pictures(tiles_folder / "good")[:2], [("_mm = 1000", "_mm = 9000")]
    )
    assert main(["doctor", "-c", str(path), "--json"]) == 0
    found = {line["check"]: line for line in map(json.loads, capsys.readouterr().out.splitlines())}
    assert found["scale"]["figures"] == {"mm_per_px": 160 / 256}
    assert found["smallest defect"]["figures"]["dark_mm"] > 0
    shutil.rmtree(tmp_path / "pictures")
    (tmp_path / "pictures").mkdir()
    assert main(["doctor", "-c", str(path)]) == 1
    assert "-> Correct `folder` in [camera]." in capsys.readouterr().out


USB = "/sys/bus/usb/devices/2-1"
ON_USB = {
    f"{USB}/2-1:1.0/bInterfaceClass": "ef\n",
    f"{USB}/2-1:1.0/bInterfaceSubClass": "05\n",
    f"{USB}/speed": "5000\n",
    f"{USB}/busnum": "2\n",
    f"{USB}/devnum": "3\n",
    "/dev/bus/usb/002/003": "",
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, {}),
        ({links.RECEIVE_BYTES: "212992\n"}, {"camera link": "warn"}),
        ({UNIT: NEEDS["picamera2"].unit}, {"service": "fail"}),
        (ON_USB, {}),
        (ON_USB | {f"{USB}/speed": "480\n"}, {"camera link": "warn"}),
        (ON_USB | {links.USBFS_MB: "4\n"}, {"camera link": "fail"}),
    ],
)
def test_a_genicam_camera_s_link_is_examined_and_no_imx296_is_asked_for(pi, line, files, expected):
    for place, text in ({UNIT: NEEDS["genicam"].unit, links.RECEIVE_BYTES: "16777216\n"} | files).items():
        pi.write(place, text)
    path = line(
        "colour = true", 'colour = true, driver = "genicam", device = "Fake_1", mode = "external-trigger"'
    )
    assert troubles(pi, path) == expected
    assert links.usb_nodes(pi) == [pi.path(place) for place in files if str(place).startswith("/dev")]


def test_the_fake_genicam_camera_is_named_and_its_frames_are_counted(monkeypatch):
    use_stock_description()
    monkeypatch.setattr("deploy.doctor.camera.WATCH_S", 0.1)
    finding = check_camera(CameraSettings(driver="genicam", device="Fake_1", width=64, height=64), None)
    assert finding.found.startswith("Aravis Fake: ") and "frames of 64x64" in finding.found
