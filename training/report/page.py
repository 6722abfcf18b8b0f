"""Puts the report together."""

import base64
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from edge.files.writing import write_atomically
from edge.model.model import Model
from training.data.folders import as_text
from training.judging import budget, outlook, tolerance
from training.judging.comparison import MethodResult
from training.judging.evaluation import Evaluation
from training.learning.pipeline import Trained
from training.report import gallery, plots


def write_report(
    path: Path,
    title: str,
    model: Model,
    evaluation: Evaluation,
    trained: Trained | None = None,
    methods: dict[str, dict[str, MethodResult]] | None = None,
    effects: Sequence[tolerance.Effect] = (),
    caution: str = "",
) -> None:
    """With `trained`, the evaluation is that training's own, out of fold."""
    templates = Environment(
        loader=PackageLoader("training.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["percent"] = "{:.1%}".format
    templates.filters["figure"] = "{:.3f}".format
    templates.filters["short"] = lambda name: "/".join(Path(name).parts[-2:])
    page = templates.get_template("report.html").render(
        title=title,
        model_id=model.model_id,
        manifest=model.manifest,
        evaluation=evaluation,
        estimate=evaluation.estimate,
        distinct=len(np.unique(evaluation.groups)),
        own=trained is not None,
        cautions=[caution] * bool(caution) + list(model.manifest.cautions if trained else ()),
        misrouted=outlook.misrouted(model, evaluation),
        steps=outlook.next_steps(model, evaluation),
        confusion=_confusion(evaluation),
        errors=plots.errors(evaluation, model.manifest.threshold)
        if evaluation.estimate.auroc_interval
        else None,
        cost_curve=trained and plots.cost_curve(trained),
        trained_members=trained and len(trained.design.members),
        methods=methods,
        made_up=trained and trained.problem.made_up,
        budget=trained and evaluation.dataset.table is None and budget.advice(trained),
        effects=effects,
        tolerance=effects and tolerance.in_words(effects),
        features=gallery.feature_cards(model, evaluation),
        sentinels=[model.describe(name) for name in model.manifest.features[model.manifest.inputs :]],
        mistakes=gallery.worst_mistakes(model, evaluation),
    )
    write_atomically(path, as_text(page).encode())


def _confusion(evaluation: Evaluation) -> list[tuple[str, list[int], float]]:
    """For each true class: its name, how many got each label, and the share that was rejected."""
    judged, rows = evaluation.judged, []
    for label in np.unique(evaluation.labels):
        members = evaluation.labels == label
        counts = np.bincount(judged.guesses[members], minlength=len(evaluation.classes))
        rows.append((evaluation.classes[label], counts.tolist(), float(judged.rejected[members].mean())))
    return rows
