"""Judges labelled tiles with a finished model, as the device would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge.commands.info import rate_in_words
from edge.files.memory import enough_memory
from edge.files.tables import spelling_key
from edge.model.manifest import Estimate
from edge.model.model import Model
from edge.progress import progress
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.verdict import NO_CLASS, Verdict
from training.data import extract, seen_tiles
from training.data.dataset import Dataset, Source
from training.data.groups import MOST_SOUGHT, find_groups
from training.data.repeats import Fingerprint, fingerprint
from training.learning import held_out
from training.learning.pipeline import Trained


class Evaluation(NamedTuple):
    dataset: Dataset
    """The rows that were judged."""
    classes: list[str]
    """The model's, then any that only the data or a verdict names."""
    known_classes: int
    """How many are the model's."""
    labels: np.ndarray
    bad: np.ndarray
    groups: np.ndarray
    judged: held_out.HeldOut
    estimate: Estimate
    unread: tuple[str, ...] = ()
    """For each picture that could not be read or held in memory, the error that names it."""
    learnt: np.ndarray | None = None
    """Which rows the model was trained on. None if that is not known, or they were judged out of fold."""

    @property
    def knows_classes(self) -> bool:
        """Whether the labels can be right: a model has no name for a class that it never met."""
        named = set(self.labels.tolist())
        return len(named) > 1 and max(named) < self.known_classes

    def take(self, rows: np.ndarray, all_pass: bool) -> "Evaluation":
        labels, bad, groups, judged = (
            self.labels[rows],
            self.bad[rows],
            self.groups[rows],
            self.judged.take(rows),
        )
        return self._replace(
            dataset=self.dataset.take(rows),
            labels=labels,
            bad=bad,
            groups=groups,
            judged=judged,
            estimate=held_out.estimate(labels, bad, groups, judged, all_pass),
            learnt=None if self.learnt is None else self.learnt[rows],
        )


class _Inspected(NamedTuple):
    verdict: Verdict
    digest: bytes
    fingerprint: Fingerprint | None


def of_training(trained: Trained) -> Evaluation:
    """Made-up rows prove nothing, and are left out."""
    problem, classes = trained.problem, trained.studied.classes
    photos = np.flatnonzero(problem.photos)
    judged = trained.held_out.take(photos)
    if (judged.guesses == len(classes)).any():
        classes = [*classes, NO_CLASS]
    estimate = trained.bundle.manifest.estimate
    labels, bad, groups = (each[photos] for each in (problem.labels, problem.bad, problem.groups))
    return Evaluation(
        trained.studied.take(photos), classes, len(problem.failing), labels, bad, groups, judged, estimate
    )


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """A class that the model does not know should be rejected."""
    model.check_kind(dataset.kind, dataset.source)
    manifest, inspected, unread = model.manifest, list[_Inspected](), dict[str, str]()
    if dataset.table is not None:
        verdicts = [model.decide(row) for row in progress(dataset.table, "Judging")]
    else:
        dataset = replace(dataset, framing=manifest.framing or None)
        dataset, inspected, unread = extract.usable(
            dataset, _inspect_all(Station(model, extract.OPTICS), dataset)
        )
        if not inspected:
            raise TilegateError(next(iter(unread.values())))
        verdicts = [each.verdict for each in inspected]
    known = {spelling_key(name): name for name in manifest.classes}
    names = [known.get(spelling_key(label), label) for label in dataset.labels]
    bad = ~np.isin(names, manifest.pass_classes)
    prints = [each.fingerprint for each in inspected if each.fingerprint]
    groups = find_groups(dataset, ~bad, [each.digest for each in inspected], prints).groups
    guesses = [verdict.label for verdict in verdicts]
    classes = list(dict.fromkeys([*manifest.classes, *names, *guesses]))
    codes = {name: code for code, name in enumerate(classes)}
    labels = np.array([codes[name] for name in names])
    judged = held_out.HeldOut(
        np.array([verdict.score for verdict in verdicts]),
        np.array([codes[guess] for guess in guesses]),
        np.array([verdict.reject for verdict in verdicts]),
    )
    estimate = held_out.estimate(labels, bad, groups, judged, manifest.all_pass)
    digests = [each.digest for each in inspected] or [
        seen_tiles.digest_of_row(each.features) for each in verdicts
    ]
    if (
        learnt := seen_tiles.learnt(manifest, digests, [verdict.features for verdict in verdicts])
    ) is not None:
        learnt = np.isin(groups, groups[learnt])  # Another photo of the same tile is no newer.
    return Evaluation(
        dataset,
        classes,
        len(manifest.classes),
        labels,
        bad,
        groups,
        judged,
        estimate,
        tuple(unread.values()),
        learnt,
    )


def summary(evaluation: Evaluation) -> str:
    estimate, bad = evaluation.estimate, evaluation.bad
    parts = []
    if estimate.auroc is not None and estimate.auroc_interval:
        parts.append("AUROC {:.3f} ({:.3f} to {:.3f})".format(estimate.auroc, *estimate.auroc_interval))
    if estimate.escapes is not None:
        parts.append(f"escapes {rate_in_words(estimate.escapes, estimate.escapes_interval)} of {bad.sum()}")
    if estimate.false_rejects is not None:
        parts.append(
            f"false rejects {rate_in_words(estimate.false_rejects, estimate.false_rejects_interval)} of {(~bad).sum()}"
        )
    if evaluation.knows_classes:
        parts.append(f"balanced accuracy of the label {estimate.balanced_accuracy:.3f}")
    return ", ".join(parts)


def _inspect_all(station: Station, dataset: Dataset) -> list[_Inspected | str]:
    """One picture that cannot be read does not cost the verdicts of the rest."""
    results: list[_Inspected | str] = []
    judged = 0
    for source in progress(dataset.sources, "Judging"):
        try:
            with enough_memory(source.file):
                results.append(_inspect(station, source, with_fingerprint=judged < MOST_SOUGHT))
            judged += 1
        except TilegateError as error:
            results.append(str(error))
    return results


def _inspect(station: Station, source: Source, with_fingerprint: bool) -> _Inspected:
    reading = extract.read_tile(source)
    verdict = station.judge(reading.located)
    return _Inspected(
        verdict, reading.digest, fingerprint(reading.located.tile) if with_fingerprint else None
    )
