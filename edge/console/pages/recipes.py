"""Recipes: one model and its threshold for each product."""

from typing import Any

import msgspec

from edge.console.desk import Desk
from edge.console.web import Nothing, change, page
from edge.daemon.control import SelectRecipe
from edge.daemon.recipes import Recipes
from edge.errors import TilegateError
from edge.model.bundle import read_bundle


class Choice(msgspec.Struct):
    name: str


def show(desk: Desk, _: Nothing) -> dict[str, Any]:
    recipes = []
    for name, path in Recipes(desk.config.model).files().items():
        try:
            recipes.append({"name": name, "manifest": read_bundle(path).manifest, "problem": ""})
        except TilegateError as error:
            recipes.append({"name": name, "manifest": None, "problem": str(error)})
    return {"recipes": recipes}


ROUTES = [
    page("/recipes", "recipes.html", show, Nothing),
    page("/part/recipes", "recipes_part.html", show, Nothing),
    change("/recipes", lambda desk, form, who: desk.change(SelectRecipe(name=form.name, who=who)), Choice),
]
