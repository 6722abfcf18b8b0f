"""Which class a verdict names, on the device and in training's estimates alike."""

from collections.abc import Sequence

import numpy as np


def likeliest(
    chances: Sequence[float] | np.ndarray, failing: Sequence[bool] | np.ndarray, rejected: bool
) -> int:
    """The place of the likeliest class on the side that `rejected` says. Logits do as well as chances.

    Where no class is on that side it is one past the last, which stands for `NO_CLASS`.
    """
    side = [place for place, fails in enumerate(failing) if fails == rejected]
    return max(side, key=lambda place: chances[place], default=len(failing))
