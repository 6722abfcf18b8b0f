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


class Edit(BaseRequest, frozen=True, kw_only=True):
    """Of the running recipe. It is refused unless the line runs what it names; what it leaves out may be any."""

    recipe: str | None = None
    model: str | None = None


class SetThreshold(Edit, frozen=True, tag="threshold"):
    """None restores the model's own."""

    threshold: Annotated[float, Meta(gt=0, lt=1)] | None
    replaces: float | None = None
    """The threshold in force."""


class SetRules(Edit, frozen=True, tag="rules"):
    rules: Rules
    replaces: str | None = None
    """The id of the rules in force."""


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
