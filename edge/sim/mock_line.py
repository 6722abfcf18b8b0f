"""What `run` is wired to with [mock]: the virtual belt on the real clock, and a log of its pins."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from edge.config import Config
from edge.sim.belt import Batch, BeltTile, VirtualBelt, first_gap_mm
from edge.sim.mock_pins import MockPins
from edge.terms.messages import LINES_OWN, Recipe


class MockLine:
    def __init__(self, config: Config, tiles: int | None = None, recipe: Recipe = LINES_OWN) -> None:
        assert config.mock
        self.pins = MockPins()
        self._log = config.mock.pin_log.open("ab", buffering=0) if config.mock.pin_log else None
        self._outputs = config.outputs
        self._config, self._fed = config, (recipe.name, recipe.product)
        batch = Batch.of(config, *self._fed)
        # A folder that plays a free-running camera lays its own tiles.
        gaps = islice(self._gaps_mm(batch, config.mock.gap_mm), tiles if config.photo_eye else 0)
        self._belt = VirtualBelt(
            config, [batch], self.pins, time.monotonic_ns(), gaps, self._left, self._changed
        )

    @property
    def due_ns(self) -> int:
        return self._belt.motion.due_ns

    def feed(self, recipe: str, product: str) -> None:
        if (recipe, product) != self._fed:
            self._fed = recipe, product
            self._belt.feed(Batch.of(self._config, recipe, product))
            self._write(changeover=recipe, at_ns=self._belt.motion.now_ns)

    def start(self) -> None:
        self._belt.drive_at(self._belt.batch.speed_mm_s)

    def advance(self, now_ns: int) -> None:
        self._belt.motion.advance(now_ns)

    def clear_belt(self) -> None:
        self._belt.lift_off()

    def close(self) -> None:
        for tile in self._belt.tiles:
            self._left(tile)
        if self._log:
            self._log.close()

    def _gaps_mm(self, first: Batch, gap_mm: float | None) -> Iterator[float]:
        yield first_gap_mm(self._config, first)
        while True:
            yield gap_mm or self._belt.batch.length_mm

    def _changed(self, pin: str, on: bool) -> None:
        at_ns = time.monotonic_ns() if pin in self._outputs else self._belt.motion.now_ns
        self._write(pin=pin, on=on, at_ns=at_ns)

    def _left(self, tile: BeltTile) -> None:
        self._write(tile=tile.number + 1, gate=tile.lane, lifted=tile.lifted, recipe=tile.batch.recipe)

    def _write(self, **line: Any) -> None:
        if self._log:
            self._log.write(msgspec.json.encode(line) + b"\n")
