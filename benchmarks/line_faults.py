"""A million tiles down random virtual lines with every fault, and changeovers on half of them: `make line-faults`.

Fails if one goes astray.
"""

import argparse
import contextlib
import json
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from edge.config import Config
from edge.config.camera import CameraSettings
from edge.config.line import BeltSettings, EncoderSettings, EyeSettings, GateSettings, SignalSettings
from edge.config.recipe import for_product, product_of
from edge.sim.faults import FAULTS, RATE, WITH_CHANGES
from edge.sim.line import USUAL_GAP_TILES, VirtualLine
from edge.sim.referee import Summary
from edge.terms.errors import TilegateError
from edge.terms.messages import Ready, Recipe
from edge.terms.verdict import UNJUDGED, Verdict

SLICE_TILES = 2000
READY = Ready("drawn", recipe=Recipe(pass_classes=("A", "B")))
VERDICTS = {
    Verdict("A", 0.02, reject=False): 58,
    Verdict("B", 0.05, reject=False): 15,
    Verdict("A", 0.45, reject=False): 3,
    Verdict("A", 0.55, reject=False).rejected("score", "", "crack"): 2,
    Verdict("A", 0.98, reject=False).rejected("score", "", "crack"): 18,
    Verdict("A", 0.01, reject=False).rejected("unfamiliar", "", "crack"): 2,
    UNJUDGED.rejected("size", ""): 2,
}
LANES = {
    "reject": {},
    "good": {"takes": "passes"},
    "B": {"takes": "passes", "classes": ("B",)},
    "look again": {"takes": "look-again", "scores": (0.4, 0.6)},
    "size": {"rejected_for": ("size",)},
    "unseen": {"rejected_for": ("not-inspected", "unfamiliar")},
}
LAYOUTS = [
    ["reject"],
    ["good"],
    ["B", "good"],
    ["reject", "good"],
    ["B", "reject", "look again"],
    ["reject", "size", "unseen"],
]
NEED_AN_ENCODER = ("belt_stop", "speed_change", "dead_encoder")
ASTRAY = ("misrouted", "passed_unproven", "misrecorded", "misjudged")


class RandomLine(NamedTuple):
    config: Config
    gap_tiles: tuple[float, float]
    others: tuple[Ready, ...]

    @property
    def faults(self) -> list[str]:
        return [
            name
            for name in (WITH_CHANGES if self.others else FAULTS)
            if self.config.encoder or name not in NEED_AN_ENCODER
        ]


def random_line(seed: int, products: bool = True) -> RandomLine:
    """Any size, speed, lanes, pulses and gaps, with what the manual asks the plant to provide."""
    rng = Random(f"line {seed}")
    tile_mm = rng.choice([50, 75, 100, 150, 300, 600])
    speed_mm_s = min(2000, tile_mm * rng.uniform(1, 15))
    tile_ms = 1000 * tile_mm / speed_mm_s
    camera_mm = rng.uniform(0.7, 2) * tile_mm
    distance_mm = max(camera_mm, 1.3 * tile_mm) + speed_mm_s * rng.uniform(0.2, 0.6)
    names, gates = rng.choice(LAYOUTS), []
    for number, name in enumerate(rng.sample(names, len(names))):
        gates.append(
            GateSettings(
                name=name,
                pin=9 + 2 * number,
                distance_mm=distance_mm,
                lead_ms=rng.uniform(0, 60),
                pulse_ms=tile_ms * 0.05 * 60 ** rng.random(),  # up to three tiles long
                hold_mm=rng.choice([0, 0, rng.uniform(0.3, 2) * tile_mm]),
                max_on_ms=rng.choice([10 * tile_ms, 600_000]),
                confirm_pin=10 + 2 * number,
                confirm_mm=rng.uniform(0.5, 1.5) * tile_mm,
                **LANES[name],
            )
        )
        distance_mm += rng.uniform(0.8, 3) * tile_mm
    step_mm = max(speed_mm_s / 900, tile_mm / rng.uniform(10, 40))
    config = Config(
        model=Path(),
        belt=BeltSettings(speed_mm_s=speed_mm_s, tile_length_mm=tile_mm, camera_mm=camera_mm),
        photo_eye=EyeSettings(pin=17, debounce_mm=min(3, tile_mm / 40)),
        encoder=EncoderSettings(pin=27, mm_per_edge=step_mm) if rng.random() < 0.7 else None,
        camera=CameraSettings(frame_rate=max(20, rng.uniform(3, 6) * 1000 / tile_ms)),
        gates=tuple(gates),
        signals=SignalSettings(line_ok_pin=24, line_ok_ms=rng.choice([50, 100, 200]), alarm_pin=25),
    )
    least_gap = rng.uniform(0.08, 0.5)
    gap_tiles = least_gap, least_gap * rng.uniform(1, 4)
    if not products:
        return RandomLine(config, gap_tiles, ())
    longer, shorter = rng.uniform(1.4, 3), 1 / rng.uniform(1.4, 3)
    # A lane's sensor must be near enough for the shortest product.
    config = replace(
        config, gates=tuple(replace(gate, confirm_mm=gate.confirm_mm * shorter) for gate in gates)
    )
    others = (random_product(config, *each, rng) for each in (("longer", longer), ("shorter", shorter)))
    return RandomLine(config, gap_tiles, tuple(filter(None, others)))


