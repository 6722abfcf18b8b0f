"""The line's one configuration file: its sections, and the checks that span them."""

import argparse
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import force_setattr, replace

from edge.config.camera import CameraSettings, SizeSettings
from edge.config.console import ConsoleSettings
from edge.config.journal import JournalSettings
from edge.config.line import (
    BeltSettings,
    EncoderSettings,
    EyeSettings,
    GateSettings,
    LimitSettings,
    MockSettings,
    Section,
    SignalSettings,
)
from edge.config.plant import ModbusSettings, MqttSettings
from edge.files.strict_toml import read_toml
from edge.terms.lots import NO_LOT

DEFAULT_PATH = Path("/etc/tilegate/line.toml")
RUNTIME_FOLDER = Path("/run/tilegate")
UNSET_CONSOLE = ConsoleSettings()
PIN_EDGES_PER_S = 1000
"""Faster than this, lgpio's callbacks may lose edges without saying so."""
KERNEL_STEPS_PER_S = 5000


class Config(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    model: Path
    runtime_folder: Path = RUNTIME_FOLDER
    """Holds the control socket. With [mock], the default is a folder beside the configuration."""
    belt: BeltSettings
    photo_eye: EyeSettings | None = None
    encoder: EncoderSettings | None = None
    camera: CameraSettings = CameraSettings()
    size: SizeSettings | None = None
    gates: Annotated[tuple[GateSettings, ...], Meta(min_length=1, max_length=16)] = msgspec.field(name="gate")
    signals: SignalSettings = SignalSettings()
    limits: LimitSettings = LimitSettings()
    journal: JournalSettings = JournalSettings()
    console: ConsoleSettings = UNSET_CONSOLE
    modbus: ModbusSettings | None = None
    mqtt: MqttSettings | None = None
    mock: MockSettings | None = None

    def __post_init__(self) -> None:
        self._check_lanes()
        self._check_pins()
        self._check_camera()
        self._check_encoder()
        self._check_distances()

    @property
    def outputs(self) -> dict[str, tuple[int, bool]]:
        """The pin of each output, and whether it is active when high."""
        signals = self.signals
        pins = {f"gate:{gate.name}": (gate.pin, gate.active_high) for gate in self.gates}
        for name in ("line_ok", "alarm", "light", "trigger"):
            if (pin := getattr(signals, f"{name}_pin")) is not None:
                pins[name] = pin, True
        return pins

    @property
    def inputs(self) -> dict[str, tuple[int, bool]]:
        pins = {}
        if self.photo_eye:
            pins["photo_eye"] = self.photo_eye.pin, self.photo_eye.active_high
        if self.encoder and self.encoder.pin is not None:
            pins["encoder"] = self.encoder.pin, True
        for gate in self.gates:
            if gate.confirm_pin is not None:
                pins[f"confirm:{gate.name}"] = gate.confirm_pin, gate.confirm_active_high
        return pins

    @property
    def first_gate_mm(self) -> float:
        return min(gate.distance_mm for gate in self.gates)

    @property
    def settled_mm(self) -> float:
        """After this much travel, no gate or sensor has any more to do with a tile."""
        ends = (
            gate.distance_mm + max(gate.hold_mm, 0 if gate.confirm_pin is None else gate.confirm_mm)
            for gate in self.gates
        )
        return max(ends) + self.belt.tile_length_mm

    def _check_lanes(self) -> None:
        names = [gate.name for gate in self.gates]
        if len(set(names)) < len(names):
            raise ValueError("two gates have the same name; give each [[gate]] its own `name`")
        if not any(gate.takes_all for gate in self.gates):
            raise ValueError(
                "no gate parts rejects from good tiles; one [[gate]] needs "
                'takes = "rejects" or "passes", and no `classes`, `grades`, `lots` or `rejected_for`'
            )
        takers: dict[tuple[str | None, ...], str] = {}
        for gate in self.gates:
            kinds, lots = (("shade",), ()) if NO_LOT in gate.lots else (gate.rejected_for, gate.lots)
            for tiles in product(
                gate.classes or (None,), lots or (None,), kinds or (None,), gate.grades or (None,)
            ):
                other = takers.setdefault((gate.takes, *tiles), gate.name)
                if other != gate.name:
                    raise ValueError(
                        f"gates `{other}` and `{gate.name}` take the same tiles; "
                        "change `takes`, `classes`, `grades`, `lots` or `rejected_for`"
                    )

    def _check_pins(self) -> None:
        users: dict[int, str] = {}
        for name, (pin, _) in (self.outputs | self.inputs).items():
            if users.setdefault(pin, name) != name:
                raise ValueError(f"pin {pin} serves both {users[pin]} and {name}; give each its own")
        if self.mock and self.encoder and self.encoder.device:
            raise ValueError("[mock] cannot drive an encoder's `device`; give the encoder a `pin`")

    def _check_camera(self) -> None:
        mode = self.camera.mode
        if not mode.needs_eye and self.photo_eye:
            raise ValueError("a free-running camera finds tiles by itself; remove [photo_eye]")
        if mode.needs_eye and not self.photo_eye:
            raise ValueError(f"the camera's mode, {mode.name}, needs a [photo_eye] section with its `pin`")
        if mode.strips and not (self.encoder or self.size):
            raise ValueError("line-scan needs an [encoder], or [size] to catch a picture of the wrong length")
        if self.signals.trigger_pin is not None and not mode.triggered:
            raise ValueError(
                "trigger_pin is for the camera's mode external-trigger; remove it or set the mode"
            )
        if self.camera.line_camera:
            self._pace_line_camera()
        elif self.camera.mm_per_line and not (mode.strips and self.camera.trigger_source):
            raise ValueError('mm_per_line is for a line camera; set mode = "line-scan" and trigger_source')
        step_mm = self.belt.speed_mm_s * self.camera.period_ns / 1e9
        if self.camera_streams and step_mm > self.belt.tile_length_mm / 2:
            raise ValueError(
                f"the belt moves {step_mm:.0f} mm between frames, more than half a tile; "
                "raise the camera's frame_rate or slow the belt"
            )

    def _pace_line_camera(self) -> None:
        camera = self.camera
        if camera.belt_clocked and not self.encoder:
            raise ValueError("a line camera that the encoder clocks needs [encoder] too; wire it to both")
        assert camera.mm_per_line
        frame_mm = camera.strip_rows * camera.mm_per_line
        if frame_mm > self.belt.tile_length_mm / 3:
            raise ValueError(
                f"a frame covers {frame_mm:.0f} mm, more than a third of a tile; lower strip_rows"
            )
        force_setattr(self, "camera", replace(camera, frame_rate=self.belt.speed_mm_s / frame_mm))

    @property
    def camera_streams(self) -> bool:
        """Frames come between tiles too, so that the camera can check the photo-eye."""
        triggered_by_eye = self.camera.mode.triggered and self.signals.trigger_pin is None
        return not (self.camera.gives_files or triggered_by_eye)

    def _check_encoder(self) -> None:
        if not self.encoder:
            return
        rate = self.belt.speed_mm_s / self.encoder.mm_per_edge
        limit = KERNEL_STEPS_PER_S if self.encoder.device else PIN_EDGES_PER_S
        if rate > limit:
            other = "" if self.encoder.device else ", or let the kernel decode it (`device`)"
            raise ValueError(
                f"the encoder gives {rate:.0f} edges a second at speed_mm_s, and above {limit} some may be "
                f"lost; use one with mm_per_edge of {self.belt.speed_mm_s / limit:.3g} or more{other}"
            )
        if self.encoder.mm_per_edge > self.belt.tile_length_mm / 10:
            raise ValueError("the encoder is too coarse; mm_per_edge must be a tenth of a tile or less")

    def _check_distances(self) -> None:
        belt = self.belt
        debounce_mm = self.photo_eye.debounce_mm if self.photo_eye else 0.0
        if debounce_mm > belt.tile_length_mm / 5:
            raise ValueError("debounce_mm would hide tiles; make it a fifth of tile_length_mm or less")
        known_mm = max(self.camera.mode.complete_mm(belt), belt.longest_tile_mm + debounce_mm)
        for gate in self.gates:
            least_mm = known_mm + belt.speed_mm_s * gate.lead_ms / 1000
            if gate.distance_mm <= least_mm:
                raise ValueError(
                    f"gate `{gate.name}` would have to fire before the whole tile has been seen; its "
                    f"distance_mm must be over {least_mm:.0f}, plus the belt's travel during an inspection"
                )
            if gate.hold_mm / belt.speed_mm_s * 1000 + gate.lead_ms > gate.max_on_ms:
                raise ValueError(f"gate `{gate.name}` would stay on for longer than its max_on_ms; raise it")


def load_config(path: Path) -> Config:
    """Paths in the file are relative to it, and come back absolute."""
    config = read_toml(path, Config)
    folder = path.absolute().parent
    files = {name: getattr(config.camera, name) for name in ("folder", "calibration")}
    camera = replace(config.camera, **{name: str(folder / file) for name, file in files.items() if file})
    config = replace(config, camera=camera)
    # On a PC, the system's folders are not ours to write to.
    on_pc = config.mock and folder != DEFAULT_PATH.parent
    if on_pc and config.runtime_folder == RUNTIME_FOLDER:
        config = replace(config, runtime_folder=folder / f".{path.stem}.run")
    if on_pc and config.journal.folder == JournalSettings().folder:
        config = replace(config, journal=replace(config.journal, folder=folder / "journal"))
    # Several mock lines may run side by side, so one has a console only if it has that section.
    if on_pc and config.console is UNSET_CONSOLE:
        config = replace(config, console=replace(config.console, enabled=False))
    if on_pc and config.console.operators == UNSET_CONSOLE.operators:
        config = replace(config, console=replace(config.console, operators=folder / "operators"))
    return config


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--config", type=Path, default=DEFAULT_PATH, metavar="FILE", help="default: %(default)s"
    )
