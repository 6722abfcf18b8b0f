"""Recipes: one model and its threshold for each product."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from edge.console.console import Console
from edge.console.web import Nothing, change, page
from edge.daemon.recipes import Recipes
from edge.model.bundle import read_bundle
from edge.terms.changes import SelectRecipe
from edge.terms.errors import TilegateError


class ChosenRecipe(msgspec.Struct):
    name: str


def show(console: Console, _: Nothing) -> dict[str, Any]:
    files = Recipes(console.config.model).files().items()
    return {"recipes": [_card(name, path, path.stat().st_mtime_ns) for name, path in files if path.exists()]}


@lru_cache(200)
def _card(name: str, path: Path, _written_ns: int) -> dict[str, Any]:
    try:
        return {"name": name, "manifest": read_bundle(path).manifest, "problem": ""}
    except TilegateError as error:
        return {"name": name, "manifest": None, "problem": str(error)}


ROUTES = [
    page("/recipes", "recipes.html", show, Nothing),
    page("/part/recipes", "recipes_part.html", show, Nothing),
    change(
        "/recipes",
        lambda console, form, who: console.change(SelectRecipe(name=form.name, who=who)),
        ChosenRecipe,
    ),
]