def random_product(line: Config, name: str, times: float, rng: Random) -> Ready | None:
    """So many times as long, perhaps with another exposure, speed and lanes. None if the line is too short for it."""
    belt = line.belt
    product = {"belt": {"tile_length_mm": belt.tile_length_mm * times}}
    if line.encoder or rng.random() < 0.2:
        product["belt"]["speed_mm_s"] = belt.speed_mm_s * min(1, times) * rng.uniform(0.7, 1)
    if rng.random() < 0.6:
        product["camera"] = {"exposure_us": rng.randint(100, 400)}
    if any(gate.name == "B" for gate in line.gates) and rng.random() < 0.6:
        product["lane"] = [{"gate": "B", "classes": rng.choice([[], ["A"]])}]
    with contextlib.suppress(TilegateError):
        for_product(line, name, product_of(text := json.dumps(product)))
        return replace(READY, recipe=replace(READY.recipe, name=name, product=text))
    return None


def run_slice(
    config: Config,
    tiles: int,
    seed: int,
    faults=FAULTS,
    rate: float = RATE,
    gap_tiles=USUAL_GAP_TILES,
    others=(),
) -> Summary:
    drawn = Random(seed).choices(list(VERDICTS), list(VERDICTS.values()), k=tiles)
    line = VirtualLine(
        config,
        lambda tile: drawn[tile.number],
        READY,
        tiles,
        others=others,
        gap_tiles=gap_tiles,
        faults=faults,
        fault_rate=rate,
        seed=seed,
    )
    line.run()
    return line.summary


def run_random_line(seed: int, tiles: int, rate: float, products: bool = True) -> Summary:
    line = random_line(seed, products)
    return run_slice(line.config, tiles, seed, line.faults, rate, line.gap_tiles, line.others)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=1_000_000)
    parser.add_argument("--rate", type=float, default=RATE, help="of each fault, for each tile")
    parser.add_argument("--seed", type=int, default=0, help="of the first line")
    args = parser.parse_args()
    totals, injected, alarms = Counter(), Counter(), Counter()
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        slices = {
            seed: pool.submit(
                run_random_line, seed, min(SLICE_TILES, args.tiles - first), args.rate, seed % 2 == 0
            )
            for seed, first in enumerate(range(0, args.tiles, SLICE_TILES), args.seed)
        }
        for seed, future in slices.items():
            summary = future.result()
            counts = {key: getattr(summary, key) for key in ("tiles", "uninspected", "lifted_off", *ASTRAY)}
            if any(counts[key] for key in ASTRAY):
                print(f"line {seed}:", *(f"{key} {count}" for key, count in counts.items()), flush=True)
            totals.update(counts, lines=1)
            injected.update(summary.injected)
            alarms.update(summary.alarms)
    for title, counts in (("injected", injected), ("alarms", alarms), ("in all", totals)):
        print(f"{title}:", ", ".join(f"{key} {count:,}" for key, count in counts.items()))
    return int(any(totals[key] for key in ASTRAY))


if __name__ == "__main__":
    raise SystemExit(main())
