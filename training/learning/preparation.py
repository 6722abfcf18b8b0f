"""Turns a data set into a problem to study: candidate columns, labels and groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.terms.errors import TilegateError
from training.data import extract
from training.data.dataset import Dataset
from training.data.groups import find_groups
from training.data.made_up import with_disturbed_tiles
from training.learning import cautions
from training.learning.candidates import Candidates, from_surveys
from training.learning.prices import budget_for_look
from training.learning.problem import Problem
from training.maps.crossing import PARTS, Maps, choose_looks


class Prepared(NamedTuple):
    dataset: Dataset
    """The rows that could be used."""
    problem: Problem
    cautions: list[str]
    maps: Maps | None = None
    digests: Sequence[bytes] = ()
    """Of the pictures."""


def with_maps(prepared: Prepared, budget_ms: float | None) -> Prepared:
    """The statistics of learnt maps join the candidates."""
    dataset, problem, *_ = prepared
    candidates = problem.candidates
    shape = candidates.tile_shape
    looks = choose_looks(
        shape, candidates.colour, lambda halvings: budget_for_look(shape, halvings) <= (budget_ms or 0)
    )
    sizes = {look: shape[0] * shape[1] * (3 if look.colour else 1) // 4**look.halvings for look in looks}
    maps = Maps(dataset, problem.bad, sizes, problem.split(PARTS), problem.seed)
    candidates = candidates.with_learnt(maps.features, maps.unseen())
    return prepared._replace(problem=replace(problem, candidates=candidates), maps=maps)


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
    given = replace(given, framing=extract.find_framing(given.take(np.flatnonzero(given.photos))))
    given = with_disturbed_tiles(given, seed)
    dataset, surveys, problems = extract.usable(given, extract.survey(given))
    if lost := set(given.classes) - set(dataset.classes):
        name = given.names[given.labels.index(min(lost))]
        raise TilegateError(
            f"No picture of {min(lost)} shows one whole tile ({name}: {problems[name]}). Such pictures are "
            "always rejected, so remove the class, or photograph whole tiles."
        )
    digests, prints = [survey.digest for survey in surveys], [survey.fingerprint for survey in surveys]
    groups, faces, turned = find_groups(dataset, np.isin(dataset.labels, passing), digests, prints)
    problem = _problem(
        dataset,
        from_surveys(surveys, faces, turned, _may_use_colour(surveys, dataset, passing)),
        passing,
        groups,
        seed,
    )
    photos = dataset.take(np.flatnonzero(dataset.photos))
    count = len(photos.names)
    notes = [
        *(cautions.made_up(dataset) or cautions.shortcuts(problem, surveys, dataset.classes)),
        *cautions.left_out(problems, dataset.unlabelled),
        *cautions.contradictions(photos, digests[:count]),
        *cautions.too_few_tiles(dataset.classes, problem.labels[:count], groups[:count]),
        *(cautions.repeating_faces(faces) if faces is not None and not dataset.groups else []),
    ]
    return Prepared(dataset, problem, notes, digests=digests)


def _may_use_colour(surveys: Sequence[extract.Survey], dataset: Dataset, passing: list[str]) -> bool:
    """Not where one class was saved in grey. But on a grey product, a defect alone may bring colour."""
    labels, grey = np.array(dataset.labels), np.array([not survey.colour for survey in surveys])
    if all(len(survey.picture_shape) == 3 for survey in surveys) and grey[np.isin(labels, passing)].all():
        return not grey.all()
    return all(grey[labels == label].mean() < 0.5 for label in dataset.classes)


def _problem(
    dataset: Dataset, candidates: Candidates, passing: list[str], groups: np.ndarray, seed: int
) -> Problem:
    classes = dataset.classes
    labels, failing = np.searchsorted(classes, dataset.labels), ~np.isin(classes, passing)
    return Problem(candidates, labels, failing, groups, seed, tuple(dataset.edits))
