"""Turns a data set into a problem to study: candidate columns, labels and groups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.terms.errors import TilegateError
from training.data import extract
from training.data.dataset import Dataset
from training.data.groups import find_groups
from training.learning import cautions
from training.learning.candidates import Candidates, from_surveys
from training.learning.study import Problem

SYNTHETIC_CLASS = "defect"
SYNTHETIC_ROWS = (300, 700)
"""As many drawn defects as good tiles, within these bounds."""
LEAST_GOOD_ALONE = 10


class Prepared(NamedTuple):
    dataset: Dataset
    """The rows that could be used."""
    problem: Problem
    cautions: list[str]


def with_drawn_defects(dataset: Dataset, seed: int) -> Dataset:
    good = len(dataset.names)
    if good < LEAST_GOOD_ALONE:
        raise TilegateError(
            f"{dataset.source} has only one class, of {good} good tiles. Add a class of bad tiles, or more good "
            f"ones: learning from good tiles alone takes {LEAST_GOOD_ALONE}, and 50 are advised."
        )
    rng = np.random.default_rng(seed)
    count = int(np.clip(good, *SYNTHETIC_ROWS))
    both = dataset.take([*range(good), *np.resize(rng.permutation(good), count)])
    defect_seeds = [0] * good + (rng.integers(1, 2**30) + np.arange(count)).tolist()
    return replace(both, labels=dataset.labels + [SYNTHETIC_CLASS] * count, defect_seeds=defect_seeds)


def prepare(dataset: Dataset, passing: list[str], seed: int) -> Prepared:
    if dataset.table is None:
        return _prepare_pictures(dataset, passing, seed)
    digests = [row.tobytes() for row in dataset.table]
    groups = find_groups(dataset, np.isin(dataset.labels, passing)).groups
    problem = _problem(dataset, Candidates(dataset.columns, dataset.table), passing, groups, seed)
    notes = cautions.contradictions(dataset, digests) + cautions.too_few_tiles(
        dataset.classes, problem.labels, groups
    )
    if dataset.notes:
        notes.append(f"Columns left out, for holding no number: {', '.join(dataset.notes)}.")
    return Prepared(dataset, problem, notes)


def _prepare_pictures(given: Dataset, passing: list[str], seed: int) -> Prepared:
    dataset, surveys, problems = extract.usable(given, extract.survey(given))
    if lost := set(given.classes) - set(dataset.classes):
        name = given.names[given.labels.index(min(lost))]
        raise TilegateError(
            f"No picture of {min(lost)} shows one whole tile ({name}: {problems[name]}). Such pictures are "
            "always rejected, so remove the class, or photograph whole tiles."
        )
    digests, prints = [survey.digest for survey in surveys], [survey.fingerprint for survey in surveys]
    groups, faces, turned = find_groups(dataset, np.isin(dataset.labels, passing), digests, prints)
    problem = _problem(dataset, from_surveys(surveys, faces, turned), passing, groups, seed)
    photos = dataset.take([row for row in range(len(surveys)) if not dataset.defect_seed_of(row)])
    notes = [
        *(
            [cautions.NO_REAL_DEFECT]
            if dataset.defect_seeds
            else cautions.shortcuts(problem, surveys, dataset.classes)
        ),
        *cautions.left_out(problems, dataset.unlabelled),
        *cautions.contradictions(photos, digests[: len(photos.names)]),
        *cautions.too_few_tiles(dataset.classes, problem.labels, groups),
        *(cautions.repeating_faces(faces) if faces is not None and not dataset.groups else []),
    ]
    return Prepared(dataset, problem, notes)


def _problem(
    dataset: Dataset, candidates: Candidates, passing: list[str], groups: np.ndarray, seed: int
) -> Problem:
    classes = dataset.classes
    return Problem(
        candidates, np.searchsorted(classes, dataset.labels), ~np.isin(classes, passing), groups, seed
    )
