"""A million tiles down the virtual belt with every fault: `make line-faults`. Fails if one goes astray."""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random

from msgspec.structs import replace

from edge.config import Config
from edge.config.line import GateSettings
from edge.sim.belt import BeltTile
from edge.sim.faults import FAULTS, RATE
from edge.sim.line import VirtualLine
from edge.sim.referee import Summary
from edge.sim.simulation import STANDARD_LINE
from edge.terms.verdict import Verdict

SLICE_TILES = 25_000
VERDICTS = {
    Verdict("A", 0.02, reject=False): 60,
    Verdict("B", 0.05, reject=False): 15,
    Verdict("A", 0.45, reject=False): 3,
    Verdict("A", 0.55, reject=True): 2,
    Verdict("crack", 0.98, reject=True): 18,
    Verdict("A", 0.01, reject=True, unknown=True): 2,
}


def gate(name: str, pin: int, distance_mm: float, **settings) -> GateSettings:
    return GateSettings(
        name=name,
        pin=pin,
        distance_mm=distance_mm,
        lead_ms=20,
        confirm_pin=pin + 1,
        confirm_mm=120,
        **settings,
    )


LINES = {
    "one reject gate": STANDARD_LINE,
    "three lanes": replace(
        STANDARD_LINE,
        gates=(
            gate("B", 9, 600, takes="passes", classes=("B",)),
            gate("reject", 11, 850),
            gate("look again", 13, 1100, takes="look-again", scores=(0.4, 0.6)),
        ),
    ),
    "opens for good tiles": replace(STANDARD_LINE, gates=(gate("good", 9, 600, takes="passes"),)),
}


def run_slice(config: Config, tiles: int, seed: int, faults=FAULTS, rate: float = RATE) -> Summary:
    drawn = Random(seed).choices(list(VERDICTS), list(VERDICTS.values()), k=tiles)

    def judge(tile: BeltTile) -> Verdict:
        return drawn[tile.number]

    line = VirtualLine(config, judge, tiles, faults=faults, fault_rate=rate, seed=seed)
    line.run()
    return line.summary


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=1_000_000)
    parser.add_argument("--rate", type=float, default=RATE, help="of each fault, for each tile")
    args = parser.parse_args()
    names = list(LINES)
    totals, injected, alarms = Counter(), Counter(), Counter()
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        slices = []
        for seed, first in enumerate(range(0, args.tiles, SLICE_TILES)):
            name, tiles = names[seed % len(names)], min(SLICE_TILES, args.tiles - first)
            slices.append(
                (seed, name, pool.submit(run_slice, LINES[name], tiles, seed, list(FAULTS), args.rate))
            )
        for seed, name, future in slices:
            summary = future.result()
            keys = ("tiles", "uninspected", "lifted_off", "misrouted", "passed_unproven")
            counts = {key: getattr(summary, key) for key in keys}
            print(
                f"seed {seed:2}  {name:20}", *(f"{key} {count}" for key, count in counts.items()), flush=True
            )
            totals.update(counts)
            injected.update(summary.injected)
            alarms.update(summary.alarms)
    for title, counts in (("injected", injected), ("alarms", alarms), ("in all", totals)):
        print(f"{title}:", ", ".join(f"{key} {count:,}" for key, count in counts.items()))
    return 1 if totals["misrouted"] or totals["passed_unproven"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
