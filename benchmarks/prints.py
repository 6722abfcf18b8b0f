"""Synthetic tiles with four veined faces, learnt from few tiles: python -m benchmarks.prints"""

from pathlib import Path
from tempfile import TemporaryDirectory

from edge.model.model import Model
from edge.sim.tiles import DEFECTS, write_tiles
from training.data.dataset import read_dataset
from training.judging.evaluation import evaluate, summary
from training.learning.pipeline import train


def main() -> None:
    for name, counts in (
        ("60 good", {"good": 60}),
        ("60 good and 60 bad", {"good": 60, **dict.fromkeys(DEFECTS, 12)}),
    ):
        with TemporaryDirectory() as folder:
            write_tiles(Path(folder, "learn"), counts, seed=1, faces=4)
            write_tiles(Path(folder, "test"), {"good": 200, **dict.fromkeys(DEFECTS, 30)}, seed=2, faces=4)
            model = Model(train(read_dataset(Path(folder, "learn"))).bundle)
            print(f"From {name}: {summary(evaluate(model, read_dataset(Path(folder, 'test'))))}")


if __name__ == "__main__":
    main()
