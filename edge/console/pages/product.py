"""The running recipe's product, and the guide that takes a new one from a tile on the belt to its first model."""

import shutil
from typing import Any, Literal

import msgspec

from edge.config.recipe import EXPOSURE, ProductSettings, assignable, for_product, product_of
from edge.console.console import Console
from edge.console.guide import TILES
from edge.console.pages.setup import latest_aids
from edge.console.web import Nothing, change, page
from edge.daemon.recipes import Recipes
from edge.files.strict_toml import reworded
from edge.terms.changes import SetProduct
from edge.terms.errors import TilegateError
from edge.terms.status import Status

LISTS = ("grades", "classes", "lots")


class Step(msgspec.Struct):
    recipe: str
    do: Literal["expose", "collect", "stop", "discard"]


class Fields(msgspec.Struct):
    """As the page's forms hold them. Each form sends its own, and the rest stay as they are."""

    recipe: str
    along_mm: str | None = None
    across_mm: str = ""
    tolerance_mm: str = ""
    speed_mm_s: str | None = None
    exposure_us: str | None = None
    gain: str | None = None
    red_gain: str | None = None
    blue_gain: str | None = None
    lane: list[dict[str, str]] | None = None


def show(console: Console, _: Nothing) -> dict[str, Any]:
    status, line, guide = console.status, console.config, console.guide
    if not status.recipe:
        raise TilegateError("The line is still starting. Wait a moment, then load the page again.")
    config, aids = console.running, latest_aids(console)
    sides = sorted(
        (config.size.width_mm, config.size.length_mm) if config.size else (),
        key=lambda side: abs(side - config.belt.tile_length_mm),
    )
    taking = {gate.name: gate for gate in config.gates}
    return aids | {
        "status": status,
        "config": config,
        "across_mm": sides[1] if sides else None,
        "measured": guide.measure(config) if aids["aids"] else None,
        "lanes": {
            gate.name: {name: ", ".join(getattr(taking.get(gate.name), name, ())) for name in LISTS}
            for gate in assignable(line)
        },
        "doing": guide.doing,
        "said": {
            step: words for (recipe, step), words in guide.said.copy().items() if recipe == status.recipe
        },
        "collected": len(guide.collected(status.recipe)),
        "wanted": TILES,
    }


def save(console: Console, fields: Fields, who: str) -> None:
    status = _still_on(console, fields.recipe)
    product = msgspec.to_builtins(product_of(status.product))
    belt = {"tile_length_mm": fields.along_mm, "speed_mm_s": fields.speed_mm_s}
    for section, given in (("belt", belt), ("camera", {name: getattr(fields, name) for name in EXPOSURE})):
        if given := {name: value or None for name, value in given.items() if value is not None}:
            product[section] = product.get(section, {}) | given
    if fields.along_mm is not None:
        size = msgspec.to_builtins(console.running.size) or {}
        size |= {"width_mm": fields.across_mm, "length_mm": fields.along_mm}
        size |= {"tolerance_mm": fields.tolerance_mm} if fields.tolerance_mm else {}
        product["size"] = size if fields.across_mm else None
    if fields.lane is not None:
        product["lane"] = [
            {"gate": row.get("gate", "")}
            | {
                name: [word.strip() for word in row.get(name, "").split(",") if word.strip()]
                for name in LISTS
            }
            for row in fields.lane
        ]
    try:
        settings = msgspec.convert(product, ProductSettings, strict=False)
    except msgspec.ValidationError as error:
        raise TilegateError(f"These settings cannot be used: {reworded(error)}.") from None
    for_product(console.config, status.recipe, settings)
    console.change(SetProduct(recipe=status.recipe, product=msgspec.json.encode(settings).decode(), who=who))


def take_step(console: Console, step: Step, who: str) -> None:
    guide = console.guide
    if step.do == "stop":
        return guide.stop()
    if _still_on(console, step.recipe).model:
        raise TilegateError(
            "This recipe has its model. For another exposure or other tiles, begin a new product."
        )
    if step.do == "expose":
        return guide.expose(step.recipe, who)
    if step.do == "collect":
        return guide.collect(step.recipe)
    if guide.doing:
        raise TilegateError("Stop collecting first.")
    guide.said.pop((step.recipe, "collect"), None)
    return shutil.rmtree(Recipes(console.config.model).collected(step.recipe), ignore_errors=True)


def _still_on(console: Console, recipe: str) -> Status:
    if (status := console.status).recipe != recipe:
        raise TilegateError(f"The line is now on `{status.recipe}`. Load the page again.")
    return status


ROUTES = [
    page("/product", "product.html", show, Nothing),
    page("/part/product", "product_part.html", show, Nothing),
    change("/product", save, Fields),
    change("/product/step", take_step, Step),
]
