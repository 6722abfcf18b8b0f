"""The columns that selection may choose from, with whatever they learn fitted on given rows only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np
from scipy import sparse

from edge.features.catalogue import FEATURES, LOOKS, REFERENCES, SENTINELS, STEPS, top_feature
from edge.features.learnt import STRIDE
from edge.model.runtime import SHAPES_KEPT
from training.data.extract import PLAIN_FEATURES, Survey
from training.learning.prices import overhead_ms, price_features
from training.learning.references import fit_reference
from training.selector import Prices

FACE_PARTS = 5
COMPANIONS = (4, 16)
COLUMN_CHARGE = 0.5
"""Each feature also pays this share of an average one's price: a free column would be taken for its noise."""


@dataclass(frozen=True)
class Candidates:
    names: list[str]
    plain: np.ndarray
    """(rows, columns): the first of `names`, which are the same whatever rows are learnt from."""
    cells: np.ndarray | None = None
    """(rows, columns, GRID²): what the remaining ones compare with good tiles."""
    sentinels: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    prices: Prices | None = None
    """In milliseconds. A table's columns have none."""
    overhead_ms: float = 0.0
    picture_shape: tuple[int, ...] = ()
    tile_shape: tuple[int, ...] = ()
    """Both of a typical tile."""
    colour: bool = False
    faces: np.ndarray | None = None
    turned: np.ndarray | None = None
    """As in `repeats.Likeness`."""
    odd_sizes: float = 0.0
    """The share of the tiles for which a learnt map would have to be resized."""

    def with_learnt(self, names: list[str], values: np.ndarray) -> "Candidates":
        """`values` are from maps that never saw their rows."""
        names = [*names, *self.names]
        return replace(
            self,
            names=names,
            plain=np.c_[values, self.plain],
            sentinels=self.sentinels + values.shape[1],
            prices=price_features(names, self.tile_shape, self.odd_sizes),
        )

    def _usual(self, cells: np.ndarray, good: np.ndarray) -> np.ndarray:
        if self.faces is None or self.turned is None:
            return fit_reference(cells[good])
        return fit_reference(np.where(self.turned[:, None], cells[:, ::-1], cells)[good], self.faces[good])

    def _compared(self, name: str, cells: np.ndarray, good: np.ndarray) -> np.ndarray:
        values = STEPS[name].kernel(cells, self._usual(cells, good))
        if self.faces is not None:
            # A face is learnt from so few tiles that each would fit it far better than a new one does.
            # So each is compared with what the others teach.
            order = np.flatnonzero(good)[np.argsort(self.faces[good], kind="stable")]
            for rows in (order[part::FACE_PARTS] for part in range(FACE_PARTS)):
                others = good.copy()
                others[rows] = False
                values[rows] = STEPS[name].kernel(cells[rows], self._usual(cells, others))
        return values

    def table(self, good: np.ndarray) -> np.ndarray:
        """Every column for every row. Only the rows marked `good` are learnt from."""
        if self.cells is None:
            return self.plain
        compared = zip(self.names[self.plain.shape[1] :], self.cells.transpose(1, 0, 2), strict=True)
        learnt = [self._compared(name, cells, good) for name, cells in compared]
        return np.column_stack([self.plain, *learnt])

    def floors(self, table: np.ndarray, good: np.ndarray) -> np.ndarray:
        """For a peak, its mean on good tiles. A linear SVM can then add up detectors of different defects,
        without a very clean reading in one cancelling the alarm in another."""
        peaks = [self.prices is not None and FEATURES[name].peak for name in self.names]
        return np.where(peaks, table[good].mean(axis=0), -np.inf).astype(np.float32)

    def references(self, columns: np.ndarray, good: np.ndarray) -> dict[str, np.ndarray]:
        if self.cells is None:
            return {}
        first = self.plain.shape[1]
        return {self.names[c]: self._usual(self.cells[:, c - first], good) for c in columns if c >= first}

    def watched(self, selected: np.ndarray) -> np.ndarray:
        """The selected columns, then the sentinels that are not among them."""
        return np.r_[selected, np.setdiff1d(self.sentinels, selected)]

    def cost(self, selected: np.ndarray) -> float:
        """Milliseconds from pixels to verdict; for a table, the number of columns."""
        return self.overhead_ms + self.prices.of(self.watched(selected)) if self.prices else len(selected)

    @property
    def least_cost(self) -> float:
        return self.cost(np.zeros(0, int))

    def companions(self, selected: np.ndarray) -> np.ndarray:
        """The steadiest statistics of each map that is taken. They cost nothing more."""
        taken = [look for look, columns in self.learnt.items() if np.isin(columns, selected).any()]
        companions = [self.names.index(top_feature(look, cells)) for look in taken for cells in COMPANIONS]
        return np.array(companions, int)

    @cached_property
    def learnt(self) -> dict[str, np.ndarray]:
        """The columns of each learnt map."""
        maps = np.array([FEATURES[name].map for name in self.names] if self.prices else [])
        return {look: np.flatnonzero(maps == look) for look in LOOKS if look in maps}

    def charges(self, paid: np.ndarray) -> Prices | None:
        """What selection pays. The steps of the sentinels and of the `paid` columns are free."""
        if self.prices is None:
            return None
        steps, needs = self.prices
        steps = np.where(needs[:, self.watched(paid)].sum(axis=1) > 0, 0, steps)
        columns = len(self.names)
        own = np.full(columns, COLUMN_CHARGE * (needs.T @ steps).mean())
        return Prices(np.r_[steps, own], sparse.vstack([needs, sparse.eye_array(columns)], format="csc"))


def from_surveys(
    surveys: Sequence[Survey], faces: np.ndarray | None, turned: np.ndarray, colour: bool
) -> Candidates:
    plain = [column for column, name in enumerate(PLAIN_FEATURES) if colour or not FEATURES[name].colour]
    learnt = [column for column, name in enumerate(REFERENCES) if colour or not FEATURES[name].colour]
    compared = list(REFERENCES)
    names = [PLAIN_FEATURES[column] for column in plain] + [compared[column] for column in learnt]
    # Priced for the tile whose area is nearest the mean, since time goes with area.
    areas = np.array([prod(survey.tile_shape) for survey in surveys])
    typical = surveys[int(np.argmin(np.abs(areas - areas.mean())))]
    sizes = Counter(tuple(-(-side // STRIDE) for side in survey.tile_shape[:2]) for survey in surveys)
    return Candidates(
        names,
        np.array([survey.plain[plain] for survey in surveys]),
        np.array([survey.cells[learnt] for survey in surveys]),
        np.array([names.index(name) for name in SENTINELS if name in names]),
        price_features(names, typical.tile_shape),
        overhead_ms(typical.picture_shape, typical.tile_shape),
        typical.picture_shape,
        typical.tile_shape,
        colour,
        faces,
        turned,
        1 - sum(count for _, count in sizes.most_common(SHAPES_KEPT)) / len(surveys),
    )
