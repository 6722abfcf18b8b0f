"""What a larger budget would buy."""

import numpy as np

from edge.features.catalogue import LOOKS
from training.judging.comparison import headline_name, result_of
from training.learning import study
from training.learning.design import within_noise
from training.learning.pipeline import Trained
from training.learning.prices import budget_for_look, cnn_ms


def advice(trained: Trained) -> str:
    problem, chosen = trained.problem, trained.design.chances
    candidates, rows = problem.candidates, problem.undisturbed
    cnn = cnn_ms(candidates.picture_shape)
    words = f"The budget was {trained.budget:.2f} ms; a small CNN takes about {cnn:.2f} ms on these pictures."
    dearer = [study.tune(problem, rung, rows) for rung in trained.dearer]
    best = max(dearer, key=lambda tuned: tuned.merit.value, default=None)
    if best is None or within_noise(problem.merit(chosen, rows), best.merit, problem, rows):
        dearest = max(rung.cost for rung in (*trained.rungs, *trained.dearer))
        words += f" No dearer model was better beyond noise, up to the {dearest:.2f} ms that were tried."
    else:
        now, then = (result_of(trained, chances).headline for chances in (chosen, best.chances))
        figure, needed = headline_name(trained), best.rung.cost + 0.01
        words += (
            f" --budget-ms {needed:.2f} would take the out-of-fold {figure} from {now:.3f} to {then:.3f}."
        )
    looks = [LOOKS[name] for name in (trained.maps.names if trained.maps else ())]
    if halvings := min((look.halvings for look in looks if not look.close), default=0):
        needed = np.ceil(budget_for_look(candidates.tile_shape, halvings - 1))
        words += f" --budget-ms {needed:.0f} would also try a finer map of the whole tile, which may find smaller defects."
    return words
