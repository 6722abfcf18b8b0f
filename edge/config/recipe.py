"""A recipe's settings, and the line's configuration as they change it. The wiring stays the line's."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, fields, replace

from edge.config import Config
from edge.config.camera import CameraSettings, SizeSettings
from edge.config.line import BeltSettings, GateSettings
from edge.files.strict_toml import reworded
from edge.terms.errors import TilegateError
from edge.terms.rules import NO_RULES, Rules

EXPOSURE = ("exposure_us", "gain", "red_gain", "blue_gain")
T = TypeVar("T", bound=msgspec.Struct)


class _Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


def _some_of(section: type[msgspec.Struct], *names: str) -> Any:
    """Those settings of a section, with its limits. Each may be left to the line."""
    own = [(field.name, field.type | None, None) for field in fields(section) if field.name in names]
    return msgspec.defstruct(f"Some{section.__name__}", own, bases=(_Part,), module=__name__)


SomeBeltSettings: Any = _some_of(BeltSettings, "speed_mm_s", "tile_length_mm", "length_tolerance")
SomeCameraSettings: Any = _some_of(CameraSettings, *EXPOSURE)


class LaneSettings(_Part, frozen=True, kw_only=True):
    """What one of the line's gates takes of this product. With no list, nothing."""

    gate: str
    grades: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    lots: tuple[str, ...] = ()


class ProductSettings(_Part, frozen=True, kw_only=True):
    """All that can change only with the tiles themselves."""

    belt: SomeBeltSettings | None = None
    size: SizeSettings | None = None
    camera: SomeCameraSettings | None = None
    lanes: Annotated[tuple[LaneSettings, ...], Meta(max_length=16)] = msgspec.field(name="lane", default=())


class RecipeSettings(ProductSettings, frozen=True, kw_only=True):
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None
    """In place of the model's own."""
    rules: Rules = NO_RULES

    @property
    def product(self) -> str:
        """As messages carry it. Empty where all is left to the line."""
        text = msgspec.json.encode(replace(self, threshold=None, rules=NO_RULES)).decode()
        return "" if text == "{}" else text


NO_SETTINGS = RecipeSettings()


def product_of(text: str) -> ProductSettings:
    try:
        return msgspec.json.decode(text or "{}", type=ProductSettings)
    except msgspec.ValidationError as error:
        raise TilegateError(f"These settings cannot be used: {reworded(error)}.") from None


def for_product(line: Config, name: str, product: ProductSettings) -> Config:
    """Checked as the line's own configuration is. A gate that takes nothing of this product is left out."""
    lanes = _lanes_by_gate(line, product)
    try:
        # A line camera's rate is worked out anew, from the product's speed.
        unpaced = replace(line.camera, frame_rate=None) if line.camera.line_camera else line.camera
        belt, camera = _with(line.belt, product.belt), _with(unpaced, product.camera)
        if camera.has_one_shot and camera.exposure_us != line.camera.exposure_us:
            raise ValueError(
                "the one-shot sets this camera's exposure; leave out exposure_us, and change `gain`"
            )
        size = product.size or line.size
        if size and (product.size or belt.tile_length_mm != line.belt.tile_length_mm):
            _check_size(belt, size)
        longer_mm = (belt.tile_length_mm - line.belt.tile_length_mm) / 2
        camera_mm = belt.camera_mm + camera.mode.centring_mm(belt) - camera.mode.centring_mm(line.belt)
        if camera_mm < 0 and camera.mode.needs_eye:
            raise ValueError(
                "so short a tile is past the camera before it trips the photo-eye; move the eye upstream"
            )
        # Built twice, since a gate that is left out must still be far enough down the belt.
        config = replace(
            line,
            belt=replace(belt, camera_mm=max(camera_mm, 0)),
            camera=replace(camera, folder=camera.folder.replace("{recipe}", name)),
            size=size,
            gates=tuple(_moved(gate, longer_mm) for gate in line.gates),
        )
        gates = (_narrowed(gate, lanes.get(gate.name)) for gate in config.gates)
        return replace(config, gates=tuple(filter(None, gates)))
    except ValueError as error:
        raise TilegateError(f"The recipe `{name}` does not fit this line: {error}.") from None


def first_settings(line: Config) -> RecipeSettings:
    """Of a new product. It has no grades, classes or lots yet, so the gates for those take nothing."""
    return RecipeSettings(lanes=tuple(LaneSettings(gate=gate.name) for gate in assignable(line)))


def assignable(line: Config) -> list[GateSettings]:
    """Where rejects and unseen tiles go is wiring: that must hold for whatever lies on the belt."""
    return [gate for gate in line.gates if gate.grades or gate.classes or gate.lots]


def is_relit(line: Config, config: Config) -> bool:
    """Whether the belt looks otherwise under a product's `config` than when the line was calibrated."""
    return line.camera.lighting != config.camera.lighting


def _with(section: T, some: msgspec.Struct | None) -> T:
    given = asdict(some) if some else {}
    return replace(section, **{name: value for name, value in given.items() if value is not None})


def _check_size(belt: BeltSettings, size: SizeSettings) -> None:
    if not any(
        belt.shortest_tile_mm <= side <= belt.longest_tile_mm for side in (size.width_mm, size.length_mm)
    ):
        raise ValueError(
            f"a tile of {size.width_mm:g} x {size.length_mm:g} mm is not {belt.tile_length_mm:g} mm long; "
            "give the recipe both tile_length_mm in [belt] and its own [size]"
        )


def _moved(gate: GateSettings, longer_mm: float) -> GateSettings:
    """Distances count from a tile's leading edge to its middle, which is `longer_mm` further behind."""
    return replace(
        gate,
        distance_mm=gate.distance_mm + longer_mm,
        hold_mm=gate.hold_for(longer_mm),
        confirm_mm=gate.confirm_for(longer_mm),
    )


def _lanes_by_gate(line: Config, product: ProductSettings) -> dict[str, LaneSettings]:
    free = [gate.name for gate in assignable(line)]
    lanes: dict[str, LaneSettings] = {}
    for lane in product.lanes:
        if lane.gate not in free:
            choices = f"Those are: {', '.join(free)}." if free else "This line has none."
            raise TilegateError(
                f"The recipe has a [[lane]] for the gate `{lane.gate}`. It can assign only gates that "
                f"have `grades`, `classes` or `lots` in the line's configuration. {choices}"
            )
        if lanes.setdefault(lane.gate, lane) is not lane:
            raise TilegateError(f"The recipe has two [[lane]] for the gate `{lane.gate}`. Keep one.")
    return lanes


def _narrowed(gate: GateSettings, lane: LaneSettings | None) -> GateSettings | None:
    if lane is None:
        return gate
    if lane.grades or lane.classes or lane.lots:
        return replace(gate, grades=lane.grades, classes=lane.classes, lots=lane.lots)
    return None
