"""Review: an operator confirms or corrects verdicts, the most doubtful first."""

import secrets
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.pages.sensitivity import logit
from edge.console.pages.tile import describe, find, keys_for
from edge.console.screens import Screen, Stored
from edge.console.web import Id, change, parameters, render
from edge.daemon.control import LabelTile
from edge.files.tables import spelling_key
from edge.journal import browse
from edge.journal.reader import Reader
from edge.journal.rows import RecordedTile
from edge.terms.defects import MOST_DEFECTS, Marking, with_label
from edge.terms.errors import TilegateError

LATEST_PICTURES = 3000
LONGEST_NEW_CLASS = 40
COOKIE = "tilegate-screen"


class Move(msgspec.Struct):
    skip: Id | None = None
    again: bool = False
    """Offer the skipped tiles once more."""


class Which(msgspec.Struct, kw_only=True):
    tile: Id
    replaces: str | None = None
    """The label that the page showed on it."""
    screen: str = ""
    """Empty on a tile's own page."""


class Label(Which, kw_only=True):
    label: Annotated[str, Meta(max_length=255)]
    marks: Annotated[tuple[Marking, ...], Meta(max_length=MOST_DEFECTS)] = ()


def answer(request: Request) -> Response:
    console: Console = request.app.state.console
    move, token = parameters(request, Move), request.cookies.get(COOKIE) or secrets.token_urlsafe(9)
    with console.screens.using(token) as screen:
        if move.skip or move.again:
            screen.skipped = screen.skipped | {move.skip} if move.skip else set()
            return RedirectResponse("/review", 303)  # Loading the page again must not repeat it.
        response = render(request, "review.html", show(console, screen) | {"screen": token})
    if COOKIE not in request.cookies:
        response.set_cookie(COOKIE, token, httponly=True, samesite="strict")
    return response


def show(console: Console, screen: Screen) -> dict[str, Any]:
    """The screen keeps its tile until that is labelled or skipped, whatever the belt brings."""
    status, held = console.status, console.screens.held_from(screen)
    with console.journal() as reader:
        waiting = _waiting(console, reader, screen)
        free = [tile for tile in waiting if tile.id not in screen.skipped and tile.id not in held]
        tile = min(
            free, key=lambda one: (one.id != screen.tile, certainty(one, status.threshold)), default=None
        )
        screen.tile = tile.id if tile else 0
        shown: dict[str, Any] = describe(console, reader, tile) if tile else {"tile": None}
        last = _last_stored(console, reader, screen)
    undone = screen.undone if screen.undone and screen.undone.tile.id == screen.tile else None
    if undone:
        shown["marks"] = undone.marks
    skipped = sum(tile.id in screen.skipped for tile in waiting)
    return shown | {
        "status": status,
        "waiting": len(waiting),
        "skipped": skipped,
        "last": last,
        "undone": undone,
    }


def _waiting(console: Console, reader: Reader, screen: Screen) -> list[RecordedTile]:
    recipe = console.status.recipe
    tiles = {tile.id: tile for tile in browse.unreviewed(reader, recipe, LATEST_PICTURES)}
    # The journal may not know yet that its label was withdrawn.
    if (own := browse.find_tile(reader, screen.tile)) and own.recipe == recipe:
        tiles[own.id] = own
    done = console.reviews(reader, [screen.tile])
    return [tile for tile in tiles.values() if tile.id not in done and reader.has_picture(tile)]


def _last_stored(console: Console, reader: Reader, screen: Screen) -> Stored | None:
    """Of those that nobody has changed since."""
    while screen.stored:
        last = screen.stored[-1]
        standing = console.reviews(reader, [last.tile.id]).get(last.tile.id)
        if standing and standing.label == last.label:
            return last
        screen.stored.pop()
    return None


def certainty(tile: RecordedTile, threshold: float) -> float:
    """How far the score is from the threshold; 0 where another check or the shadow model said otherwise."""
    margin = logit(tile.score or 0) - logit(threshold if tile.threshold is None else tile.threshold)
    overruled = tile.verdict == "unknown" and margin < 0
    disputed = tile.shadow_verdict and (tile.shadow_verdict == "good") != (tile.verdict == "good")
    return 0 if overruled or disputed else abs(margin)


def label(console: Console, form: Label, who: str) -> None:
    with console.journal() as reader:
        tile = find(reader, form.tile)
        if not (tile.features and reader.has_picture(tile)):
            raise TilegateError("There is no picture of this tile to learn from. Review another.")
        manifest = keys_for(console, tile)
        known = [*console.reviewed_labels(reader, tile.recipe), *(manifest.classes if manifest else ())]
        name = _class_name(form.label, known)
        marks = () if not name or (manifest and name in manifest.pass_classes) else form.marks
        kinds = with_label([mark.kind or name for mark in marks], name)
        marks = tuple(Marking(kind, mark.box) for kind, mark in zip(kinds, marks, strict=True))
        console.review(reader, tile, LabelTile(tile=tile.id, label=name, who=who, marks=marks), form.replaces)
    with console.screens.using(form.screen) as screen:
        screen.stored.append(Stored(tile, name, form.marks))
        screen.undone = None


def withdraw(console: Console, form: Which, who: str) -> None:
    with console.journal() as reader:
        tile = find(reader, form.tile)
        console.review(reader, tile, LabelTile(tile=tile.id, label=None, who=who), form.replaces)
    with console.screens.using(form.screen) as screen:
        if form.screen and screen.stored and screen.stored[-1].tile.id == tile.id:
            screen.tile, screen.undone = tile.id, screen.stored.pop()


def _class_name(typed: str, known: list[str]) -> str:
    name = {spelling_key(name): name for name in known}.get(spelling_key(typed.strip()), typed.strip())
    if name not in known and (len(name) > LONGEST_NEW_CLASS or not name.isprintable() or typed.isspace()):
        raise TilegateError(f"Give the class a name of 1 to {LONGEST_NEW_CLASS} printable characters.")
    return name


ROUTES = [Route("/review", answer), change("/review", label, Label), change("/review/undo", withdraw, Which)]
