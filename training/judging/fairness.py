"""Keeps the tiles that a model has learnt from out of its test, and out of a comparison."""

from collections.abc import Iterator

import numpy as np

from edge.model.model import Model
from training.judging.evaluation import Evaluation, summary


def on_new_tiles(model: Model, evaluation: Evaluation) -> tuple[Evaluation, str]:
    """With a caution, if it knew some. If it knew all, they stay."""
    learnt = evaluation.learnt
    if learnt is None or not learnt.any():
        return evaluation, ""
    if learnt.all():
        return evaluation, (
            "These are the model's own training tiles, so the figures flatter it and prove nothing. "
            "Use new tiles, or the estimate in `tilegate info`."
        )
    new = evaluation.take(np.flatnonzero(~learnt), model.manifest.all_pass)
    return new, f"{learnt.sum()} pictures or rows are left out: the model was trained on those tiles."


def compared(*entries: tuple[str, Model, Evaluation]) -> Iterator[str]:
    """Each has a name, and was judged on the same data."""
    new = set.intersection(*map(_new_names, (evaluation for *_, evaluation in entries)))
    if not new:
        yield "No fair comparison: each of these tiles was in a model's training. Collect new ones, and compare again."
        return
    yield f"On the {len(new)} tiles that neither has learnt from:"
    for name, model, evaluation in entries:
        rows = np.flatnonzero([each in new for each in evaluation.dataset.names])
        yield f"  {name}: {summary(evaluation.take(rows, model.manifest.all_pass))}"
    for name, model, evaluation in entries:
        if not model.manifest.learnt_from and evaluation.learnt is None and model.path.is_file():
            yield f"  {name} keeps no record of its tiles. If it was trained on some of these, its figures flatter it."


def _new_names(evaluation: Evaluation) -> set[str]:
    names, learnt = evaluation.dataset.names, evaluation.learnt
    return set(names) if learnt is None else {names[row] for row in np.flatnonzero(~learnt)}
