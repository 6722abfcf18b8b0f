"""Accuracy and speed on every real set, beside the peers: default settings, the shipped model, the fixed folds.

python -m benchmarks.accuracy [WORD ...] runs the rows that hold one of the words, or all. All take about three core hours.
"""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.ceramic import ceramic_splits, count_places
from benchmarks.peer import SHARED, fixed_folds, need_shared
from benchmarks.planted import write_frames
from benchmarks.trials import Pooled, Split, run_trials
from edge.model.model import Model
from training.data.dataset import read_dataset
from training.learning import metrics
from training.learning.pipeline import Options

MAGNETIC_DEFECTS = ("blowhole", "break", "crack", "fray", "uneven")


def five_folds(
    name: str,
    _folder: Path | None = None,
    masks: bool = True,
    without: Sequence[str] = (),
    passing: Sequence[str] = (),
) -> list[Split]:
    tiles, folds = read_dataset(SHARED / "data" / name), fixed_folds(name)
    tiles, kept = tiles if masks else replace(tiles, marks={}), ~np.isin(tiles.labels, without)
    return [
        Split(
            f"{name} {fold}",
            tiles.take(np.flatnonzero(kept & (folds != fold))),
            tiles.take(np.flatnonzero(folds == fold)),
            Options(passing),
        )
        for fold in range(5)
    ]


def fifty_good(name: str, _folder: Path) -> list[Split]:
    """From folds 0 to 2. The test is the good tiles of the other two, and every bad one."""
    tiles, folds = read_dataset(SHARED / "data" / name), fixed_folds(name)
    good = np.array(tiles.labels) == "good"
    learn = random.Random(0).sample(np.flatnonzero(good & (folds < 3)).tolist(), 50)
    return [Split(f"{name}, 50 good", tiles.take(learn), tiles.take(np.flatnonzero(~good | (folds >= 3))))]


def frames(folder: Path) -> list[Split]:
    learn = write_frames(folder / "learn", (0, 1, 2), {"good": 60, "pinhole": 20, "hairline": 20})
    test = write_frames(folder / "test", (3, 4), {"good": 80, "pinhole": 40, "hairline": 40})
    return [Split("frames", read_dataset(learn), read_dataset(test))]


def auroc(result: Pooled) -> str:
    return f"{result.auroc:.3f}"


def grades(result: Pooled) -> str:
    """The CNN names the likeliest of all three grades, with no threshold. A verdict's label keeps to its side."""
    likeliest = [
        model.manifest.classes[np.argmax(model.chances(verdict.features))]
        if verdict.features
        else verdict.label
        for trial in result.trials
        for model in [Model(trial.bundle)]
        for verdict in trial.verdicts
    ]
    return f"{metrics.balanced_accuracy(result.labels, np.array(likeliest)):.3f}"


def frays(result: Pooled) -> str:
    return f"{result.of('reject')[result.labels == 'fray'].mean():.0%}"


def places(result: Pooled) -> str:
    return "{:.1%} with {:.1f}".format(*count_places(result.trials))


class Row(NamedTuple):
    words: str
    peer: str
    splits: Callable[[Path], list[Split]]
    figure: Callable[[Pooled], str] = auroc


ROWS = (
    Row("Commutator, with masks", "0.980", partial(five_folds, "commutator")),
    Row("Commutator, labels alone", "0.980", partial(five_folds, "commutator", masks=False)),
    Row("Fabric, with masks", "0.955", partial(five_folds, "fabric")),
    Row("Fabric, labels alone", "0.955", partial(five_folds, "fabric", masks=False)),
    Row("Wood, with masks", "0.995", partial(five_folds, "wood")),
    Row("Magnetic, with masks", "0.921", partial(five_folds, "magnetic-tile")),
    Row("Magnetic, labels alone", "0.921", partial(five_folds, "magnetic-tile", masks=False)),
    Row(
        "Marble, balanced accuracy of three grades",
        "0.753",
        partial(five_folds, "marble-grades", passing=["A"]),
        grades,
    ),
    Row("Commutator, from 50 good tiles", "0.876", partial(fifty_good, "commutator")),
    Row("Fabric, from 50 good tiles", "0.755", partial(fifty_good, "fabric")),
    Row("Wood, from 50 good tiles", "0.938", partial(fifty_good, "wood")),
    Row(
        "Magnetic, from good tiles only",
        "0.848",
        partial(five_folds, "magnetic-tile", without=MAGNETIC_DEFECTS),
    ),
    Row(
        "Magnetic, trained without frays: frays rejected",
        "",
        partial(five_folds, "magnetic-tile", without=["fray"]),
        frays,
    ),
    Row("Ceramic at 1456 pixels: defects found, with false marks a tile", "", ceramic_splits, places),
    Row("Marble at 1456x1088, with planted pinholes and hairlines", "", frames),
)


def table(results: dict[Row, Pooled]) -> Iterator[str]:
    yield "| AUROC unless stated | Peer | tilegate | Escapes, false rejects | Speed against the CNN | To decide | Training |"
    yield "|---|---|---|---|---|---|---|"
    for row, result in results.items():
        errors = result.errors if not result.bad.all() else ""
        seconds = np.mean([trial.training_s for trial in result.trials])
        speeds = f"{result.speed:.1f}x | {result.deciding_speed:.1f}x"
        yield f"| {row.words} | {row.peer} | {row.figure(result)} | {errors} | {speeds} | {seconds:.0f} s |"
    if few := [result.auroc for row, result in results.items() if "50 good" in row.words]:
        yield f"\nFrom 50 good tiles, the mean of {len(few)} sets: {np.mean(few):.3f}."
    good = np.concatenate([result.of("reject")[~result.bad] for result in results.values()])
    if len(good):
        yield f"False rejects under the 5% cap, all rows pooled: {good.mean():.1%} of {len(good):,}."


def main() -> None:
    need_shared()
    words = [word.lower() for word in sys.argv[1:]] or [""]
    rows = [row for row in ROWS if any(word in row.words.lower() for word in words)]
    with TemporaryDirectory() as folder:
        splits = {row: row.splits(Path(folder, str(number))) for number, row in enumerate(rows)}
        trials = iter(run_trials([split for each in splits.values() for split in each]))
        print(
            *table({row: Pooled(list(islice(trials, len(each)))) for row, each in splits.items()}), sep="\n"
        )


if __name__ == "__main__":
    main()
