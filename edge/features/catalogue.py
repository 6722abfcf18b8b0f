"""Every feature that training may choose, as a graph of shared steps.

A picture feature is named `SCALE.MAP.STATISTIC`. Stored models refer to these names, so a changed
definition takes a new name.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from edge.features import kernels as k
from edge.features import learnt
from edge.features import statistics as s
from edge.terms.signs import Cause

TILE, RECALL = "tile", "recall"
AXES = {"x": (1, 0), "y": (0, 1)}

Region = tuple[slice, slice]
"""Rows and columns of a map's grid of cells."""
_INSIDE, _RIM, _ALL = slice(1, -1), slice(None, None, s.GRID - 1), slice(None)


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
    peak: bool = False
    """It follows the worst place on a tile, so a value under that of good tiles says nothing."""
    local: bool = True
    """False when it describes the tile as a whole, so that no place can be pointed at."""
    region: Region = (_ALL, _ALL)
    """The cells that it looks at."""


class Look(NamedTuple):
    """How a learnt map sees a tile."""

    halvings: int
    colour: bool = False
    close: bool = False
    """Only at the places that a cheap map proposes."""

    @property
    def name(self) -> str:
        return f"learnt.{'close' if self.close else 'colour' if self.colour else 'grey'}{2**self.halvings}"


class Symptom(NamedTuple):
    """What a slow change in a feature tells an operator."""

    subject: str
    unit: Literal["log", "tens"]
    causes: tuple[Cause, Cause]
    """Of a fall, and of a rise."""
    follows_shade: bool = True
    """A change of shade lot moves it."""


STEPS: dict[str, Step] = {}
"""Each step comes after its inputs. Other inputs are `TILE`, `RECALL`, the axes, and a model's references and networks."""
FEATURES: dict[str, Feature] = {}
REFERENCES: dict[str, str] = {}
"""For each feature that compares with good tiles, the step whose usual values training learns."""
LOOKS: dict[str, Look] = {}
"""The maps that a model may learn, by their steps. Each takes the picture, its level and the model's network."""
MOST_HALVINGS = 5

