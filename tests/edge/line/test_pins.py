"""gpiozero's real lgpio pins, over a stand-in for lgpio."""

import gc
import os
import struct
import sys
from pathlib import Path

import pytest
from gpiozero.pins.local import LocalPiFactory

from edge.config.line import EncoderSettings, EyeSettings, SignalSettings
from edge.line import chip, kernel_encoder
from edge.line.controller import Controller
from edge.line.pins import Edge, open_pins
from edge.sim.mock_pins import MockPins
from edge.terms.errors import TilegateError
from edge.terms.units import S
from tests.edge.line.bench import ENCODER, gate, line

PULL_UP, PULL_DOWN = 32, 64


class Pi:
    """A Pi 5 whose header is gpiochip4, with an active-low relay on pin 5."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        source = Path(__file__).with_name("lgpio_stand_in.py").read_text()
        chips = {0: "gpio-brcmstb@107d508500", 2: None, 4: "pinctrl-rp1"}
        (folder / "lgpio.py").write_text(f"{source}\nlabels.update({chips})")
        for number in chips:
            (folder / f"gpiochip{number}").touch()
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setattr(chip, "DEVICES", folder)
        monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda _: 0xC04170)
        self.config = line(
            gate(),
            gate(name="relay", pin=5, classes=("stain",), active_high=False),
            encoder=ENCODER,
            photo_eye=EyeSettings(pin=17, active_high=False),
            signals=SignalSettings(light_pin=26),
            runtime_folder=folder / "run",
        )

    def calls(self, pin):
        return [call[1:] for call in sys.modules["lgpio"].calls if call[0] == pin]


@pytest.fixture
def pi(tmp_path, monkeypatch):
    yield Pi(tmp_path, monkeypatch)
    for name in ("lgpio", "gpiozero.pins.lgpio", "edge.line.steady_pins"):
        sys.modules.pop(name, None)


def test_field_failure_9_lgpio_gets_a_writable_folder(pi):
    here = Path.cwd()
    with open_pins(pi.config):
        assert ((pi.folder / "run/.lgd-nfy0").exists(), Path.cwd()) == (True, here)


def test_field_failure_9_no_other_pin_library_stands_in(pi, monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", None)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    with pytest.raises(TilegateError, match="apt install python3-lgpio"), open_pins(pi.config):
        pass


def test_field_failure_10_the_chip_is_found_by_its_label(pi):
    with open_pins(pi.config):
        assert {call[1] for pin in (5, 17, 22) for call in pi.calls(pin) if len(call) > 2} == {4}
    (pi.folder / "gpiochip4").unlink()
    with pytest.raises(TilegateError, match=r"gpiochip2: can not open.*group `gpio`"), open_pins(pi.config):
        pass


def test_field_failure_11_an_output_is_claimed_once_and_at_its_idle_level(pi):
    with open_pins(pi.config):
        assert pi.calls(5) == [("output", 4, PULL_UP, 1)]
        assert pi.calls(22) == [("output", 4, PULL_DOWN, 0)]


def test_field_failure_13_outputs_are_left_idle_and_never_floating(pi):
    with pytest.raises(ZeroDivisionError), open_pins(pi.config) as pins:
        pins.set("gate:relay", True)
        raise ZeroDivisionError
    assert pi.calls(5)[1:] == [("write", 0), ("write", 1)]
    assert pi.calls(26)[1:] == [("write", 1), ("write", 0)]


def test_edges_keep_the_kernels_time_and_the_sensors_polarity(pi):
    with open_pins(pi.config) as pins:
        gc.collect()
        assert (pins.eye_blocked, pins.wait(0)) == (False, [])
        assert pi.calls(27)[-1] == ("alert", 4, PULL_DOWN, 1)
        sys.modules["lgpio"].callbacks[17](4, 17, 0, 123_456_789_012)
        sys.modules["lgpio"].callbacks[27](4, 27, 1, 123_456_999_999)
        assert pins.wait(5) == [Edge("photo_eye", 1, 123_456_789_012), Edge("encoder", 1, 123_456_999_999)]


@pytest.mark.parametrize("pin", [5, 17])
def test_a_pin_in_use_is_named(pi, pin):
    with open_pins(pi.config):
        lgpio = sys.modules["lgpio"]
    lgpio.busy.add(pin)
    with pytest.raises(TilegateError, match=f"GPIO {pin} cannot be claimed"), open_pins(pi.config):
        pass


def test_a_computer_without_gpio_is_told_about_mock_pins(tmp_path, monkeypatch):
    monkeypatch.setattr(chip, "DEVICES", tmp_path)
    with pytest.raises(TilegateError, match=r"\[mock\]"), open_pins(line()):
        pass


def test_field_failure_14_the_kernel_can_decode_the_encoder(tmp_path, monkeypatch):
    os.mkfifo(device := tmp_path / "event0")
    config = line(encoder=EncoderSettings(device=device, mm_per_edge=0.25))
    with pytest.raises(TilegateError, match="rotary-encoder overlay"), open_pins(config, MockPins()):
        pass
    asked = []
    monkeypatch.setattr(kernel_encoder.fcntl, "ioctl", lambda _, *request: asked.append(request))
    with open_pins(config, MockPins()) as pins, device.open("wb", buffering=0) as kernel:
        assert asked == [(1 << 30 | 4 << 16 | ord("E") << 8 | 0xA0, struct.pack("i", 1))]
        controller = Controller(config, 7 * S)
        for microseconds, steps in enumerate([1, 1, -1, 1, 1]):
            kernel.write(struct.pack("llHHi" * 2, 7, microseconds, 2, 0, steps, 7, microseconds, 0, 0, 0))
        pins.serve(controller, 7 * S + 5000)
        assert (controller.belt.position(7 * S + 4000), controller.condition.fault) == (0.75, None)
        kernel.write(struct.pack("llHHi", 7, 9, 0, 3, 0))
        pins.serve(controller, 7 * S + 9000)
        assert "dropped" in controller.condition.fault.cause
