"""Whether marks are true: where they lie on real defects, and how long they make planted scratches.

python -m benchmarks.marks takes about half an hour on two cores.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.accuracy import five_folds
from benchmarks.peer import SHARED, fixed_folds, need_shared
from benchmarks.trials import Split, Trial, run_trials
from edge.files.pictures import read_picture
from training.data.dataset import read_dataset

SETS = ("magnetic-tile", "commutator", "fabric")
LENGTHS, WIDTHS, CONTRASTS = (15, 150), (1, 2, 3), (0.25, 0.5)


def on_real_defects(trials: Sequence[Trial]) -> str:
    """Of the bad tiles that are rejected. A mark lies on a defect if its box holds a pixel of the mask."""
    marked, true = [], []
    for trial in trials:
        for source, label, verdict in zip(
            trial.split.test.sources, trial.split.test.labels, trial.verdicts, strict=True
        ):
            if label != "good" and verdict.reject:
                marked.append(bool(verdict.defects))
                if verdict.defects and source.marks:
                    left, top, right, bottom = verdict.defects[0].box
                    true.append((cv2.imread(source.marks[0].mask, 0)[top:bottom, left:right] > 127).any())
    return f"{len(marked)} | {np.mean(marked):.1%} | {np.mean(true):.1%}"


def on_blowholes(trials: Sequence[Trial]) -> str:
    """The first mark's length, against the span of the mask."""
    ratios = []
    for trial in trials:
        test = trial.split.test
        for source, label, verdict in zip(test.sources, test.labels, trial.verdicts, strict=True):
            if label == "blowhole" and verdict.defects:
                mask = cv2.imread(source.marks[0].mask, 0) > 127
                if mask.any():
                    ratios.append(verdict.defects[0].length_px / (pdist(np.argwhere(mask)).max() + 1))
    return (
        f"Of {len(ratios)} marked blowholes, the median is measured {np.median(ratios):.2f} times as long as its mask, "
        f"and {np.count_nonzero(np.array(ratios) > 2)} over twice as long."
    )


def scratched(photo: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """With one straight scratch, darker or lighter, at any angle; its mask; and its length."""
    length, turn, width = rng.uniform(*LENGTHS), rng.uniform(0, np.pi), rng.choice(WIDTHS)
    middle = rng.uniform(80, np.array(photo.shape[1::-1]) - 80)
    y, x = np.indices(photo.shape[:2]) - middle[::-1, None, None]
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    cover = np.clip((length + 1) / 2 - abs(along), 0, 1) * np.clip((width + 1) / 2 - abs(across), 0, 1)
    change = rng.uniform(*CONTRASTS) * rng.choice([-1, -1, 1])
    if photo[cover > 0].mean() * (1 + change) > 255:
        change = -change  # Nothing lighter shows on white.
    tile = (photo * (1 + change * cover[..., None])).clip(0, 255).round().astype(np.uint8)
    return tile, (cover > 0.4).view(np.uint8) * 255, length


def scratch_split(folder: Path) -> tuple[Split, dict[str, float]]:
    """Folds 0 to 2 of the marble, half of them scratched, to learn from; and all others scratched, with the lengths."""
    rng, lengths = np.random.default_rng(0), {}
    photos = read_dataset(SHARED / "data/marble-grades").names
    for number, (name, fold) in enumerate(zip(photos, fixed_folds("marble-grades"), strict=True)):
        photo, part = read_picture(Path(name)), folder / ("learn" if fold < 3 else "test")
        file = part / ("good" if fold < 3 and number % 2 else "scratch") / f"{number}.bmp"
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.parent.name == "scratch":
            photo, mask, lengths[str(file)] = scratched(photo, rng)
            cv2.imwrite(str(file.with_name(f"{number}_mask.png")), mask)
        cv2.imwrite(str(file), photo)
    return Split("scratches", read_dataset(folder / "learn"), read_dataset(folder / "test")), lengths


def on_scratches(trial: Trial, lengths: dict[str, float]) -> str:
    """By the first defect of each verdict. A scratch with no mark counts as wrong."""
    true = np.array([lengths[name] for name in trial.split.test.names])
    found = np.array(
        [verdict.defects[0].length_px if verdict.defects else np.inf for verdict in trial.verdicts]
    )
    right = abs(found - true) <= np.maximum(0.15 * true, 4)
    return (
        f"Of {len(true)} planted scratches, {np.isfinite(found).mean():.1%} get a mark, and {right.mean():.1%} are "
        f"measured within 15% or 4 pixels: {right.sum() / np.isfinite(found).sum():.1%} of those marked. "
        f"The median error is {np.median(abs(found - true)):.1f} pixels."
    )


def main() -> None:
    need_shared()
    with TemporaryDirectory() as folder:
        split, lengths = scratch_split(Path(folder))
        *trials, scratches = run_trials([*(each for name in SETS for each in five_folds(name)), split])
    print("| Set | Bad tiles rejected | With a mark | First mark on the defect |\n|---|---|---|---|")
    for number, name in enumerate(SETS):
        print(f"| {name} | {on_real_defects(trials[5 * number : 5 * number + 5])} |")
    print(f"| All | {on_real_defects(trials)} |")
    print("", on_blowholes(trials), on_scratches(scratches, lengths), sep="\n")


if __name__ == "__main__":
    main()
