"""Each of a line's recipes at a glance, for the console and `tilegate recipe list`."""

from functools import lru_cache
from typing import NamedTuple

from edge.config import Config
from edge.config.recipe import for_product
from edge.daemon.recipes import Recipes
from edge.model.manifest import Manifest
from edge.station.rule_files import fitted
from edge.terms.errors import TilegateError
from edge.terms.status import Status


class Card(NamedTuple):
    name: str
    problem: str = ""
    """Why it cannot run on this line, as far as its file tells."""
    model: str = ""
    manifest: Manifest | None = None
    threshold: float | None = None
    """The one that it would run with."""
    tile: str = ""
    camera: str = ""
    belt: str = ""
    rules: str = ""
    product: str = ""

    def is_running(self, status: Status) -> bool:
        """False too once its file has been replaced, if only by the same model with other settings."""
        own = (self.name, self.model, self.threshold or 0, self.rules, self.product)
        running = (status.recipe, status.model, status.threshold, status.rules, status.product)
        return own == running and not self.problem


def cards(line: Config) -> list[Card]:
    recipes = Recipes(line.model)
    stamps = {name: path.stat() for name, path in recipes.files().items() if path.exists()}
    return [_card(line, name, stamp.st_ino, stamp.st_mtime_ns) for name, stamp in stamps.items()]


@lru_cache(400)
def _card(line: Config, name: str, *_written: object) -> Card:
    try:
        bundle, settings, _ = Recipes(line.model).read(name)
        config = for_product(line, name, settings)
        rules = fitted(settings.rules, bundle.manifest) if bundle else settings.rules
    except TilegateError as error:
        return Card(name, str(error))
    size, camera = config.size, config.camera
    card = Card(
        name,
        tile=f"{size.width_mm:g} x {size.length_mm:g} mm"
        if size
        else f"{config.belt.tile_length_mm:g} mm long",
        camera=f"{camera.exposure_us} µs" + (f", gain {camera.gain:g}" if camera.gain != 1 else ""),
        belt=f"{config.belt.speed_mm_s:g} mm/s",
        rules=rules.id,
        product=settings.product,
    )
    if not bundle:
        return card
    threshold = settings.threshold or bundle.manifest.threshold
    return card._replace(model=bundle.model_id, manifest=bundle.manifest, threshold=threshold)
