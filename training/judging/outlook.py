"""An evaluation in a plant's words: where 1,000 tiles would go wrongly, and what to collect or mark next."""

from typing import NamedTuple

import numpy as np

from edge.model.model import Model
from training.judging.evaluation import Evaluation
from training.learning import metrics

MOST_STEPS = 3
ENOUGH_GOOD, ENOUGH_OF_A_KIND = 200, 30
"""Distinct tiles, from which a rate is known to within a few percent, and a kind is worth judging."""


class Misrouted(NamedTuple):
    """Of 1,000 tiles of one sort."""

    tiles: str
    lane: str
    about: int
    least: int
    most: int

    @property
    def words(self) -> str:
        return f"Of 1,000 {self.tiles}, about {self.about} {self.lane} ({self.least} to {self.most})."


def misrouted(model: Model, evaluation: Evaluation) -> list[Misrouted]:
    """A line for each lane that a sort of tile can wrongly reach, with a 95% range."""
    bad, groups, (_, guesses, rejected) = evaluation.bad, evaluation.groups, evaluation.judged
    grades = [evaluation.classes.index(name) for name in model.manifest.pass_classes]
    lines = [(bad, ~rejected, "bad tiles", "pass as good")]
    for grade in grades:
        rows, name = evaluation.labels == grade, evaluation.classes[grade]
        tiles = f"tiles of {name}" if grades[1:] else "good tiles"
        lines.append((rows, rejected, tiles, "are thrown out"))
        lines += [
            (rows, ~rejected & (guesses == other), tiles, f"go with {evaluation.classes[other]}")
            for other in grades
            if other != grade
        ]
    return [
        Misrouted(
            tiles,
            lane,
            *(
                round(1000 * rate)
                for rate in (wrong[rows].mean(), *metrics.rate_interval(wrong[rows], groups[rows]))
            ),
        )
        for rows, wrong, tiles, lane in lines
        if rows.any()
    ]


def next_steps(model: Model, evaluation: Evaluation) -> list[str]:
    """The one that could remove most mistakes first."""
    dataset, bad, rejected = evaluation.dataset, evaluation.bad, evaluation.judged.rejected
    escapes, steps = int((bad & ~rejected).sum()), list[tuple[float, str]]()
    if not bad.any() and not model.manifest.all_pass:
        steps.append(
            (
                np.inf,
                f"Collect {ENOUGH_OF_A_KIND} real bad tiles, and mark them. Until then, escapes are not known.",
            )
        )
    if bad.all():
        steps.append((np.inf, "Collect 50 good tiles. Until then, false rejects are not known."))
    for label in np.unique(evaluation.labels[bad & ~rejected]):
        rows, name = evaluation.labels == label, evaluation.classes[label]
        missed, distinct = int((rows & ~rejected).sum()), len(np.unique(evaluation.groups[rows]))
        unmarked = sum(dataset.names[row] not in dataset.marks for row in np.flatnonzero(rows))
        if label >= evaluation.known_classes:
            step = f"Train on {name}, which the model has never met"
        elif dataset.table is None and unmarked > rows.sum() / 2:
            step = f"Mark the defects on the {unmarked} unmarked pictures of {name}, with `tilegate mark`"
        elif distinct < 3 * ENOUGH_OF_A_KIND:
            step = f"Collect more tiles of {name}, of which there are {distinct} distinct ones"
        else:
            step = f"Check the labels of {name}, and whether the light shows it"
        steps.append((missed / bad.sum(), f"{step}: it causes {missed} of the {escapes} escapes."))
    good = len(np.unique(evaluation.groups[~bad]))
    if 0 < good < ENOUGH_GOOD:
        words = f"Collect more good tiles: with {good} distinct ones the threshold has to be cautious."
        steps.append((float(rejected[~bad].mean()), words))
    if (misgraded := ~bad & ~rejected & (evaluation.judged.guesses != evaluation.labels)).any():
        worst = np.bincount(evaluation.labels[misgraded])
        words = f"Check the labels of {evaluation.classes[worst.argmax()]}, and collect more: it causes"
        steps.append(
            (worst.max() / (~bad).sum(), f"{words} {worst.max()} of the {worst.sum()} wrong grades.")
        )
    return [words for _, words in sorted(steps, reverse=True)[:MOST_STEPS]]


def in_words(model: Model, evaluation: Evaluation) -> list[str]:
    steps = [f"  {number}. {step}" for number, step in enumerate(next_steps(model, evaluation), 1)]
    return [line.words for line in misrouted(model, evaluation)] + (
        ["What would help most:", *steps] if steps else []
    )
