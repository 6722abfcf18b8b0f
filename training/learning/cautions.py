"""What a user should know before trusting an estimate."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from training.data.dataset import Dataset
from training.data.extract import Survey
from training.learning import metrics
from training.learning.problem import Problem

FEW_TILES = 10
TELLING_AUROC = 0.7


def made_up(dataset: Dataset) -> list[str]:
    if dataset.has_drawn_defects:
        return [
            "No real defect was tested. The model learnt from good tiles and synthetic defects drawn on them, so "
            "nothing is known of its escapes: try it on real bad tiles with `tilegate evaluate`."
        ]
    if any(edit.healed for edit in dataset.edits):
        return [
            "There were too few good tiles, so the model took what lies outside the marks for good. The false "
            "rejects on the line may be far higher than the cap: try it on good tiles with `tilegate evaluate`."
        ]
    return []


def repeating_faces(faces: np.ndarray) -> list[str]:
    return [
        f"The good tiles show {faces.max() + 1} repeating faces, and each tile is compared with its own. If they "
        "are really that many tiles photographed again and again, the estimate is too high: give a `group` column."
    ]


def too_few_tiles(classes: Sequence[str], labels: np.ndarray, groups: np.ndarray) -> list[str]:
    cautions = []
    for label in np.unique(labels):
        distinct = len(np.unique(groups[labels == label]))
        if distinct < FEW_TILES:
            cautions.append(
                f"{classes[label]} has too few distinct tiles to judge: {distinct} in {np.sum(labels == label)} "
                f"samples. It takes {FEW_TILES} to say how well it is caught."
            )
    return cautions


def shortcuts(problem: Problem, surveys: Sequence[Survey], classes: Sequence[str]) -> list[str]:
    """Whether a small tree tells a class from the rest by how the picture was taken."""
    clues = {
        "Exposure": problem.candidates.plain[:, [problem.candidates.names.index("brightness")]],
        "Being grey or in colour": np.array([[survey.colour] for survey in surveys]),
        "Picture size": np.array([survey.picture_shape[:2] for survey in surveys]),
    }
    cautions = []
    for clue, values in clues.items():
        told = []
        for name, members in [
            ("the verdict", problem.bad),
            *((n, problem.labels == i) for i, n in enumerate(classes)),
        ]:
            scores = _held_out_tree(problem, values, members)
            value = metrics.auroc(members, scores).value
            if value >= TELLING_AUROC and metrics.auroc_interval(members, scores, problem.groups)[0] > 0.6:
                told.append(f"{name} (AUROC {value:.2f})")
        if told:
            cautions.append(
                f"{clue} alone predicts {told[0]}. Unless that is the defect itself, the model may have learnt "
                "how the pictures were taken: photograph all classes in one sitting, in the same way."
            )
    return cautions


def _held_out_tree(problem: Problem, values: np.ndarray, members: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(members))
    for held in problem.folds:
        tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0)
        scores[held] = tree.fit(values[~held], members[~held]).predict_proba(values[held])[:, -1]
    return scores


def contradictions(dataset: Dataset, digests: Sequence[bytes]) -> list[str]:
    twins = defaultdict(list)
    for row, digest in enumerate(digests):
        twins[digest].append(row)
    clashes = [rows for rows in twins.values() if len({dataset.labels[row] for row in rows}) > 1]
    cautions = [
        f"The same {'picture' if dataset.table is None else 'row'} has two labels: "
        + ", ".join(f"{dataset.names[row]} is {dataset.labels[row]}" for row in rows[:4])
        + ". Keep the right one."
        for rows in clashes[:5]
    ]
    return cautions + ([f"{len(clashes) - 5} more have two labels."] if len(clashes) > 5 else [])


def left_out(problems: dict[str, str], unlabelled: int) -> list[str]:
    cautions = []
    if problems:
        name, problem = next(iter(problems.items()))
        cautions.append(
            f"Left out, for showing no single whole tile: {len(problems)}, such as {name} ({problem})."
        )
    if unlabelled:
        cautions.append(
            f"Left out, for lying in no class folder: {unlabelled}. Move them into one, or mark them."
        )
    return cautions
