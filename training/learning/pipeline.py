"""From labelled tiles to a bundle: prepare the problem, study it, and finish the model that it chose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from edge.files.tables import spelling_key
from edge.model.bundle import Bundle
from edge.terms.errors import TilegateError
from training.data.dataset import Dataset, find_pass_classes
from training.learning import study
from training.learning.candidates import Candidates
from training.learning.finish import finish
from training.learning.preparation import SYNTHETIC_CLASS, prepare, with_drawn_defects
from training.learning.study import Design, HeldOut, Problem, Rung

STUDY_ROWS = 2000
"""Selection and the estimate use a sample of this size. The final network learns from every row."""
# What the selected features may add to a tile's time, unless the user names a budget.
DEFAULT_MS_A_VALUE = 5.12e-6
DEFAULT_MS_RANGE = (0.384, 4.48)


@dataclass(frozen=True)
class Options:
    pass_classes: Sequence[str] = ()
    max_false_rejects: float = 0.05
    budget_ms: float | None = None
    seed: int = 0
    priced: bool = True
    """False selects blind to cost, for comparison."""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    studied: Dataset
    """The rows of `problem` and `held_out`."""
    problem: Problem
    rungs: list[Rung]
    design: Design
    held_out: HeldOut
    options: Options


# One BLAS thread: sums then come out the same on any number of cores, and small ones sooner.
@threadpool_limits.wrap(limits=1)
def train(dataset: Dataset, options: Options | None = None) -> Trained:
    options = options or Options()
    passing = _passing(dataset, options)
    if len(dataset.classes) == 1:
        dataset = with_drawn_defects(dataset, options.seed)
    sample = dataset.sample(STUDY_ROWS, options.seed)
    prepared = prepare(dataset.take(sample), passing, options.seed)
    problem, cap = prepared.problem, options.max_false_rejects
    charges = problem.candidates.charges() if options.priced else None
    rungs = study.cross_validate(problem, _budget(problem.candidates, options), charges)
    if not rungs:
        raise _nothing_fits(problem.candidates, options)
    design = study.choose_design(problem, rungs, np.ones(len(problem.labels), bool), cap)
    held_out = study.hold_out(problem, rungs, cap)
    estimate = study.estimate(problem.labels, problem.bad, problem.groups, held_out, problem.all_pass)
    bundle = finish(prepared, design, estimate, dataset if len(sample) < len(dataset.names) else None)
    return Trained(bundle, prepared.dataset, problem, rungs, design, held_out, options)


def _passing(dataset: Dataset, options: Options) -> list[str]:
    first, *others = dataset.classes
    if not others and (
        dataset.table is not None or not (options.pass_classes or spelling_key(first) == "good")
    ):
        alone = "" if dataset.table is not None else f", or give --pass {first} if these tiles are good"
        raise TilegateError(f"{dataset.source} has only one class, {first}. Add a second class{alone}.")
    if not others and first == SYNTHETIC_CLASS:
        raise TilegateError(
            f"The defects drawn on good tiles get the class {first}. Give those tiles another."
        )
    return find_pass_classes(dataset.classes, options.pass_classes)


def _budget(candidates: Candidates, options: Options) -> float:
    if candidates.prices is None:
        if options.budget_ms is not None:
            raise TilegateError("--budget-ms prices picture features, and a table has none. Leave it out.")
        columns = len(candidates.names)
        return max(columns // 3, min(columns, 6))
    allowance = np.clip(DEFAULT_MS_A_VALUE * candidates.pixel_values, *DEFAULT_MS_RANGE)
    return options.budget_ms or candidates.least_cost + float(allowance)


def _nothing_fits(candidates: Candidates, options: Options) -> TilegateError:
    if options.budget_ms:
        return TilegateError(
            f"No model fits {options.budget_ms:g} ms: finding the tile and the sentinels alone are priced at "
            f"{candidates.least_cost:.2f} ms. Raise --budget-ms, or leave it out."
        )
    return TilegateError(
        "No feature tells these classes apart. Check the labels, and that the defects can be seen."
    )
