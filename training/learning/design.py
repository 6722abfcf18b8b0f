"""Chooses the model from the rungs of a study: those within noise of the best, and their threshold."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from training.learning import metrics
from training.learning.familiar import choose_margin
from training.learning.metrics import Measure
from training.learning.problem import Problem
from training.learning.study import Rung, TunedRung, tune

NOISE = (0.5, 0.25)
"""Two models are alike within so many standard errors of their difference, plus so many tiles of the rarer side.

Where only a tile or two are judged differently, the standard error alone is far too small.
"""
MEMBER_NOISE = (1.0, 0.25)
"""A committee takes its rungs from so far: their mean is steadier than a choice among them."""
MEMBERS_MS, MEMBERS_DEARER = 4.5, 1.1
"""By default a committee may cost that much, or so many times the cheapest rung that is as good as the best."""
TILES_A_FEATURE = 5
"""With drawn defects, so many distinct good tiles are wanted for each feature, or they drown the maps."""
HEALED_CAP = 0.3


class Limits(NamedTuple):
    false_rejects: float
    budget: float
    spend: bool = False
    """The user gave the budget, so a committee may use it all."""


class Design(NamedTuple):
    members: tuple[TunedRung, ...]
    """Of one normalisation. The model's logits are the mean of theirs."""
    threshold: float
    margin: float

    @property
    def selected(self) -> np.ndarray:
        return selected_by(self.members)

    @property
    def chances(self) -> np.ndarray:
        return chances_of(self.members)

    @property
    def excess(self) -> np.ndarray:
        return np.max([member.rung.excess for member in self.members], axis=0)


def selected_by(members: Sequence[TunedRung]) -> np.ndarray:
    return reduce(np.union1d, (member.rung.selected for member in members))


def chances_of(members: Sequence[TunedRung]) -> np.ndarray:
    """Out of fold."""
    return softmax(np.mean([np.log(member.chances + 1e-300) for member in members], axis=0), axis=1)


def within_noise(
    merit: Measure, best: Measure, problem: Problem, rows: np.ndarray, noise: tuple[float, float] = NOISE
) -> bool:
    gap = Measure(best.value - merit.value, best.influence - merit.influence)
    groups, bad = problem.groups[rows], problem.bad[rows]
    fewest = min(len(np.unique(groups[side])) for side in (bad, ~bad) if side.any())
    return gap.value <= gap.error(groups) * noise[0] + noise[1] / fewest


def choose_design(problem: Problem, rungs: list[Rung], rows: np.ndarray, limits: Limits) -> Design:
    """The model and its threshold, from the out-of-fold results of `rows` alone."""
    rows, cap = rows & problem.undisturbed, limits.false_rejects
    design = Design(_members(problem, [tune(problem, rung, rows) for rung in rungs], rows, limits), 0, 0)
    margin = choose_margin(design.excess[rows & ~problem.bad], cap)
    # Drawn defects do not say how faint real ones are, so no gap to them is worth keeping.
    rows = rows & ~problem.drawn
    # Bad tiles are left to the score, so that the threshold lies in the gap where there is one.
    bad, unknown = problem.bad[rows], (~problem.bad & (design.excess > margin))[rows]
    # A healed tile keeps any defect that nobody marked, and one such would lift the threshold over all real ones.
    allowed = HEALED_CAP if problem.healed else metrics.allowed_share(cap, problem.groups[rows][~bad])
    threshold = metrics.choose_threshold(bad, problem.scores(design.chances[rows]), unknown, allowed)
    return design._replace(threshold=threshold, margin=margin)


def _members(
    problem: Problem, tunings: list[TunedRung], rows: np.ndarray, limits: Limits
) -> tuple[TunedRung, ...]:
    # On a print, the features that compare each face are worth more than maps, which know no faces.
    if problem.drawn.any() and problem.candidates.learnt and problem.candidates.faces is None:
        most = len(np.unique(problem.groups[rows])) / TILES_A_FEATURE
        tunings = [tuned for tuned in tunings if len(tuned.rung.selected) <= most] or tunings
    tunings = sorted(tunings, key=lambda tuned: -tuned.merit.value)
    best = tunings[0].merit
    rivals = [tuned for tuned in tunings if within_noise(tuned.merit, best, problem, rows)]
    # More features catch more of the real defects that drawn ones stand for.
    if problem.drawn.any():
        return (max(rivals, key=lambda tuned: len(tuned.rung.selected)),)
    if not problem.edits:
        return (min(rivals, key=lambda tuned: len(tuned.rung.selected)),)
    thrifty = max(MEMBERS_MS, MEMBERS_DEARER * min(tuned.rung.cost for tuned in rivals))
    near = [tuned for tuned in tunings if within_noise(tuned.merit, best, problem, rows, MEMBER_NOISE)]
    return _committee(problem, near, limits.budget if limits.spend else min(limits.budget, thrifty))


def _committee(problem: Problem, best_first: list[TunedRung], budget: float) -> tuple[TunedRung, ...]:
    members: list[TunedRung] = []
    for tuned in best_first:
        selected = selected_by([*members, tuned])
        alike = not members or tuned.rung.normalisation == members[0].rung.normalisation
        if alike and problem.candidates.cost(selected) <= budget:
            members.append(tuned)
    return tuple(members)
