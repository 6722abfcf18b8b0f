"""Changes to what the line judges by. One request travels unaltered from the asker to the vision process."""

from typing import Annotated

import msgspec
from msgspec import Meta

from edge.terms.rules import Rules


class BaseRequest(msgspec.Struct, frozen=True, kw_only=True, tag_field="do", forbid_unknown_fields=True):
    who: str = ""
    """Recorded in the journal with the action."""


class UseModel(BaseRequest, frozen=True, tag="model"):
    """Load this file as the running recipe, and change to it between two tiles."""

    path: str
    back: bool = False
    """Recorded as a rollback."""


class SetShadow(BaseRequest, frozen=True, tag="shadow"):
    path: str | None


class SelectRecipe(BaseRequest, frozen=True, tag="recipe"):
    """Like `UseModel`, and remembered over a restart."""

    name: str


class SetThreshold(BaseRequest, frozen=True, tag="threshold"):
    """For the running recipe and model. None restores the model's own."""

    threshold: Annotated[float, Meta(gt=0, lt=1)] | None


class SetRules(BaseRequest, frozen=True, tag="rules"):
    """For the running recipe."""

    rules: Rules


class SetProduct(BaseRequest, frozen=True, tag="product"):
    """For the running recipe: what it changes of the line's configuration, as JSON."""

    recipe: str
    product: str


Change = UseModel | SetShadow | SelectRecipe | SetThreshold | SetRules | SetProduct


class ChangeOutcome(msgspec.Struct, frozen=True):
    id: int
    """As the reply to the request gave it."""
    done: bool = False
    problem: str = ""
    """Why nothing changed."""
