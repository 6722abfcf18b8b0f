"""How much noise, blur and change of exposure a new model bears."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from edge.model.model import Model
from training.data import extract
from training.data.dataset import Source
from training.data.edits import AS_TAKEN, Edit
from training.learning.pipeline import Trained

CHANGES = {
    "Noise": {f"σ {level} grey levels": Edit(noise=level) for level in (2, 4, 8, 16)},
    "Blur": {f"σ {level:g} px": Edit(blur=level) for level in (0.6, 1, 1.5, 2.5)},
    "Less light": {f"{level}%": Edit(exposure=1 - level / 100) for level in (10, 30)},
    "More light": {f"{level}%": Edit(exposure=1 + level / 100) for level in (10, 30)},
}
"""Each from mild to strong."""
TILES, MOST_VALUES = (30, 160), 60_000_000
"""As many tiles are tried as hold so many pixel values, within these bounds."""
BORNE = 0.1
"""A change is borne if it turns no more than this share of the right verdicts, on either side."""


class Effect(NamedTuple):
    change: str
    strength: str
    good_lost: int
    bad_lost: int
    """Of the tiles that are judged right without the change."""
    good: int
    bad: int

    @property
    def outcome(self) -> str:
        """Empty if it is borne."""
        if self.bad_lost > max(1, BORNE * self.bad):
            return "bad tiles start to pass"
        return "good tiles are rejected" if self.good_lost > max(1, BORNE * self.good) else ""


def try_changes(trained: Trained, model: Model) -> list[Effect]:
    """On a sample of the training tiles, each measured with maps that never saw it."""
    problem, manifest = trained.problem, model.manifest
    rows = np.flatnonzero(problem.undisturbed)
    half = int(np.clip(MOST_VALUES // prod(problem.candidates.tile_shape), *TILES)) // 2
    rows = np.random.default_rng(problem.seed).permutation(rows)
    rows = np.r_[rows[problem.bad[rows]][:half], rows[~problem.bad[rows]][:half]]
    named = [
        (change, strength, edit) for change, edits in CHANGES.items() for strength, edit in edits.items()
    ]
    edits, right, bad = [AS_TAKEN, *(edit for *_, edit in named)], [], []
    for held, maps in trained.maps.parts if trained.maps else [(problem.undisturbed, {})]:
        if len(part := rows[held[rows]]):
            shared = edits, manifest.features, manifest.references, maps
            measured = extract.in_parallel(
                _batch, trained.studied.take(part).sources, "Trying noise and blur", *shared
            )
            for tile, fails in zip(measured, problem.bad[part], strict=True):
                right.append([model.decide(values).reject == fails for values in tile])
                bad.append(fails)
    before, *after = np.array(right).T
    sides = before & ~np.array(bad), before & np.array(bad)
    return [
        Effect(
            change,
            strength,
            *(int((side & ~now).sum()) for side in sides),
            *(int(side.sum()) for side in sides),
        )
        for (change, strength, _), now in zip(named, after, strict=True)
    ]


def in_words(effects: Sequence[Effect]) -> list[str]:
    """A line for each kind of change: what is borne, and what happens beyond."""
    lines = []
    for change in CHANGES:
        own = [effect for effect in effects if effect.change == change]
        first = next((place for place, effect in enumerate(own) if effect.outcome), len(own))
        borne = [f"bears {own[first - 1].strength}"] if first else []
        # An escape is the graver of the two, so it is told even if false rejects come first.
        beyond = {effect.outcome: effect.strength for effect in reversed(own[first:]) if effect.outcome}
        told = [
            f"at {effect.strength}, {effect.outcome}"
            for effect in own
            if beyond.get(effect.outcome) == effect.strength
        ]
        lines.append(f"{change}: {'; '.join(borne + told)}")
    return lines


def _batch(
    sources: list[Source],
    edits: Sequence[Edit],
    features: Sequence[str],
    references: Mapping[str, Any],
    maps: Mapping[str, bytes],
) -> list[Any]:
    plan = extract.plan_of(features, references, maps)
    return extract.each_tile(
        sources, lambda reading: [plan(reading.edited(edit).located.tile) for edit in edits]
    )
