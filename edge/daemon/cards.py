"""Each of a line's recipes at a glance, for the console and `tilegate recipe list`."""

from functools import lru_cache
from typing import NamedTuple

from edge.config import Config
from edge.config.recipe import for_product
from edge.daemon.recipes import Recipes
from edge.model.manifest import Manifest
from edge.terms.errors import TilegateError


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


def cards(line: Config) -> list[Card]:
    recipes, found = Recipes(line.model), []
    for name, path in recipes.files().items():
        if path.exists():
            stamps = [each.stat() for each in (path, recipes.choices_path) if each.exists()]
            found.append(_card(line, name, *((stamp.st_ino, stamp.st_mtime_ns) for stamp in stamps)))
    return found


@lru_cache(400)
def _card(line: Config, name: str, *_written: object) -> Card:
    try:
        bundle, settings, _ = Recipes(line.model).read(name)
        config = for_product(line, name, settings)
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
    )
    if not bundle:
        return card
    threshold = settings.threshold or bundle.manifest.threshold
    return card._replace(model=bundle.model_id, manifest=bundle.manifest, threshold=threshold)
