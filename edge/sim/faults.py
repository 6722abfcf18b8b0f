"""Everything that `simulate --faults` does to the line."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from random import Random
from typing import TYPE_CHECKING

from edge.sim.vision import INSPECTION_NS
from edge.terms.units import MS, S

if TYPE_CHECKING:
    from edge.sim.line import VirtualLine

RATE = 1 / 1000
UNNOTICED_TILES = 200
"""A stuck gate that no tile needed is freed after this many."""


def camera_stall(line: VirtualLine, rng: Random) -> None:
    line.vision.stall()


def dropped_frames(line: VirtualLine, rng: Random) -> None:
    line.vision.frames_to_drop = rng.randint(1, 30)


def late_frames(line: VirtualLine, rng: Random) -> None:
    line.vision.delay_ns = rng.randint(50 * MS, S)
    line.motion.after(rng.uniform(1, 3) * S, setattr, line.vision, "delay_ns", 0)


def slow_inspector(line: VirtualLine, rng: Random) -> None:
    line.vision.inspection_ns = rng.randint(200 * MS, 1500 * MS)
    line.motion.after(rng.uniform(1, 12) * S, setattr, line.vision, "inspection_ns", INSPECTION_NS)


def inspector_crash(line: VirtualLine, rng: Random) -> None:
    line.vision.crash()


def bouncing_eye(line: VirtualLine, rng: Random) -> None:
    line.belt.eye_bounces = True
    line.motion.after(rng.uniform(1, 5) * S, setattr, line.belt, "eye_bounces", False)


def belt_stop(line: VirtualLine, rng: Random) -> None:
    line.drive(0)
    line.motion.after(rng.uniform(0.1, 10) * S, line.drive, 1)


def speed_change(line: VirtualLine, rng: Random) -> None:
    line.drive(rng.uniform(0.2, 0.95))
    line.motion.after(rng.uniform(1, 10) * S, line.drive, 1)


def full_disk(line: VirtualLine, rng: Random) -> None:
    line.fill_disk(True)
    line.motion.after(rng.uniform(1, 20) * S, line.fill_disk, False)


def clock_jump(line: VirtualLine, rng: Random) -> None:
    line.wall_offset_ms += rng.randint(-3_600_000, 3_600_000)


def changeover(line: VirtualLine, rng: Random) -> None:
    if others := [ready for ready in line.products if ready != line.vision.ready]:
        line.vision.change_to(rng.choice(others))


def failed_changeover(line: VirtualLine, rng: Random) -> None:
    line.vision.refuses_exposure = True
    changeover(line, rng)


def stray_tile(line: VirtualLine, rng: Random) -> None:
    """As when somebody switches a tile too early or too late."""
    line.belt.stray = rng.choice(line.batches)


def stuck_eye(line: VirtualLine, rng: Random) -> None:
    line.belt.stick_eye(True)


def dead_eye(line: VirtualLine, rng: Random) -> None:
    line.belt.stick_eye(False)


def dead_encoder(line: VirtualLine, rng: Random) -> None:
    line.belt.encoder_dead = True


def stuck_gate(line: VirtualLine, rng: Random) -> None:
    line.belt.stick_gate(rng.choice(line.config.gates).name, rng.random() < 0.5)


def controller_crash(line: VirtualLine, rng: Random) -> None:
    line.crash_controller(rng.uniform(0.1, 3) * S)


def controller_stall(line: VirtualLine, rng: Random) -> None:
    line.stall_controller(10 * MS * 100 ** rng.random())  # 10 ms to 1 s


def restart(line: VirtualLine, rng: Random) -> None:
    line.restart_controller(rng.uniform(0.1, 3) * S)


Fault = Callable[["VirtualLine", Random], None]
PASSING: list[Fault] = [
    camera_stall,
    dropped_frames,
    late_frames,
    slow_inspector,
    inspector_crash,
    bouncing_eye,
    belt_stop,
    speed_change,
    full_disk,
    clock_jump,
]
"""These end by themselves, and overlap each other and the rest freely."""
BREAKAGES: list[Fault] = [
    stuck_eye,
    dead_eye,
    dead_encoder,
    stuck_gate,
    controller_crash,
    controller_stall,
    restart,
]
"""Most of these last until a person comes. They take turns, since each is caught by a part that another breaks."""
CHANGES: list[Fault] = [changeover, failed_changeover, stray_tile]
"""These take a line with several products."""
FAULTS = {fault.__name__: fault for fault in PASSING + BREAKAGES}
WITH_CHANGES = FAULTS | {fault.__name__: fault for fault in CHANGES}


class Saboteur:
    def __init__(self, line: VirtualLine, names: Iterable[str], rng: Random, rate: float = RATE) -> None:
        self._line, self._rng, self._rate = line, rng, rate
        self._faults = [WITH_CHANGES[name] for name in names]
        lengths_mm, belt = [batch.length_mm for batch in line.batches], line.config.belt
        longer_mm = max(lengths_mm) - belt.tile_length_mm
        doubt_mm = line.config.settled_mm + 2 * longer_mm + belt.speed_mm_s * belt.run_up_s
        self._enough_tiles = 3 + doubt_mm / min(lengths_mm)
        """Between two breakages, so that the tiles which the first left in doubt are off the belt."""
        self._waiting: deque[Fault] = deque()
        self._broken_tiles = self._sound_tiles = 0

    def next_tile(self) -> None:
        line, rng = self._line, self._rng
        for fault in self._faults:
            if rng.random() >= self._rate:
                continue
            if fault in BREAKAGES:
                self._waiting.append(fault)
            else:
                line.motion.after(rng.random() * S, self._inject, fault)
        self._broken_tiles = self._broken_tiles + 1 if line.broken else 0
        self._sound_tiles = 0 if line.broken else self._sound_tiles + 1
        if self._broken_tiles > UNNOTICED_TILES:
            line.belt.gates_stuck_at.clear()
        if self._waiting and self._sound_tiles >= self._enough_tiles:
            line.motion.after(rng.random() * S, self._break)

    def _break(self) -> None:
        """Only while tiles are still coming, since it takes the next one to show some breakages."""
        line = self._line
        if self._waiting and self._sound_tiles >= self._enough_tiles and not line.broken and line.feeding:
            self._sound_tiles = 0
            self._inject(self._waiting.popleft())

    def _inject(self, fault: Fault) -> None:
        injected = self._line.summary.injected
        injected[fault.__name__] = injected.get(fault.__name__, 0) + 1
        fault(self._line, self._rng)
