"""What `run` is wired to with [mock]: the virtual belt on the real clock, and a log of its pins."""

import time
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from edge.config import Config
from edge.sim.belt import BeltTile, VirtualBelt, first_gap_mm
from edge.sim.mock_pins import MockPins


class MockLine:
    def __init__(self, config: Config, tiles: int | None = None) -> None:
        assert config.mock
        self.pins = MockPins()
        self._log = config.mock.pin_log.open("ab", buffering=0) if config.mock.pin_log else None
        self._outputs = config.outputs
        self._speed_mm_s = config.belt.speed_mm_s
        gaps_mm = chain([first_gap_mm(config)], repeat(config.mock.gap_mm or config.belt.tile_length_mm))
        # A folder that plays a free-running camera lays its own tiles.
        gaps = islice(gaps_mm, tiles if config.photo_eye else 0)
        self._belt = VirtualBelt(config, self.pins, time.monotonic_ns(), gaps, self._left, self._changed)

    @property
    def due_ns(self) -> int:
        return self._belt.motion.due_ns

    def start(self) -> None:
        self._belt.drive_at(self._speed_mm_s)

    def advance(self, now_ns: int) -> None:
        self._belt.motion.advance(now_ns)

    def clear_belt(self) -> None:
        self._belt.lift_off()

    def close(self) -> None:
        for tile in self._belt.tiles:
            self._left(tile)
        if self._log:
            self._log.close()

    def _changed(self, pin: str, on: bool) -> None:
        at_ns = time.monotonic_ns() if pin in self._outputs else self._belt.motion.now_ns
        self._write(pin=pin, on=on, at_ns=at_ns)

    def _left(self, tile: BeltTile) -> None:
        self._write(tile=tile.number + 1, gate=tile.lane, lifted=tile.lifted)

    def _write(self, **line: Any) -> None:
        if self._log:
            self._log.write(msgspec.json.encode(line) + b"\n")
