"""Learning with little, on the five folds of the magnetic tiles and on synthetic prints.

python -m benchmarks.little [good_only] [new_defect] [prints]
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import Row, cross_validate, run_parts, speeds
from edge import Inspector
from edge.sim.tiles import DEFECTS, write_tiles
from training.data.dataset import read_dataset
from training.judging.evaluation import evaluate, summary
from training.learning.pipeline import Options, train


def good_only() -> Iterator[Row]:
    result = cross_validate(
        "magnetic-tile", Options(), without=("blowhole", "break", "crack", "fray", "uneven")
    )
    yield "Trained on good tiles only, AUROC", "0.848 (PatchCore)", f"{result.auroc:.3f}"
    yield "  escapes and false rejects", "50%, 5%", result.errors
    yield "  speed, the CNN at 224x224", *speeds(result.cnn_ms, result.ms)
    inspectors = [Inspector(bundle) for bundle in result.bundles]
    blanks = [each.inspect(np.full((320, 320), level, np.uint8)) for each in inspectors for level in (0, 255)]
    yield (
        "  black and white frames rejected",
        "",
        f"{sum(verdict.reject for verdict in blanks)} of {len(blanks)}",
    )


def new_defect() -> Iterator[Row]:
    result = cross_validate("magnetic-tile", Options(), without=("fray",))
    rejected = result.of("reject")
    yield "Trained without frays: frays rejected", "", f"{rejected[result.labels == 'fray'].mean():.0%}"
    yield "  good tiles passed", "", f"{1 - rejected[result.labels == 'good'].mean():.1%}"


def prints() -> Iterator[Row]:
    for name, counts in (
        ("60 good", {"good": 60}),
        ("60 good and 60 bad", {"good": 60, **dict.fromkeys(DEFECTS, 12)}),
    ):
        with TemporaryDirectory() as folder:
            write_tiles(Path(folder, "learn"), counts, seed=1, faces=4)
            write_tiles(Path(folder, "test"), {"good": 200, **dict.fromkeys(DEFECTS, 30)}, seed=2, faces=4)
            inspector = Inspector(train(read_dataset(Path(folder, "learn"))).bundle)
            result = evaluate(inspector.model, read_dataset(Path(folder, "test")))
        yield f"Synthetic tiles with four veined faces, from {name}", "", summary(result)


if __name__ == "__main__":
    run_parts(good_only, new_defect, prints, headings=("Peer", "tilegate"))
