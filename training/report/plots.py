"""The report's plots, as PNG."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from training.judging.comparison import headline_name, result_of
from training.judging.evaluation import Evaluation
from training.learning import normalise, study
from training.learning.pipeline import Trained

BLUE, GREY, RED = "#1f5fa8", "#8a94a0", "#c9302c"


def errors(evaluation: Evaluation, threshold: float) -> bytes:
    """Escapes against false rejects, for an evaluation that has both."""
    axes = _axes("False rejects: good tiles thrown out", "Escapes: bad tiles passed")
    false_rejects, caught, _ = roc_curve(evaluation.bad, evaluation.judged.scores)
    axes.plot(false_rejects, 1 - caught, color=BLUE, label="Every possible threshold")
    chosen = evaluation.estimate
    assert chosen.escapes is not None and chosen.false_rejects is not None
    axes.plot(
        chosen.false_rejects,
        chosen.escapes,
        "o",
        color=RED,
        markersize=9,
        label=f"The model's threshold, {threshold:.2f}",
    )
    axes.set_xlim(-0.01, min(1.01, max(0.4, 1.5 * chosen.false_rejects)))
    axes.set_ylim(-0.02, min(1.02, max(0.4, 2.5 * chosen.escapes)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _png(axes)


def cost_curve(trained: Trained) -> bytes:
    problem, chosen = trained.problem, trained.design
    priced = problem.candidates.prices is not None
    axes = _axes(
        "Priced milliseconds a tile" if priced else "Columns kept", f"Out of fold: {headline_name(trained)}"
    )

    def point(tuned: study.TunedRung) -> tuple[float, float]:
        return tuned.rung.cost, result_of(trained, tuned.chances).headline

    for name, colour in zip(normalise.NAMES, (BLUE, GREY), strict=True):
        points = sorted(
            point(study.tune(problem, rung, problem.undisturbed))
            for rung in trained.rungs
            if rung.normalisation == name
        )
        axes.plot(*zip(*points, strict=True), ".-", color=colour, label=name)
    cost, figure = problem.candidates.cost(chosen.selected), result_of(trained, chosen.chances).headline
    axes.plot(cost, figure, "o", color=RED, markersize=9, label=f"Chosen: {len(chosen.selected)} features")
    axes.ticklabel_format(useOffset=False)
    axes.set_ylim(min(axes.get_ylim()[0], 0.95), min(axes.get_ylim()[1], 1.003))
    return _png(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.7), dpi=130, layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ed")
    return axes


def _png(axes: Axes) -> bytes:
    axes.legend(frameon=False)
    content = io.BytesIO()
    figure = axes.get_figure()
    assert isinstance(figure, Figure)
    figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()
