"""The steps of setting a product up: finding its exposure, measuring it, and collecting its tiles."""

import math
import stat
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from edge.config import Config
from edge.config.recipe import SomeCameraSettings, for_product, product_of
from edge.console.aids import exposure_of
from edge.daemon.control import GetStatus, WantPicture, ask, ask_to_change
from edge.daemon.recipes import Recipes
from edge.daemon.tap import tapped_tiles
from edge.daemon.viewfinder import latest_picture
from edge.station.collector import Collector
from edge.station.fit import camera_optics
from edge.terms.changes import SetProduct
from edge.terms.errors import TilegateError

TILES = 50
BRIGHT = range(175, 236)
"""Where the brightest hundredth of the picture is brought. A lighter tile of the same product still fits above."""
STEEPNESS = 1.4
"""Light goes with the level to the power 1 in a linear camera and about 2.2 in a Pi's. This converges for both."""
ROUNDS, MOST_STEP = 10, 4.0
MOST_GAIN = 16.0
PICTURES, PATIENCE_S = 3, 30.0
MEASURED_S = 10.0
"""A measure stands so long, since on a running belt most pictures show no whole tile."""


class Measured(NamedTuple):
    along_mm: float = 0.0
    across_mm: float = 0.0
    problem: str = ""


class Guide:
    """It does one thing at a time, for all browsers."""

    def __init__(self, line: Config) -> None:
        self._line, self._recipes = line, Recipes(line.model)
        self._busy, self._stop = threading.Lock(), threading.Event()
        self.doing = ""
        """`exposure`, `collect`, or empty."""
        self.said: dict[tuple[str, str], str] = {}
        """How each step last went, by recipe and step."""
        self._measured, self._measured_s = Measured(), -MEASURED_S

    def measure(self, config: Config) -> Measured:
        """The tile in the camera's latest picture."""
        path, written_s = latest_picture(config.runtime_folder)
        found = _measured(self._line, config, path, written_s)
        if not found.problem or written_s > self._measured_s + MEASURED_S:
            self._measured, self._measured_s = found, -MEASURED_S if found.problem else written_s
        return self._measured

    def collected(self, recipe: str) -> list[Path]:
        return sorted(self._recipes.collected(recipe).glob("good/[0-9]*.png"))

    def expose(self, recipe: str, who: str) -> None:
        self._begin("exposure", recipe, lambda: self._expose(recipe, who))

    def collect(self, recipe: str) -> None:
        self._begin("collect", recipe, lambda: self._collect(recipe))

    def stop(self) -> None:
        self._stop.set()

    def _begin(self, step: str, recipe: str, job: Callable[[], str]) -> None:
        def run() -> None:
            try:
                self.said[recipe, step] = job()
            except (TilegateError, OSError) as error:
                self.said[recipe, step] = str(error)
            finally:
                self.doing = ""
                self._busy.release()

        if not self._busy.acquire(blocking=False):
            raise TilegateError("Another step is under way. Wait for it, or stop it.")
        self._stop.clear()
        self.doing, self.said[recipe, step] = step, ""
        threading.Thread(target=run, name=step, daemon=True).start()

    def _expose(self, recipe: str, who: str) -> str:
        line = self._line
        mm_per_px = _optics(line, line).mm_per_px
        for _ in range(ROUNDS):
            bright, burnt = self._brightest()
            if self._stop.is_set():
                return ""
            product = product_of(ask(line.runtime_folder, GetStatus()).product)
            config = for_product(line, recipe, product)
            camera = config.camera
            if bright in BRIGHT and not burnt:
                return f"Set to {camera.exposure_us} µs" + (
                    f" at gain {camera.gain:g}. More light would give less noise." if camera.gain > 2 else "."
                )
            step = (sum(BRIGHT) / len(BRIGHT) / max(bright, 1)) ** STEEPNESS
            light = camera.exposure_us * camera.gain * (0.5 if burnt else min(step, MOST_STEP))
            # One pixel of blur; without a scale, as much as the line's own exposure gives.
            blur_mm = mm_per_px or line.camera.exposure_us * line.belt.speed_mm_s / 1e6
            exposure_us = max(
                1, math.floor(min(light, blur_mm / config.belt.speed_mm_s * 1e6, camera.longest_us))
            )
            exposure_us = camera.exposure_us if camera.has_one_shot else exposure_us
            found = {
                "exposure_us": exposure_us,
                "gain": round(min(max(light / exposure_us, 1), MOST_GAIN), 2),
            }
            if found == {"exposure_us": camera.exposure_us, "gain": camera.gain}:
                break
            own = SomeCameraSettings(**(asdict(product.camera) if product.camera else {}) | found)
            text = msgspec.json.encode(replace(product, camera=own)).decode()
            outcome = ask_to_change(
                line.runtime_folder, SetProduct(recipe=recipe, product=text, who=who), PATIENCE_S
            )
            if outcome.problem or not outcome.done:
                return (
                    outcome.problem or "A tile has yet to reach the camera. Start the belt, then try again."
                )
        return "No exposure suits it. Check that a tile is in view, then change the light or the iris."

    def _brightest(self) -> tuple[int, bool]:
        """Of a few pictures from now on, since on a running belt some show no tile."""
        levels, since_s, until_s = [(0, False)], time.time(), time.monotonic() + PATIENCE_S
        while len(levels) <= PICTURES and not self._stop.wait(0.05):
            if time.monotonic() > until_s:
                raise TilegateError("The camera gave no picture. Run tiles past it, and try again.")
            ask(self._line.runtime_folder, WantPicture())
            path, written_s = latest_picture(self._line.runtime_folder)
            if written_s > since_s:
                since_s, exposure = written_s, exposure_of(np.load(path))
                levels.append((exposure.bright, exposure.burnt))
        return max(levels)

    def _collect(self, recipe: str) -> str:
        folder, collector = self._recipes.collected(recipe), None
        wanted = TILES - len(self.collected(recipe)) % TILES
        for each in (folder.parent, folder, folder / "good"):
            if not each.exists():
                each.mkdir()
                each.chmod(each.stat().st_mode | stat.S_IWGRP)  # The engineer may remove the recipe.
        for tile in tapped_tiles(self._line.runtime_folder, recipe):
            if tile:
                collector = collector or Collector(
                    folder, "good", tile.camera, "Discard them, and collect again."
                )
                collector.use(tile.camera)
                problem = collector(tile.located)
                self.said[recipe, "collect"] = problem and f"The last tile was not saved: {problem}."
                wanted -= not problem
            if self._stop.is_set() or not wanted:
                break
        return ""


_optics = lru_cache(1)(camera_optics)


@lru_cache(1)
def _measured(line: Config, config: Config, path: Path, _written_s: float) -> Measured:
    camera = config.camera
    if camera.mode.strips:
        return Measured(
            problem="A line scan pictures only tiles of about the length that is set, so type the sides."
        )
    optics = _optics(line, config)
    if not optics.mm_per_px:
        return Measured(
            problem="The camera has no scale, so type the length. `tilegate calibrate scale` gives it one."
        )
    located = optics.see(np.load(path))
    if not located.size or located.corners is None:
        return Measured(problem=f"Nothing is measured: {located.problem or 'no belt shows around the tile'}.")
    wide, high = np.ptp(located.corners, axis=0)
    sides = round(located.size.width_mm, 1), round(located.size.length_mm, 1)
    return Measured(*(sides[::-1] if (wide > high) == camera.sideways else sides))
