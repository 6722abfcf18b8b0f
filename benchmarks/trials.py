"""Trains a model for each split of a data set, and races it against the CNN on the rows that it never saw."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.peer import Cnn
from edge import Inspector, Verdict
from edge.files.pictures import read_picture
from edge.model.bundle import Bundle
from training.data.dataset import Dataset
from training.learning import metrics
from training.learning.pipeline import Options, train


class Split(NamedTuple):
    name: str
    learn: Dataset
    test: Dataset
    options: Options = Options()


class Trial(NamedTuple):
    split: Split
    bundle: Bundle
    training_s: float
    verdicts: list[Verdict]
    ms: float
    cnn_ms: float
    deciding_ms: float = 0.0
    """Without measuring the defects."""


class Pooled(NamedTuple):
    trials: Sequence[Trial]

    def of(self, field: str) -> np.ndarray:
        return np.array([getattr(verdict, field) for trial in self.trials for verdict in trial.verdicts])

    @property
    def labels(self) -> np.ndarray:
        return np.concatenate([trial.split.test.labels for trial in self.trials])

    @property
    def bad(self) -> np.ndarray:
        return ~np.isin(self.labels, self.trials[0].bundle.manifest.pass_classes)

    @property
    def auroc(self) -> float:
        return metrics.auroc(self.bad, self.of("score")).value

    @property
    def errors(self) -> str:
        return "{:.1%}, {:.1%}".format(*metrics.error_rates(self.bad, self.of("reject")))

    @property
    def speed(self) -> float:
        """Times the CNN's, at the pictures' own size."""
        return sum(trial.cnn_ms for trial in self.trials) / sum(trial.ms for trial in self.trials)

    @property
    def deciding_speed(self) -> float:
        return sum(trial.cnn_ms for trial in self.trials) / sum(trial.deciding_ms for trial in self.trials)


def run_trials(splits: Sequence[Split]) -> list[Trial]:
    """Each training has one core to itself. The races come after, when nothing else runs."""
    context, cores = get_context("spawn"), sorted(os.sched_getaffinity(0))
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, _take_core, (free,)) as pool:
        trained = list(pool.map(train_split, splits))
    return [
        Trial(split, bundle, seconds, *race(bundle, split.test.names))
        for split, (bundle, seconds) in zip(splits, trained, strict=True)
    ]


def _take_core(free: Any) -> None:
    os.sched_setaffinity(0, {free.get()})


def train_split(split: Split) -> tuple[Bundle, float]:
    start = perf_counter()
    bundle = train(split.learn, split.options).bundle
    seconds, manifest = perf_counter() - start, bundle.manifest
    print(
        f"{split.name}: {manifest.inputs} features, maps {', '.join(bundle.maps) or 'none'}, "
        f"priced {manifest.priced_ms:.2f} ms, trained in {seconds:.0f} s",
        file=sys.stderr,
    )
    return bundle, seconds


def race(bundle: Bundle, files: Sequence[str]) -> tuple[list[Verdict], float, float, float]:
    """As `Trial` has them. The CNN gets the picture nearest the mean area. Times are medians of three turns."""
    cv2.setNumThreads(1)
    inspector, pictures = Inspector(bundle), [read_picture(Path(file)) for file in files]
    areas = np.array([picture.shape[0] * picture.shape[1] for picture in pictures])
    cnn = Cnn(*pictures[np.abs(areas - areas.mean()).argmin()].shape[1::-1])
    ours, theirs, deciding = [], [], []
    for _ in range(3):
        theirs.append(cnn.time_ms(7))
        verdicts = [inspector.inspect(picture) for picture in pictures]
        ours.append(np.mean([verdict.ms for verdict in verdicts]))
        start = perf_counter()
        for picture in pictures:
            inspector.model.judge(inspector.station.optics.see(picture).tile)
        deciding.append((perf_counter() - start) * 1000 / len(pictures))
    return verdicts, *np.median([ours, theirs, deciding], axis=1).tolist()
