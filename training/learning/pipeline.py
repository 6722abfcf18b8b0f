"""From labelled tiles to a bundle: prepare the problem, study it, and finish the model that it chose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from edge.features.catalogue import LOOKS
from edge.files.layout import sounds_good
from edge.model.bundle import Bundle
from edge.terms.errors import TilegateError
from training.data.dataset import Dataset, find_pass_classes
from training.data.folders import GOOD, as_text
from training.data.made_up import LEAST_GOOD, SYNTHETIC_CLASS, with_drawn_defects, with_healed_tiles
from training.learning import ladders, study
from training.learning.candidates import Candidates
from training.learning.design import MEMBERS_MS, Design, Limits, choose_design
from training.learning.finish import finish
from training.learning.held_out import HeldOut, estimate, hold_out
from training.learning.preparation import prepare, with_maps
from training.learning.prices import cnn_ms
from training.learning.problem import Problem
from training.learning.study import Rung
from training.maps.crossing import Maps

STUDY_ROWS = 2000
"""Selection and the estimate use a sample of this size. The final network learns from every row."""
SHARE_OF_CNN = 0.43
"""The default budget: half of the CNN's time, less what prices may be wrong by."""
BESIDE_A_MAP_MS = 0.2
LEAST_ALLOWANCE_MS = 0.45
"""For the selected features, on tiles so small that the CNN takes next to no time."""


@dataclass(frozen=True)
class Options:
    pass_classes: Sequence[str] = ()
    max_false_rejects: float = 0.05
    budget_ms: float | None = None
    seed: int = 0
    maps: bool = True
    priced: bool = True
    """False selects blind to cost, for comparison."""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    studied: Dataset
    """The rows of `problem` and `held_out`."""
    problem: Problem
    rungs: list[Rung]
    """Those within `budget`."""
    dearer: list[Rung]
    budget: float
    design: Design
    held_out: HeldOut
    options: Options
    maps: Maps | None


# One BLAS thread: sums then come out the same on any number of cores, and small ones sooner.
@threadpool_limits.wrap(limits=1)
def train(dataset: Dataset, options: Options | None = None) -> Trained:
    options = options or Options()
    dataset, passing = _with_both_sides(dataset, options)
    sample = dataset.sample(STUDY_ROWS, options.seed)
    prepared = prepare(dataset.take(sample), passing, options.seed)
    budget = _budget(prepared.problem.candidates, options)
    if dataset.table is None and options.maps and not prepared.problem.all_pass:
        prepared = with_maps(prepared, options.budget_ms)
        budget = options.budget_ms or _with_room_for_a_map(budget, prepared.problem)
    problem, limits = prepared.problem, Limits(options.max_false_rejects, budget, bool(options.budget_ms))
    tried = study.cross_validate(problem, budget, _ladders(problem, budget, options))
    rungs, dearer = ([rung for rung in tried if (rung.cost > budget) == over] for over in (False, True))
    if not rungs:
        cautions = [as_text(caution) for caution in prepared.cautions[:1]]
        raise TilegateError(" ".join([str(_nothing_fits(problem.candidates, options)), *cautions]))
    design = choose_design(problem, rungs, np.ones(len(problem.labels), bool), limits)
    held_out = hold_out(problem, rungs, limits)
    labels, bad, groups = (each[problem.photos] for each in (problem.labels, problem.bad, problem.groups))
    figures = estimate(labels, bad, groups, held_out.take(problem.photos), problem.all_pass)
    rest = dataset.take(np.setdiff1d(np.arange(len(dataset.names)), sample))
    bundle = finish(prepared, design, figures, rest, budget)
    return Trained(
        bundle, prepared.dataset, problem, rungs, dearer, budget, design, held_out, options, prepared.maps
    )


def _with_both_sides(dataset: Dataset, options: Options) -> tuple[Dataset, list[str]]:
    """With made-up rows where good or bad tiles are lacking; and the classes that pass."""
    has_good = any(map(sounds_good, dataset.classes))
    if not (options.pass_classes or has_good) and dataset.marks.keys() >= set(dataset.names):
        return with_healed_tiles(dataset, [GOOD], options.seed), [GOOD]
    passing = _passing(dataset, options)
    if len(dataset.classes) == 1:
        return with_drawn_defects(dataset, options.seed), passing
    if np.isin(dataset.labels, passing).sum() < LEAST_GOOD:
        return with_healed_tiles(dataset, passing, options.seed), passing
    return dataset, passing


def _passing(dataset: Dataset, options: Options) -> list[str]:
    first, *others = dataset.classes
    if not others and dataset.table is not None:
        raise TilegateError(f"{dataset.source} has only one class, {first}. Add a second class.")
    if not others and first == SYNTHETIC_CLASS:
        raise TilegateError(
            f"The defects drawn on good tiles get the class {first}. Give those tiles another."
        )
    return find_pass_classes(dataset.classes, options.pass_classes)


def _ladders(problem: Problem, budget: float, options: Options) -> list[ladders.Ladder]:
    if not options.priced:
        return ladders.blind_to_cost(problem.candidates)
    if problem.drawn.any():
        return ladders.for_drawn_defects(problem.candidates, budget)
    if problem.healed:
        return ladders.for_healed_tiles(
            problem.candidates, problem.bad, budget, options.budget_ms or MEMBERS_MS
        )
    return ladders.for_real_defects(problem.candidates, problem.bad, budget)


def _budget(candidates: Candidates, options: Options) -> float:
    if candidates.prices is None:
        if options.budget_ms is not None:
            raise TilegateError("--budget-ms prices picture features, and a table has none. Leave it out.")
        columns = len(candidates.names)
        return max(columns // 3, min(columns, 6))
    if options.budget_ms and options.budget_ms <= candidates.least_cost:
        raise _nothing_fits(candidates, options)
    default = max(SHARE_OF_CNN * cnn_ms(candidates.picture_shape), candidates.least_cost + LEAST_ALLOWANCE_MS)
    return options.budget_ms or default


def _with_room_for_a_map(budget: float, problem: Problem) -> float:
    """The margin for wrong prices is given up where only that keeps the finest map of the whole tile out.

    With healed tiles nothing but a map can be trusted, so it is let in at any price.
    """
    candidates = problem.candidates
    cost = max(
        candidates.cost(columns) for look, columns in candidates.learnt.items() if not LOOKS[look].close
    )
    most = np.inf if problem.healed else cnn_ms(candidates.picture_shape) / 2
    return min(most, cost + BESIDE_A_MAP_MS) if budget < cost <= most else budget


def _nothing_fits(candidates: Candidates, options: Options) -> TilegateError:
    if options.budget_ms:
        return TilegateError(
            f"No model fits {options.budget_ms:g} ms: finding the tile and the sentinels alone are priced at "
            f"{candidates.least_cost:.2f} ms. Raise --budget-ms, or leave it out."
        )
    return TilegateError(
        "No feature tells these classes apart. Check the labels, and that the defects can be seen."
    )
