"""Recipes: a card for each product, a touch to switch, and the start of a new one."""

from typing import Any

import msgspec

from edge.config.recipe import first_settings
from edge.console.console import Console
from edge.console.web import Nothing, change, page
from edge.daemon.cards import cards
from edge.daemon.recipes import Recipes
from edge.model.recipe import RecipeFile
from edge.terms.changes import SelectRecipe


class ChosenRecipe(msgspec.Struct):
    name: str


def show(console: Console, _: Nothing) -> dict[str, Any]:
    return {"cards": cards(console.config)}


def switch(console: Console, form: ChosenRecipe, who: str) -> None:
    console.change(SelectRecipe(name=form.name, who=who))


def begin(console: Console, form: ChosenRecipe, who: str) -> None:
    recipes, name = Recipes(console.config.model), form.name.strip()
    recipes.unused(name)
    recipes.write(name, RecipeFile(None, first_settings(console.config)))
    switch(console, ChosenRecipe(name), who)


ROUTES = [
    page("/recipes", "recipes.html", show, Nothing),
    page("/part/recipes", "recipes_part.html", show, Nothing),
    change("/recipes", switch, ChosenRecipe),
    change("/recipes/new", begin, ChosenRecipe),
]
