"""Every feature that training may choose, as a graph of shared steps.

A picture feature is named `SCALE.MAP.STATISTIC`. Stored models refer to these names, so a changed
definition takes a new name.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from edge.features import kernels as k
from edge.features import statistics as s

TILE = "tile"
AXES = {"x": (1, 0), "y": (0, 1)}


class Step(NamedTuple):
    kernel: Callable[..., Any]
    inputs: tuple[str, ...]
    options: dict[str, Any]

    @property
    def call(self) -> Callable[..., Any]:
        return partial(self.kernel, **self.options) if self.options else self.kernel


class Feature(NamedTuple):
    words: str
    """What it measures, for an operator."""
    map: str
    """The step whose picture shows where the value comes from."""
    colour: bool = False


STEPS: dict[str, Step] = {}
"""Each step comes after its inputs. An input that is no step is `TILE`, an axis or a model's reference."""
FEATURES: dict[str, Feature] = {}
REFERENCES: dict[str, str] = {}
"""For each feature that compares with good tiles, the step whose usual values training learns."""

SENTINELS = (
    "brightness",
    "half.dark.mean",
    "half.dark.peak",
    "half.light.peak",
    "small.darker.peak",
    "small.lighter.peak",
    "colour.a.tint",
    "colour.b.tint",
    "colour.redder.peak",
    "colour.greener.peak",
    "colour.yellower.peak",
    "colour.bluer.peak",
)
"""Measured by every model, selected or not, to notice a tile unlike any that it was trained on."""


def reference_of(feature: str) -> str:
    return f"{feature}.reference"


