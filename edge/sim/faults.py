"""Everything that `simulate --faults` does to the line."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from random import Random
from typing import TYPE_CHECKING

from edge.line.belt import MS, S
from edge.sim.vision import INSPECTION_NS

if TYPE_CHECKING:
    from edge.sim.plant import Plant

RATE = 1 / 1000
UNNOTICED_TILES = 200
"""A stuck gate that no tile needed is freed after this many."""
SOUND_TILES = 10
"""Between two breakages, so that the tiles which the first left in doubt are off the belt."""


def camera_stall(plant: Plant, rng: Random) -> None:
    plant.vision.stall()


def dropped_frames(plant: Plant, rng: Random) -> None:
    plant.vision.frames_to_drop = rng.randint(1, 30)


def late_frames(plant: Plant, rng: Random) -> None:
    plant.vision.delay_ns = rng.randint(50 * MS, S)
    plant.motion.after(rng.uniform(1, 3) * S, setattr, plant.vision, "delay_ns", 0)


def slow_inspector(plant: Plant, rng: Random) -> None:
    plant.vision.inspection_ns = rng.randint(200 * MS, 1500 * MS)
    plant.motion.after(rng.uniform(1, 12) * S, setattr, plant.vision, "inspection_ns", INSPECTION_NS)


def inspector_crash(plant: Plant, rng: Random) -> None:
    plant.vision.crash()


def bouncing_eye(plant: Plant, rng: Random) -> None:
    plant.belt.eye_bounces = True
    plant.motion.after(rng.uniform(1, 5) * S, setattr, plant.belt, "eye_bounces", False)


def belt_stop(plant: Plant, rng: Random) -> None:
    plant.belt.drive_at(0.0)
    plant.motion.after(rng.uniform(0.1, 10) * S, plant.belt.drive_at, plant.config.belt.speed_mm_s)


def speed_change(plant: Plant, rng: Random) -> None:
    plant.belt.drive_at(rng.uniform(0.2, 0.95) * plant.config.belt.speed_mm_s)
    plant.motion.after(rng.uniform(1, 10) * S, plant.belt.drive_at, plant.config.belt.speed_mm_s)


def full_disk(plant: Plant, rng: Random) -> None:
    plant.fill_disk(True)
    plant.motion.after(rng.uniform(1, 20) * S, plant.fill_disk, False)


def clock_jump(plant: Plant, rng: Random) -> None:
    plant.wall_offset_ms += rng.randint(-3_600_000, 3_600_000)


def stuck_eye(plant: Plant, rng: Random) -> None:
    plant.belt.stick_eye(True)


def dead_eye(plant: Plant, rng: Random) -> None:
    plant.belt.stick_eye(False)


def dead_encoder(plant: Plant, rng: Random) -> None:
    plant.belt.encoder_dead = True


def stuck_gate(plant: Plant, rng: Random) -> None:
    plant.belt.stick_gate(rng.choice(plant.config.gates).name, rng.random() < 0.5)


def controller_crash(plant: Plant, rng: Random) -> None:
    plant.crash_controller(rng.uniform(0.1, 3) * S)


Fault = Callable[["Plant", Random], None]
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
BREAKAGES: list[Fault] = [stuck_eye, dead_eye, dead_encoder, stuck_gate, controller_crash]
"""These last until a person comes. They take turns, since each is caught by a part that another breaks."""
FAULTS = {fault.__name__: fault for fault in PASSING + BREAKAGES}


class Saboteur:
    def __init__(self, plant: Plant, names: Iterable[str], rng: Random, rate: float = RATE) -> None:
        self._plant, self._rng, self._rate = plant, rng, rate
        self._faults = [FAULTS[name] for name in names]
        self._waiting: deque[Fault] = deque()
        self._broken_tiles = self._sound_tiles = 0

    def next_tile(self) -> None:
        plant, rng = self._plant, self._rng
        for fault in self._faults:
            if rng.random() >= self._rate:
                continue
            if fault in BREAKAGES:
                self._waiting.append(fault)
            else:
                plant.motion.after(rng.random() * S, self._inject, fault)
        self._broken_tiles = self._broken_tiles + 1 if plant.broken else 0
        self._sound_tiles = 0 if plant.broken else self._sound_tiles + 1
        if self._broken_tiles > UNNOTICED_TILES:
            plant.belt.gates_stuck_at.clear()
        if self._waiting and self._sound_tiles >= SOUND_TILES:
            plant.motion.after(rng.random() * S, self._break)

    def _break(self) -> None:
        if self._waiting and self._sound_tiles >= SOUND_TILES and not self._plant.broken:
            self._sound_tiles = 0
            self._inject(self._waiting.popleft())

    def _inject(self, fault: Fault) -> None:
        injected = self._plant.summary.injected
        injected[fault.__name__] = injected.get(fault.__name__, 0) + 1
        fault(self._plant, self._rng)
