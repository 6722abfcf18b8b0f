"""The sections of the configuration that describe the belt, its sensors and its gates."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edge.terms.lots import NO_LOT
from edge.terms.verdict import RejectKind

Pin = Annotated[int, Meta(ge=2, le=27)]
Length = Annotated[float, Meta(gt=0, le=100_000)]
Travel = Annotated[float, Meta(ge=0, le=100_000)]
Score = Annotated[float, Meta(ge=0, le=1)]
Takes = Literal["rejects", "passes", "look-again"]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the file. A setting that it does not know is an error."""


class BeltSettings(Section, frozen=True, kw_only=True):
    speed_mm_s: Annotated[float, Meta(ge=1, le=20_000)]
    """With an encoder, the top speed."""
    tile_length_mm: Annotated[float, Meta(ge=5, le=5000)]
    camera_mm: Travel = 0.0
    """Travel from the photo-eye's trip until the tile is centred in view, or reaches the scan line."""
    length_tolerance: Annotated[float, Meta(ge=0.02, le=0.5)] = 0.2
    """The share by which the photo-eye may find a tile longer or shorter."""
    run_up_s: Annotated[float, Meta(ge=0, le=60)] = 1.0
    """Without an encoder: how long the belt takes to reach its speed after line-OK returns."""

    @property
    def shortest_tile_mm(self) -> float:
        return self.tile_length_mm * (1 - self.length_tolerance)

    @property
    def longest_tile_mm(self) -> float:
        return self.tile_length_mm * (1 + self.length_tolerance)


class EyeSettings(Section, frozen=True, kw_only=True):
    pin: Pin
    active_high: bool = True
    debounce_mm: Annotated[float, Meta(ge=0, le=100)] = 3.0
    """A level counts once it has held for this much travel."""


class EncoderSettings(Section, frozen=True, kw_only=True):
    mm_per_edge: Annotated[float, Meta(ge=0.001, le=100)]
    """Travel from one rising edge to the next, or for one step of `device`."""
    pin: Pin | None = None
    device: Path | None = None
    """The input device of the kernel's rotary-encoder driver."""

    def __post_init__(self) -> None:
        if (self.pin is None) == (self.device is None):
            raise ValueError("give either `pin` or `device`")


class GateSettings(Section, frozen=True, kw_only=True):
    pin: Pin
    distance_mm: Length
    """Travel from the photo-eye's trip until the tile's middle is at the gate."""
    name: Annotated[str, Meta(min_length=1, max_length=40)] = "reject"
    takes: Takes = "rejects"
    classes: tuple[str, ...] = ()
    """Narrows `takes` to these labels."""
    lots: tuple[str, ...] = ()
    """Narrows `takes` to these shade lots."""
    grades: tuple[str, ...] = ()
    """Narrows `takes` to these grades of the rules."""
    rejected_for: tuple[RejectKind, ...] = ()
    """Narrows `takes` to these kinds of reject."""
    scores: tuple[Score, Score] | None = None
    """The look-again band."""
    lead_ms: Annotated[float, Meta(ge=0, le=5000)] = 0.0
    pulse_ms: Annotated[float, Meta(ge=1, le=60_000)] = 50.0
    hold_mm: Travel = 0.0
    """A flap also stays open until the tile has travelled this far past it, unless another tile comes."""
    max_on_ms: Annotated[float, Meta(ge=1, le=600_000)] = 2000.0
    active_high: bool = True
    confirm_pin: Pin | None = None
    confirm_active_high: bool = True
    confirm_mm: Length = 300.0
    """The lane's sensor must see the tile before the belt has travelled this much further."""

    def __post_init__(self) -> None:
        if self.pulse_ms > self.max_on_ms:
            raise ValueError("pulse_ms is longer than max_on_ms; shorten the pulse or raise the limit")
        if (self.takes == "look-again") != (self.scores is not None):
            raise ValueError('takes = "look-again" and scores = [lowest, highest] go together')
        if self.scores and (self.classes or self.lots or self.scores[0] >= self.scores[1]):
            raise ValueError("a look-again gate needs scores = [lowest, highest], and no classes or lots")
        if any((lot == NO_LOT) != (self.takes == "rejects") for lot in self.lots):
            raise ValueError(
                f'shade lots need takes = "passes"; tiles near no lot need a gate with lots = ["{NO_LOT}"] '
                'and takes = "rejects"'
            )
        if NO_LOT in self.lots and self.classes:
            raise ValueError(f'lots = ["{NO_LOT}"] takes tiles of every class; remove `classes`')
        if self.grades and self.takes != "passes":
            raise ValueError('grades need takes = "passes"')
        if self.rejected_for and (self.takes != "rejects" or self.classes or self.lots):
            raise ValueError('rejected_for needs takes = "rejects", and no `classes` or `lots`')

    def hold_for(self, longer_mm: float) -> float:
        """For a tile that reaches so much further from its middle than the line's own."""
        return self.hold_mm and self.hold_mm + max(0.0, longer_mm)

    def confirm_for(self, longer_mm: float) -> float:
        """A shorter tile comes to the sensor later."""
        return self.confirm_mm + max(0.0, -longer_mm)

    @property
    def takes_all(self) -> bool:
        """Every reject, or every good tile, that no other gate names."""
        return self.takes != "look-again" and not (
            self.classes or self.lots or self.grades or self.rejected_for
        )


class SignalSettings(Section, frozen=True, kw_only=True):
    line_ok_pin: Pin | None = None
    line_ok_ms: Annotated[float, Meta(ge=5, le=5000)] = 100.0
    """Time from one change of line-OK to the next."""
    alarm_pin: Pin | None = None
    light_pin: Pin | None = None
    trigger_pin: Pin | None = None
    """In external-trigger mode, fires the camera's one-shot in place of the photo-eye."""


class LimitSettings(Section, frozen=True, kw_only=True):
    uninspected_in_a_row: Annotated[int, Meta(ge=1)] = 25
    rejects_in_a_row: Annotated[int, Meta(ge=0)] = 10
    """0 turns this alarm off."""
    same_place: bool = True
    drift: bool = True
    """Whether to watch for slow changes in the light, the lens and the product."""
    blind_s: Annotated[float, Meta(ge=1, le=3600)] = 30.0
    """How long the line may be without a working camera and inspector."""


class MockSettings(Section, frozen=True, kw_only=True):
    """Mock pins on a virtual belt, in place of the Pi's."""

    gap_mm: Length | None = None
    """Between tiles. Left out, one tile's length."""
    pin_log: Path | None = None
