"""Accuracy and speed beside the CNN: default settings, the int8 model, one core.

python -m benchmarks.accuracy [magnetic] [marble] [frames] [estimate]
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.peer import SHARED, Cnn, fixed_folds, use_one_core
from edge import Inspector, Verdict
from edge.files.pictures import read_picture
from edge.model.bundle import Bundle
from edge.model.model import Model
from edge.sim.tiles import draw_tile, on_belt
from training.data.dataset import read_dataset
from training.learning import metrics
from training.learning.pipeline import Options, train

FRAME = (1456, 1088)
Row = tuple[str, str, str]


class Folds(NamedTuple):
    labels: np.ndarray
    verdicts: list[Verdict]
    bundles: list[Bundle]
    ms: float
    cnn_ms: float
    training_s: float

    def of(self, field: str) -> np.ndarray:
        return np.array([getattr(verdict, field) for verdict in self.verdicts])

    @property
    def auroc(self) -> float:
        return metrics.auroc(self.labels != "good", self.of("score")).value

    @property
    def errors(self) -> str:
        return "{:.0%}, {:.1%}".format(*metrics.error_rates(self.labels != "good", self.of("reject")))


def race(bundle: Bundle, files: Sequence[str], cnn: Cnn, cnn_runs: int) -> tuple[list[Verdict], float, float]:
    """Verdicts, our mean time and the CNN's. The two take turns, and each figure is the median of five rounds."""
    inspector, pictures = Inspector(bundle), [read_picture(Path(file)) for file in files]
    ours, theirs = [], []
    for _ in range(5):
        theirs.append(cnn.time_ms(cnn_runs))
        verdicts = [inspector.inspect(picture) for picture in pictures]
        ours.append(np.mean([verdict.ms for verdict in verdicts]))
    return verdicts, float(np.median(ours)), float(np.median(theirs))


def cross_validate(name: str, options: Options, without: Sequence[str] = ()) -> Folds:
    dataset, folds, cnn = read_dataset(SHARED / "data" / name), fixed_folds(name), Cnn(224, 224)
    labels, judged, bundles, times = np.array(dataset.labels), {}, [], []
    for fold in range(5):
        start = perf_counter()
        bundles.append(
            train(dataset.take(np.flatnonzero((folds != fold) & ~np.isin(labels, without))), options).bundle
        )
        training_s, held = perf_counter() - start, np.flatnonzero(folds == fold)
        verdicts, ms, cnn_ms = race(bundles[-1], dataset.take(held).names, cnn, 30)
        judged |= dict(zip(held, verdicts, strict=True))
        times.append((ms, cnn_ms, training_s))
        manifest = bundles[-1].manifest
        print(
            f"{name} fold {fold}: {manifest.inputs} features, priced {manifest.priced_ms:.2f} ms, "
            f"took {ms:.2f} ms beside the CNN's {cnn_ms:.2f}, trained in {training_s:.0f} s",
            file=sys.stderr,
        )
    return Folds(labels, [judged[row] for row in range(len(labels))], bundles, *np.mean(times, axis=0))


def magnetic() -> Iterator[Row]:
    result = cross_validate("magnetic-tile", Options())
    bad, first = result.labels != "good", fixed_folds("magnetic-tile") == 0
    yield "Magnetic tiles, AUROC over the five folds", "0.921", f"{result.auroc:.3f}"
    yield "  fold 0 alone", "", f"{metrics.auroc(bad[first], result.of('score')[first]).value:.3f}"
    yield (
        "  escapes and false rejects",
        "29%, 5%",
        result.errors,
    )
    yield "Speed on magnetic tiles, the CNN at 224x224", *speeds(result.cnn_ms, result.ms)
    yield "Training on four folds of magnetic tiles", "224 s", f"{result.training_s:.0f} s"


def marble() -> Iterator[Row]:
    result = cross_validate("marble-grades", Options(pass_classes=["A"]))
    # The CNN names the likeliest of all three grades, with no threshold. A verdict's label keeps to its side.
    models = [Model(bundle) for bundle in result.bundles]
    likeliest = [
        models[fold].manifest.classes[np.argmax(models[fold].chances(verdict.features))]
        if verdict.features
        else verdict.label
        for fold, verdict in zip(fixed_folds("marble-grades"), result.verdicts, strict=True)
    ]
    for words, peer, guesses in (
        ("Marble grades, balanced accuracy of the likeliest grade", "0.753", np.array(likeliest)),
        ("  of the verdict's label, where only A passes", "", result.of("label")),
    ):
        yield words, peer, f"{metrics.balanced_accuracy(result.labels, guesses):.3f}"
    yield "  speed, the CNN at 224x224", *speeds(result.cnn_ms, result.ms)
    yield "  speed, the CNN at the pictures' 400x700", *speeds(Cnn(400, 700).time_ms(30), result.ms)


def frames() -> Iterator[Row]:
    """Synthetic tiles, shifted and turned on a belt, with one 3-pixel pinhole or one 1-pixel hairline."""
    cnn = Cnn(*FRAME)
    for mode in ("grey", "colour"):
        with TemporaryDirectory() as folder:
            learn, test = (_write_frames(Path(folder, str(seed)), mode, seed) for seed in (1, 2))
            tiles = read_dataset(test)
            verdicts, ms, cnn_ms = race(train(read_dataset(learn)).bundle, tiles.names, cnn, 5)
        found = metrics.auroc(
            np.array(tiles.labels) != "good", np.array([verdict.score for verdict in verdicts])
        )
        yield f"Speed at 1456x1088 in {mode}, the CNN at that size", *speeds(cnn_ms, ms)
        yield "  planted pinholes and hairlines (synthetic), AUROC", "", f"{found.value:.3f}"


def estimate() -> Iterator[Row]:
    own = train(read_dataset(SHARED / "data/magnetic-tile/images")).bundle.manifest.estimate
    yield (
        "Own AUROC estimate on magnetic tiles, no groups given",
        "",
        "{:.3f} ({:.3f} to {:.3f})".format(own.auroc, *own.auroc_interval),
    )


def speeds(cnn_ms: float, ms: float) -> tuple[str, str]:
    return f"{cnn_ms:.2f} ms", f"{ms:.2f} ms, {cnn_ms / ms:.1f}x"


def _write_frames(folder: Path, mode: str, seed: int) -> Path:
    rng = np.random.default_rng(seed)
    for kind, count in (("good", 50), ("pinhole", 20), ("crack", 20)):
        (folder / kind).mkdir(parents=True)
        for number in range(count):
            tile = draw_tile(kind, rng, (1320, 980))
            frame = on_belt(
                tile, FRAME, rng, turn_deg=rng.uniform(-1.5, 1.5), shift_px=rng.uniform(-15, 15, 2)
            )
            pixels = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if mode == "grey" else frame
            cv2.imwrite(str(folder / kind / f"{number}.bmp"), pixels)
    return folder


def run_parts(*parts: Callable[[], Iterator[Row]], headings: tuple[str, str] = ("CNN", "tilegate")) -> None:
    """Those named on the command line, or all, as one table."""
    use_one_core()
    cv2.setNumThreads(1)
    named = {part.__name__: part for part in parts}
    print(f"| | {headings[0]} | {headings[1]} |\n|---|---|---|")
    for name in sys.argv[1:] or named:
        for row in named[name]():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    run_parts(magnetic, marble, frames, estimate)
    print(
        "The CNN's accuracy and training time are recorded figures; its inspection times are from this run."
    )
