"""Rows that stand in for what a data set lacks: bad tiles, good tiles, and a camera on a poor day."""

import numpy as np

from edge.terms.errors import TilegateError
from training.data.dataset import Dataset
from training.data.edits import Edit

SYNTHETIC_CLASS = "defect"
DRAWN_ROWS = (300, 700)
"""As many drawn defects as good tiles, within these bounds."""
LEAST_GOOD = 10
MOST_HEALED, SPARED_ROWS = 300, 60
MILD = (Edit(noise=4), Edit(blur=1))
"""What every model is trained to bear."""
DISTURBED_SHARE, MOST_DISTURBED = 0.5, 300


def with_drawn_defects(dataset: Dataset, seed: int) -> Dataset:
    good = len(dataset.names)
    if good < LEAST_GOOD:
        raise TilegateError(
            f"{dataset.source} has only one class, of {good} good tiles. Add a class of bad tiles, or more good "
            f"ones: learning from good tiles alone takes {LEAST_GOOD}, and 50 are advised."
        )
    rng = np.random.default_rng(seed)
    count = int(np.clip(good, *DRAWN_ROWS))
    rows = np.resize(rng.permutation(good), count).tolist()
    seeds = (rng.integers(1, 2**30) + np.arange(count)).tolist()
    return dataset.with_edited(rows, [Edit(defect_seed=each) for each in seeds], [SYNTHETIC_CLASS] * count)


def with_healed_tiles(dataset: Dataset, passing: list[str], seed: int) -> Dataset:
    """Marked tiles with all their defects covered, which are good, and with all but one, which must still fail."""
    rng = np.random.default_rng(seed)
    marked = [
        row
        for row, name in enumerate(dataset.names)
        if name in dataset.marks and dataset.labels[row] not in passing
    ]
    marked = sorted(rng.permutation(marked)[:MOST_HEALED].tolist())
    healed = dataset.with_edited(marked, [Edit(healed=True)] * len(marked), passing[:1] * len(marked))
    singles = [
        (
            row,
            Edit(healed=True, spared=number),
            mark.kind if mark.kind in dataset.classes else dataset.labels[row],
        )
        for row in marked
        for number, mark in enumerate(dataset.source_of(row).marks)
        if len(dataset.source_of(row).marks) > 1
    ]
    chosen = [singles[index] for index in sorted(rng.permutation(len(singles))[:SPARED_ROWS])]
    return healed.with_edited(*map(list, zip(*chosen, strict=True))) if chosen else healed


def with_disturbed_tiles(dataset: Dataset, seed: int) -> Dataset:
    count = min(round(DISTURBED_SHARE * len(dataset.names)), MOST_DISTURBED)
    drawn = np.random.default_rng(seed).permutation(len(dataset.names))[:count].tolist()
    # Class by class, so that neither disturbance says anything of the label.
    rows = sorted(drawn, key=lambda row: dataset.labels[row])
    turns = (MILD[number % len(MILD)] for number in range(count))
    edits = [
        dataset.source_of(row).edit._replace(noise=mild.noise, blur=mild.blur)
        for row, mild in zip(rows, turns, strict=True)
    ]
    return dataset.with_edited(rows, edits, [dataset.labels[row] for row in rows])