def _step(name: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
    STEPS[name] = Step(kernel, inputs, options)
    return name


def _measure(found: str, subject: str, colour: bool = False) -> str:
    """Offer every statistic of a map."""

    def offer(name: str, words: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
        FEATURES[f"{found}.{name}"] = Feature(f"{subject}: {words}", found, colour)
        return _step(f"{found}.{name}", kernel, *inputs, **options)

    mean = offer("mean", "the average", s.mean, found)
    deviation = offer("deviation", "the variation", s.deviation, found)
    offer("sparseness", "the variation against the average", s.difference, deviation, mean)
    for levels in (4, 10, 24):
        offer(f"over{levels}", f"the area stronger than {levels}", s.share_above, found, grey_levels=levels)

    peaks = _step(f"{found}.peaks", s.cell_peaks, found)
    ranks = _step(f"{found}.ranked_peaks", s.ranked, peaks)
    typical = offer("typical", "the strongest in a typical cell", s.at_rank, ranks, rank=50)
    for name, words, kernel, source, options in (
        ("peak", "the strongest", s.peak, found, {}),
        ("inner", "the strongest away from the rim", s.peak_inside, found, {"rows": True, "columns": True}),
        ("no_ends", "the strongest, ends apart", s.peak_inside, found, {"rows": True, "columns": False}),
        ("no_sides", "the strongest, sides apart", s.peak_inside, found, {"rows": False, "columns": True}),
        ("ends", "the strongest at the top or bottom", s.peak_at_rim, found, {"ends": True}),
        ("sides", "the strongest at the sides", s.peak_at_rim, found, {"ends": False}),
        ("corners", "the strongest in a corner", s.peak_at_corners, found, {}),
        ("third", "the third strongest cell", s.at_rank, ranks, {"rank": -3}),
        ("tenth", "the tenth strongest cell", s.at_rank, ranks, {"rank": -10}),
    ):
        strongest = offer(name, words, kernel, source, **options)  # type: ignore[arg-type]
        offer(f"{name}_ratio", f"{words}, against a typical cell", s.difference, strongest, typical)

    means = _step(f"{found}.means", s.cell_means, found)
    ranks = _step(f"{found}.ranked_means", s.ranked, means)
    worst = offer("worst_cell", "the fullest cell", s.at_rank, ranks, rank=-1)
    offer("worst_cell_ratio", "the fullest cell, against the average", s.difference, worst, mean)
    offer("quiet", "the emptier cells", s.at_rank, ranks, rank=10)
    offer("patchiness", "the variation between cells", s.cell_spread, means)

    relative = _step(f"{found}.relative_peaks", s.less_typical, peaks, typical)
    for name, words, cells in (
        ("unusual", "the most against good tiles at that place", peaks),
        ("unusual_ratio", "what stands out most against good tiles at that place", relative),
    ):
        REFERENCES[offer(name, words, s.most_unusual, cells, reference_of(f"{found}.{name}"))] = cells
    return found


def _look_at(scale: str, size: str) -> None:
    """Offer every map of the grey picture at one scale."""

    def look(name: str, words: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
        return _measure(_step(f"{scale}.{name}", kernel, *inputs, **options), f"{size} {words}")

    logs = _step(f"{scale}.contrast", k.contrast, scale, "level")
    for way, lying in (
        ("x", "upright"),
        ("y", "level"),
        ("cross", "with the grain"),
        ("grain", "across the grain"),
    ):
        look(f"edge_{way}", f"edges lying {lying}", k.edge, logs, way)
        dark = look(f"dark_{way}", f"dark lines lying {lying}", k.valley, logs, way, reach=2)
        look(f"light_{way}", f"light lines lying {lying}", k.ridge, logs, way, reach=2)
        look(f"wide_dark_{way}", f"wide dark lines lying {lying}", k.valley, logs, way, reach=5)
        look(f"crack_{way}", f"unbroken dark lines lying {lying}", k.lasting, dark, way)
    for name, words, kernel, family in (
        ("pit", "dark spots", k.both, "dark"),
        ("wide_pit", "wide dark spots", k.both, "wide_dark"),
        ("bump", "light spots", k.both, "light"),
        ("dark", "dark lines", k.either, "dark"),
        ("light", "light lines", k.either, "light"),
        ("edge", "edges", k.either, "edge"),
        ("slant", "slanted edges", k.both, "edge"),
    ):
        look(name, words, kernel, f"{scale}.{family}_x", f"{scale}.{family}_y")
    look("fleck", "dark flecks", k.both, f"{scale}.wide_dark_cross", f"{scale}.wide_dark_grain")
    look("twist", "corners and curves", k.twist, logs)
    around = _step(f"{scale}.surroundings", k.surroundings, logs)
    look("darker", "patches darker than their surroundings", k.darker, logs, around)
    look("lighter", "patches lighter than their surroundings", k.lighter, logs, around)

    for way, lying in (("x", "upright"), ("y", "level")):
        look(f"rough_{way}", f"{lying} scoring", k.roughness, logs, way)
        look(f"long_edge_{way}", f"long {lying} edges", k.long_edge, logs, way)
    for name, words in (
        ("edge_x", "upright edges"),
        ("edge_y", "level edges"),
        ("slant", "slanted edges"),
        ("twist", "corners and curves"),
        ("rough_x", "upright scoring"),
        ("rough_y", "level scoring"),
    ):
        softened = look(f"dense_{name}", f"clusters of {words}", k.soften, f"{scale}.{name}")
        for way in {"x": "y", "y": "x"}.get(name[-1], "xy"):
            look(f"{name}_step_{way}", f"{words}, where they start or stop", k.texture_step, softened, way)
    if scale in ("full", "half"):
        for way, lying in (("y", "upright"), ("x", "level")):
            profiles = _step(f"{scale}.streaks_{way}", k.streaks, logs, way)
            look(f"break_{way}", f"breaks in {lying} marks", k.streak_break, profiles, way, relative=False)
            look(f"change_{way}", f"changes in {lying} marks", k.streak_break, profiles, way, relative=True)


def _look_at_shade(small: str) -> None:
    for word, kernel in (("lighter", k.above_mean), ("darker", k.below_mean)):
        _measure(_step(f"shade.{word}", kernel, small), f"Areas {word} than the rest")
    lab = _step("colour.lab", k.colours, _step("colour.sample", k.sample, TILE))
    for index, name, more, less in ((1, "a", "redder", "greener"), (2, "b", "yellower", "bluer")):
        plane = _step(f"colour.{name}", k.channel, lab, index=index)
        tint = _step(f"{plane}.tint", s.tint, plane)
        FEATURES[tint] = Feature(f"Overall tint, from {less} to {more}", plane, colour=True)
        for word, kernel in ((more, k.above_mean), (less, k.below_mean)):
            _measure(_step(f"colour.{word}", kernel, plane), f"Areas {word} than the rest", colour=True)


def _build() -> None:
    full = _step("full", k.grey, TILE)
    half = _step("half", k.halve, full)
    quarter = _step("quarter", k.halve, half)
    small = _step("small", k.thumbnail, quarter)
    _step("level", k.level, quarter)
    FEATURES[_step("brightness", s.mean, quarter)] = Feature("Overall brightness", quarter)
    _step("cross", k.crosswise, _step("grain", k.grain, quarter))
    for scale, size in ((full, "Finest"), (half, "Fine"), (quarter, "Medium"), (small, "Coarse")):
        _look_at(scale, size)
    _look_at_shade(small)


_build()
