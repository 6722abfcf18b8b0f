"""What selection gains: on two public tables, and with features priced by their time.

python -m benchmarks.selection [tables] [pricing]
"""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy import five_folds
from benchmarks.parts import Row, run_parts
from benchmarks.peer import SHARED
from benchmarks.trials import Pooled, run_trials
from edge import Inspector
from training.data.dataset import read_dataset
from training.learning.pipeline import Options, train


def tables() -> Iterator[Row]:
    """Accuracy over five stratified folds; these tables have no groups."""
    for name in ("ionosphere", "roof-tile-sound"):
        dataset = read_dataset(SHARED / f"data/tables/{name}.csv")
        table, labels, ours, theirs, kept = dataset.table, np.array(dataset.labels), [], [], []
        for learn, test in StratifiedKFold(5, shuffle=True, random_state=0).split(table, labels):
            inspector = Inspector(train(dataset.take(learn)).bundle)
            columns = [dataset.columns.index(feature) for feature in inspector.manifest.features]
            ours += [inspector.decide(table[row, columns]).label == labels[row] for row in test]
            network = make_pipeline(
                StandardScaler(), MLPClassifier((24,), alpha=4, solver="lbfgs", random_state=0, max_iter=2000)
            )
            theirs += list(network.fit(table[learn], labels[learn]).predict(table[test]) == labels[test])
            kept.append(len(columns))
        yield (
            name,
            f"{np.mean(theirs):.1%} on all {table.shape[1]} columns",
            f"{np.mean(ours):.1%} on {min(kept)} to {max(kept)}",
        )


def pricing() -> Iterator[Row]:
    blind, priced = (
        Pooled(run_trials([split._replace(options=options) for split in five_folds("magnetic-tile")]))
        for options in (Options(budget_ms=5, maps=False, priced=False), Options(maps=False))
    )
    yield (
        "Magnetic tiles without maps, blind to cost and priced",
        *(f"AUROC {r.auroc:.3f} at {r.speed:.1f}x the CNN" for r in (blind, priced)),
    )


if __name__ == "__main__":
    run_parts(tables, pricing, headings=("Without", "With"))
