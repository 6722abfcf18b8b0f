"""Judges labelled tiles with a finished model, as the device would."""

from typing import NamedTuple

import numpy as np

from edge.files.tables import spelling_key
from edge.model.manifest import Estimate
from edge.model.model import Model
from edge.progress import progress
from edge.station.station import Station
from edge.terms.errors import TilegateError
from training.data import extract, repeats
from training.data.dataset import Dataset
from training.learning import study
from training.learning.pipeline import STUDY_ROWS, Trained


class Evaluation(NamedTuple):
    dataset: Dataset
    classes: list[str]
    """The model's, then any that only the data or a verdict names."""
    labels: np.ndarray
    bad: np.ndarray
    groups: np.ndarray
    judged: study.HeldOut

    @property
    def estimate(self) -> Estimate:
        return study.estimate(self.labels, self.bad, self.groups, self.judged)

    @property
    def two_sided(self) -> bool:
        """Whether it has both good and bad tiles, without which there is no AUROC."""
        return bool(self.bad.any() and not self.bad.all())


def of_training(trained: Trained) -> Evaluation:
    problem = trained.problem
    return Evaluation(
        trained.studied,
        trained.studied.classes,
        problem.labels,
        problem.bad,
        problem.groups,
        trained.held_out,
    )


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """A class that the model does not know should be rejected."""
    manifest = model.manifest
    if (dataset.table is None) != (manifest.kind == "pictures"):
        raise TilegateError(
            f"The model was trained on {manifest.kind}, and {dataset.source} is not that. Give it the same kind."
        )
    known = {spelling_key(name): name for name in manifest.classes}
    labels = [known.get(spelling_key(label), label) for label in dataset.labels]
    bad = ~np.isin(labels, manifest.pass_classes)
    if dataset.table is not None:
        verdicts = [model.decide(row) for row in progress(dataset.table, "Judging")]
        groups = repeats.join_groups(dataset.groups or [row.tobytes() for row in dataset.table])
    else:
        verdicts = []
        prints: list[repeats.Fingerprint] = []
        for source in progress(dataset.sources, "Judging"):
            picture, tile, _ = extract.read_tile(*source)
            verdicts.append(model.judge(tile) if source.defect_seed else Station(model).inspect(picture))
            if not dataset.groups and len(prints) < 2 * STUDY_ROWS:
                prints.append(repeats.fingerprint(tile))
        # Repeats are sought among the first few thousand, since the search grows with their square.
        found = repeats.compare(prints, ~bad[: len(prints)]).groups.tolist() if prints else []
        groups = repeats.join_groups(
            dataset.names, dataset.groups or found + [""] * (len(labels) - len(found))
        )
    guesses = [verdict.label for verdict in verdicts]
    classes = list(dict.fromkeys([*manifest.classes, *labels, *guesses]))
    codes = {name: code for code, name in enumerate(classes)}
    judged = study.HeldOut(
        np.array([verdict.score for verdict in verdicts]),
        np.array([codes[guess] for guess in guesses]),
        np.array([verdict.reject for verdict in verdicts]),
    )
    return Evaluation(dataset, classes, np.array([codes[label] for label in labels]), bad, groups, judged)


def summary(evaluation: Evaluation) -> str:
    estimate, bad = evaluation.estimate, evaluation.bad
    parts = []
    if evaluation.two_sided:
        parts.append("AUROC {:.3f} ({:.3f} to {:.3f})".format(estimate.auroc, *estimate.auroc_interval))
    if bad.any():
        parts.append(f"escapes {estimate.escapes:.1%} of {bad.sum()}")
    if not bad.all():
        parts.append(f"false rejects {estimate.false_rejects:.1%} of {(~bad).sum()}")
    return ", ".join(parts)