SENTINELS = (
    "brightness",
    "sharpness",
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
SYMPTOMS = {
    "brightness": Symptom("Brightness", "log", ("light", "light")),
    "sharpness": Symptom("Sharpness", "log", ("lens", "product"), follows_shade=False),
    "half.dark.mean": Symptom("Fine detail", "log", ("lens", "product"), follows_shade=False),
    "colour.a.tint": Symptom("Redness", "tens", ("product", "product")),
    "colour.b.tint": Symptom("Yellowness", "tens", ("product", "product")),
}
"""The sentinels whose drift points to a cause."""


def reference_of(feature: str) -> str:
    return f"{feature}.reference"


def network_of(look: str) -> str:
    return f"{look}.network"


def top_feature(look: str, cells: int) -> str:
    return f"{look}.top{cells}"


def kind_feature(look: str, kind: int) -> str:
    return f"{look}.kind{kind + 1}"


def _step(name: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
    STEPS[name] = Step(kernel, inputs, options)
    return name


def _offer(name: str, feature: Feature, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
    FEATURES[name] = feature
    return _step(name, kernel, *inputs, **options)


def _compare(name: str, feature: Feature, kernel: Callable[..., Any], cells: str) -> None:
    REFERENCES[_offer(name, feature, kernel, cells, reference_of(name))] = cells


def _measure(found: str, subject: str, colour: bool = False) -> str:
    """Offer every statistic of a map."""

    def overall(name: str, words: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
        return _offer(
            f"{found}.{name}", Feature(f"{subject}: {words}", found, colour), kernel, *inputs, **options
        )

    def peak(words: str, region: Region = (_ALL, _ALL)) -> Feature:
        return Feature(f"{subject}: {words}", found, colour, peak=True, region=region)

    def worst(name: str, feature: Feature, kernel: Callable[..., Any], source: str, **options: Any) -> None:
        strongest = _offer(f"{found}.{name}", feature, kernel, source, **options)
        ratio = feature._replace(words=f"{feature.words}, against a typical cell")
        _offer(f"{strongest}_ratio", ratio, s.difference, strongest, typical)

    mean = overall("mean", "the average", s.mean, found)
    deviation = overall("deviation", "the variation", s.deviation, found)
    overall("sparseness", "the variation against the average", s.difference, deviation, mean)
    for levels, how in ((4, "even faintly"), (10, "clearly"), (24, "strongly")):
        overall(f"over{levels}", f"the area covered, {how}", s.share_above, found, grey_levels=levels)

    peaks = _step(f"{found}.peaks", s.cell_peaks, found)
    ranks = _step(f"{found}.ranked_peaks", s.ranked, peaks)
    typical = overall("typical", "the strongest in a typical cell", s.at_rank, ranks, rank=50)
    worst("peak", peak("the strongest"), s.peak, found)
    for name, words, rows, columns in (
        ("inner", "the strongest away from the rim", True, True),
        ("no_ends", "the strongest, top and bottom apart", True, False),
        ("no_sides", "the strongest, sides apart", False, True),
    ):
        region = (_INSIDE if rows else _ALL, _INSIDE if columns else _ALL)
        worst(name, peak(words, region), s.peak_inside, found, rows=rows, columns=columns)
    worst("third", peak("the third strongest cell"), s.at_rank, ranks, rank=-3)
    worst("tenth", peak("the tenth strongest cell"), s.at_rank, ranks, rank=-10)
    ends = peak("the strongest at the top or bottom", (_RIM, _INSIDE))
    _offer(f"{found}.ends", ends, s.peak_at_rim, found, ends=True)
    _offer(
        f"{found}.sides",
        peak("the strongest at the sides", (_INSIDE, _RIM)),
        s.peak_at_rim,
        found,
        ends=False,
    )
    _offer(f"{found}.corners", peak("the strongest in a corner", (_RIM, _RIM)), s.peak_at_corners, found)

    relative = _step(f"{found}.relative_peaks", s.less_typical, peaks, typical)
    _compare(f"{found}.unusual", peak("the most beyond good tiles at that place"), s.most_unusual, peaks)
    _compare(
        f"{found}.unusual_ratio", peak("standing out more than on good tiles there"), s.most_unusual, relative
    )
    return found


# For each direction that a filter looks in, how the lines that it finds lie.
_LYING = {
    "x": "upright",
    "y": "level",
    "cross": "slanting with the grain",
    "grain": "slanting across the grain",
}


class _Scale(NamedTuple):
    """Offers the maps of the grey picture at one size."""

    name: str
    adjective: str

    def of(self, step: str) -> str:
        return f"{self.name}.{step}"

    def step(self, name: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
        return _step(self.of(name), kernel, *inputs, **options)

    def look(self, name: str, words: str, kernel: Callable[..., Any], *inputs: str, **options: Any) -> str:
        return _measure(self.step(name, kernel, *inputs, **options), f"{self.adjective} {words}")

    def specks_and_hairlines(self) -> None:
        logs = self.step("contrast", k.contrast, self.name, "level")
        for way in AXES:
            self._thin_lines(logs, way)
        for name, words, kernel, family in (
            ("pit", "dark spots", k.both, "dark"),
            ("bump", "light spots", k.both, "light"),
            ("dark", "dark lines", k.either, "dark"),
            ("light", "light lines", k.either, "light"),
        ):
            self.look(name, words, kernel, self.of(f"{family}_x"), self.of(f"{family}_y"))

    def _thin_lines(self, logs: str, way: str) -> None:
        lying = _LYING[way]
        self.look(f"edge_{way}", f"edges, {lying}", k.edge, logs, way)
        dark = self.look(f"dark_{way}", f"dark lines, {lying}", k.valley, logs, way, reach=2)
        light = self.look(f"light_{way}", f"light lines, {lying}", k.ridge, logs, way, reach=2)
        self.look(f"crack_{way}", f"unbroken dark lines, {lying}", k.lasting, dark, way)
        self.look(f"scratch_{way}", f"unbroken light lines, {lying}", k.lasting, light, way)

    def spots_and_outlines(self) -> None:
        logs = self.of("contrast")
        self._thin_lines(logs, "grain")
        for way, lying in _LYING.items():
            wide = self.look(f"wide_dark_{way}", f"wide dark lines, {lying}", k.valley, logs, way, reach=5)
            if way != "cross":
                self.look(f"dash_{way}", f"wide dark strokes, {lying}", k.lasting, wide, way)
                self.look(f"wide_light_{way}", f"wide light lines, {lying}", k.ridge, logs, way, reach=5)
        self.look("wide_pit", "wide dark spots", k.both, self.of("wide_dark_x"), self.of("wide_dark_y"))
        self.look("slant", "slanted edges", k.both, self.of("edge_x"), self.of("edge_y"))
        self.look("twist", "corners and curves", k.twist, logs)
        around = self.step("surroundings", k.surroundings, logs)
        self.look("darker", "patches darker than their surroundings", k.darker, logs, around)
        self.look("lighter", "patches lighter than their surroundings", k.lighter, logs, around)
        slopes = [self.step(f"slope_{way}", k.slope, logs, way) for way in AXES]
        for way, slope in zip(AXES, slopes, strict=True):
            self.look(f"long_edge_{way}", f"long {_LYING[way]} edges", k.long_edge, slope, way)
        self.look("off_grain", "breaks in the grain", k.off_grain, *slopes, "grain_angle")
        smooth = self.step("smooth", k.smooth, logs)
        self.look(
            "dark_crossing", "dark marks that cross the grain", k.valley, smooth, "along_grain", reach=1
        )
        self.look(
            "light_crossing", "light marks that cross the grain", k.ridge, smooth, "along_grain", reach=1
        )

    def texture_steps(self) -> None:
        for way, other in (("x", "y"), ("y", "x")):
            lying = _LYING[way]
            dense = self.look(
                f"dense_edge_{way}", f"clusters of {lying} edges", k.soften, self.of(f"edge_{way}")
            )
            self.look(
                f"texture_step_{other}",
                f"{lying} texture, where it starts or stops",
                k.texture_step,
                dense,
                other,
            )
            profiles = self.step(f"streaks_{other}", k.streaks, self.of("contrast"), other)
            for name, relative in (("break", False), ("change", True)):
                self.look(
                    f"{name}_{other}",
                    f"{name}s in {lying} marks",
                    k.streak_break,
                    profiles,
                    other,
                    relative=relative,
                )

    def clusters(self) -> None:
        texture = self.step(
            "texture", k.soften, self.step("edge", k.either, self.of("edge_x"), self.of("edge_y"))
        )
        twists = self.look("dense_twist", "clusters of corners and curves", k.soften, self.of("twist"))
        for way in AXES:
            words = f"corners and curves, where they start or stop along a {_LYING[way]} line"
            self.look(f"twist_step_{way}", words, k.texture_step, twists, way)
        for name, words in (
            ("off_grain", "breaks in the grain"),
            ("dark_x", "upright dark lines"),
            ("dark_y", "level dark lines"),
            ("dark_crossing", "dark marks that cross the grain"),
            ("light_crossing", "light marks that cross the grain"),
            ("wide_pit", "dark spots"),
        ):
            dense = self.look(f"dense_{name}", f"clusters of {words}", k.soften, self.of(name))
            self.look(
                f"lone_{name}", f"{words}, against the texture there", k.against_texture, dense, texture
            )


def _shade(small: str) -> None:
    for word, kernel in (("lighter", k.above_mean), ("darker", k.below_mean)):
        _measure(_step(f"shade.{word}", kernel, small), f"Areas {word} than the rest")
    words = "Brightness: the furthest from good tiles at that place"
    _compare(
        "shade.different", Feature(words, small), s.most_different, _step("shade.means", s.cell_means, small)
    )


def _colour() -> None:
    lab = _step("colour.lab", k.colours, _step("colour.sample", k.sample, TILE))
    for index, name, more, less in ((1, "a", "redder", "greener"), (2, "b", "yellower", "bluer")):
        plane = _step(f"colour.{name}", k.channel, lab, index=index)
        _offer(
            f"{plane}.tint",
            Feature(f"Overall tint, from {less} to {more}", plane, colour=True, local=False),
            s.tint,
            plane,
        )
        different = Feature(
            f"Tint, {more} or {less}: the furthest from good tiles at that place", plane, colour=True
        )
        _compare(
            f"{plane}.different", different, s.most_different, _step(f"{plane}.tints", s.cell_tints, plane)
        )
        for word, kernel in ((more, k.above_mean), (less, k.below_mean)):
            _measure(_step(f"colour.{word}", kernel, plane), f"Areas {word} than the rest", colour=True)

    halved = _step("hue.half", k.halve, TILE)
    for name, warm, more, less in (
        ("warmth", True, "warmer", "cooler"),
        ("green", False, "greener", "pinker"),
    ):
        plane = _step(f"hue.{name}", k.opponent, halved, warm=warm)
        for word, line in ((more, k.ridge), (less, k.valley)):
            ways = [_step(f"hue.{word}_{way}", line, plane, way, reach=3) for way in AXES]
            _measure(
                _step(f"hue.{word}", k.either, *ways), f"Fine specks and veins, {word} than around them", True
            )


def _learnt(look: Look, picture: str) -> None:
    LOOKS[look.name] = look
    kernel, recall = (learnt.look_closely, [RECALL]) if look.close else (learnt.look, [])
    found = _step(look.name, kernel, picture, "level", network_of(look.name), *recall)
    size = "close up" if look.close else f"at 1/{2**look.halvings} size" if look.halvings else "at full size"
    subject = f"Learnt defects, {'in colour ' if look.colour else ''}{size}"

    def feature(words: str) -> Feature:
        return Feature(f"{subject}: {words}", found, look.colour, peak=True)

    totals, kinds = _step(f"{found}.strongest", learnt.strongest, found), f"{found}.kinds"
    for cells in learnt.TOPS:
        words = "the likeliest place" if cells == 1 else f"the {cells} likeliest places"
        _offer(top_feature(found, cells), feature(words), learnt.mean_of_top, totals, cells=cells)
    _step(kinds, learnt.kinds_of, found)
    for kind in range(learnt.MOST_KINDS):
        # The model puts in the name of its kind.
        _offer(
            kind_feature(found, kind),
            feature(f"the likeliest place, as {{{kind}}}"),
            s.at_rank,
            kinds,
            rank=kind,
        )


def _learnt_maps() -> None:
    grey, colour = ["full", "half", "quarter"], [TILE, _step("colour2", learnt.with_channels, "hue.half")]
    for pictures, name in ((grey, "grey"), (colour, "colour")):
        while len(pictures) <= MOST_HALVINGS:
            pictures.append(_step(f"{name}{2 ** len(pictures)}", k.halve, pictures[-1]))
    _learnt(Look(0, close=True), "full")
    for halvings in range(MOST_HALVINGS + 1):
        _learnt(Look(halvings), grey[halvings])
        if halvings:
            _learnt(Look(halvings, colour=True), colour[halvings])


def _build() -> None:
    _step("full", k.grey, TILE)
    _step("half", k.halve, "full")
    _step("quarter", k.halve, "half")
    _step("small", k.thumbnail, "quarter")
    _step("level", k.level, "quarter")
    _offer("brightness", Feature("Overall brightness", "quarter", local=False), s.mean, "quarter")
    _offer("sharpness", Feature("Overall sharpness", "full", local=False), s.sharpness, "full", "quarter")
    _step("cross", k.crosswise, _step("grain", k.grain, "quarter"))
    full, half = _Scale("full", "Finest"), _Scale("half", "Fine")
    quarter, small = _Scale("quarter", "Medium"), _Scale("small", "Coarse")
    for scale in (full, half, quarter, small):
        scale.specks_and_hairlines()
    _step("grain_angle", k.grain_angle, quarter.of("contrast"))
    _step("along_grain", k.along, "grain_angle")
    _offer(
        "grain_slant",
        Feature("How steeply the grain runs", "quarter", local=False),
        s.magnitude,
        "grain_angle",
    )
    for scale in (half, quarter, small):
        scale.spots_and_outlines()
    for scale in (full, half, quarter):
        scale.texture_steps()
    for scale in (half, quarter):
        scale.clusters()
    _shade(small.name)
    _colour()
    _learnt_maps()


_build()
