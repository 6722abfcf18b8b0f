"""What the inspector says of one tile."""

import msgspec


class Verdict(msgspec.Struct, frozen=True):
    label: str
    """The likeliest class, spelt as in the training data."""
    score: float
    """From 0 to 1: the chance that the tile should not pass."""
    reject: bool
    """The score reached the model's threshold, or the tile is unknown."""
    unknown: bool = False
    """The picture is unlike every training tile, or shows no single whole tile."""
    ms: float = 0.0
    """All the work from decoded pixels to this verdict."""
    features: tuple[float, ...] = ()
    """The measured values, in the order of the model's features. Empty if no tile was found."""
    reason: str = ""
    """Why the tile is unknown, in plain words."""
    lot: str = ""
    """The shade lot of a good tile, if the model has lots. `none`, and a reject, if it is near no lot."""
    shade_difference: float | None = None
    """From the nearest lot."""
    colour: tuple[float, float, float] | None = None
    """The mean L*, a* and b*, if the model has lots."""
    cells: tuple[float, ...] = ()
    """On the line only: the log brightness of each part of the tile against the rest, to watch for drift."""
