"""What a bundle says about its model: `manifest.json`."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from edge.terms.lots import Shades
from edge.vision.framing import Framing

FORMAT = 2
"""The newest that this release reads."""

Kind = Literal["pictures", "table"]

Share = Annotated[float, Meta(ge=0, le=1)]
Number = Annotated[float, Meta(ge=-3e38, le=3e38)]
Numbers = tuple[Number, ...]
Names = Annotated[tuple[str, ...], Meta(min_length=1)]


class Normalisation(Struct, frozen=True):
    """The network takes (value - offset) * gain, held between `least` and `most`."""

    name: str
    offset: Numbers
    gain: Numbers
    least: Numbers
    most: Number


class Range(Struct, frozen=True):
    """A lowest and a highest value for each feature."""

    low: Numbers
    high: Numbers


# A model's id is a hash of its encoded manifest, so a field that older models lack must stay out of theirs.
class Estimate(Struct, frozen=True, omit_defaults=True):
    """From tiles that had no part in selection, tuning or the threshold that judged them.

    A figure is None where there was nothing to measure it on, as with escapes where no tile is bad.
    """

    auroc: Share | None
    auroc_interval: tuple[Share, Share] | None
    balanced_accuracy: Share
    escapes: Share | None
    false_rejects: Share | None
    escapes_interval: tuple[Share, Share] | None = None
    false_rejects_interval: tuple[Share, Share] | None = None


class LearntMap(Struct, frozen=True):
    """Its network is `maps/NAME.tflite`."""

    name: str
    kinds: tuple[str, ...]
    """Of defect, that it tells apart. Empty if it learnt fewer than two."""
    marks_from: Number
    """The log odds that few good tiles reach anywhere. No weaker place is marked."""
    sure_from: Number
    """Those that hardly any reach. A weaker place is marked only as the best reason for a reject."""
    sees: tuple[str, ...]
    """The classes that it tells from good tiles, and so can give that reason for."""
    all_over: tuple[str, ...]
    """The classes that light it all over, as a wrong shade does. They have no place."""


class Golden(Struct, frozen=True, omit_defaults=True):
    """A tile's results on the workstation. For a picture model, `golden/N.png` holds the tile."""

    values: Numbers
    score: Share
    chances: tuple[Share, ...] = ()
    """Of each class, where every class passes and so the score proves nothing."""


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = 1
    kind: Kind
    classes: Names
    pass_classes: Names
    features: Names
    """All that is measured on a tile. Every other list of numbers is in this order."""
    inputs: Annotated[int, Meta(ge=1)]
    """The first so many features are the SVM's choice and feed the network. The rest are sentinels."""
    references: dict[str, tuple[tuple[Numbers, ...], tuple[Numbers, ...]]] = {}
    """For a feature that compares with good tiles, the `usual` of `statistics.most_unusual`."""
    maps: tuple[LearntMap, ...] | UnsetType = UNSET
    framing: Framing | UnsetType = UNSET
    """Without it, each picture file is guessed to show belt or to be cropped."""
    learnt_from: bytes | UnsetType = UNSET
    """The start of each training picture's or row's hash, so that no test takes it for new."""
    normalisation: Normalisation
    threshold: Share
    usual: Range
    """Nine in ten passing tiles lie within this."""
    familiar_pass: Range
    """A tile that would pass is unknown outside this."""
    familiar_reject: Range
    """A tile that is rejected anyway is unknown outside this."""
    colour: bool = False
    camera: dict[str, Any] | None = None
    shades: Shades | None = None
    """The lots that good tiles are sorted into. `tilegate shade` adds them."""
    priced_ms: float = 0.0
    trained_on: dict[str, int] = {}
    synthetic: bool = False
    """It learnt from good tiles and drawn defects only, so no real defect was tested."""
    seed: int = 0
    estimate: Estimate
    cautions: tuple[str, ...] = ()
    golden: Annotated[tuple[Golden, ...], Meta(max_length=8)] = ()

    def __post_init__(self) -> None:
        ranges = (self.usual, self.familiar_pass, self.familiar_reject)
        for_each_feature = [
            *(r.low for r in ranges),
            *(r.high for r in ranges),
            *(g.values for g in self.golden),
        ]
        if any(len(numbers) != len(self.features) for numbers in for_each_feature):
            raise ValueError("a list has not one number for each feature")
        sizes = {len(self.normalisation.offset), len(self.normalisation.gain), len(self.normalisation.least)}
        if sizes != {self.inputs} or self.inputs > len(self.features):
            raise ValueError("the normalisation does not fit the features")
        if not set(self.pass_classes) <= set(self.classes):
            raise ValueError("the classes that pass must be some of the classes")
        if any(len(golden.chances) != (len(self.classes) if self.all_pass else 0) for golden in self.golden):
            raise ValueError("the golden tiles do not fit the classes")

    @property
    def defect_kinds(self) -> tuple[str, ...]:
        """All that a verdict's defects can be called."""
        told = dict.fromkeys(
            kind for each in self.maps or () for kind in each.kinds if kind not in each.all_over
        )
        return tuple(
            told
            or dict.fromkeys(self.kind_for(name) for name in self.classes if name not in self.pass_classes)
        )

    def kind_for(self, label: str) -> str:
        """Of a defect on a tile with that label, where the maps tell no kinds apart."""
        return "defect" if self.synthetic else label

    @property
    def all_pass(self) -> bool:
        """It only tells grades apart: its score is always 0, and no threshold rejects a tile."""
        return set(self.pass_classes) == set(self.classes)
