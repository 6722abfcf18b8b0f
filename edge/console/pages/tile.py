"""One tile: why it was rejected, and its picture."""

import asyncio
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.evidence import shrunk
from edge.console.web import Id, UnixMs, page, parameters
from edge.files.pictures import read_picture
from edge.journal import browse
from edge.journal.reader import Reader
from edge.journal.rows import RecordedTile
from edge.model.manifest import Manifest
from edge.terms.defects import LEFT_OUT, Marking
from edge.terms.errors import TilegateError
from edge.terms.verdict import FOR_DEFECTS

THUMBNAIL_PX = 240
KEEP = {"Cache-Control": "private, max-age=86400"}


class Which(msgspec.Struct):
    tile: Id
    small: bool = False


class Recent(msgspec.Struct):
    number: Id
    at: UnixMs


def show(console: Console, query: Which) -> dict[str, Any]:
    with console.journal() as reader:
        return describe(console, reader, find(reader, query.tile))


def find(reader: Reader, tile: int) -> RecordedTile:
    if found := browse.find_tile(reader, tile):
        return found
    raise TilegateError(
        f"Record {tile} is not in the journal. The oldest are deleted when its quota is reached."
    )


def keys_for(console: Console, tile: RecordedTile) -> Manifest | None:
    """The model whose classes are offered: its recipe's running one, so that they stay as they are from tile to tile."""
    status = console.poller.view.status
    running = status.model if status and status.recipe == tile.recipe else ""
    return console.evidence.manifest(running or tile.model) or console.evidence.manifest(tile.model)


def describe(console: Console, reader: Reader, tile: RecordedTile) -> dict[str, Any]:
    manifest = console.evidence.manifest(tile.model)
    classes = manifest.classes if manifest else ()
    passing = manifest.pass_classes if manifest else ()
    label = console.evidence.label(tile)
    fitting = [name for name in classes if (name in passing) == (tile.verdict == "good")]
    # To agree that a tile's size or shade is wrong says nothing of its class.
    confirmed = None
    if tile.verdict == "good" and tile.found:
        # A rule let it pass. Called good, it would teach the next model not to see that defect.
        confirmed = next((defect.kind for defect in tile.found if defect.zone != LEFT_OUT), label)
    elif tile.rejected_for in ("", *FOR_DEFECTS) and label in fitting:
        confirmed = label
    elif tile.rejected_for in ("", *FOR_DEFECTS, "unfamiliar") and len(fitting) == 1:
        confirmed = fitting[0]
    if keys := keys_for(console, tile):
        classes, passing = keys.classes, keys.pass_classes
    added = [name for name in console.reviewed_labels(reader, tile.recipe) if name not in classes]
    review = console.reviews(reader, [tile.id]).get(tile.id)
    found = [Marking(defect.kind, defect.on_tile) for defect in tile.found if defect.zone != LEFT_OUT]
    return {
        "tile": tile,
        "marks": review.marks if review else found,
        "kinds": list(
            dict.fromkeys(
                [
                    *(manifest.defect_kinds if manifest else ()),
                    *(name for name in (*classes, *added) if name not in passing),
                ]
            )
        ),
        "label": label,
        "why": console.evidence.why(tile, reader.picture(tile)),
        "threshold": manifest.threshold if manifest and tile.threshold is None else tile.threshold,
        "classes": [*sorted(classes, key=lambda name: name not in passing), *added],
        "passing": passing,
        "confirmed": confirmed,
        "review": review,
    }


def picture(request: Request) -> Response:
    query = parameters(request, Which)
    with request.app.state.console.journal() as reader:
        path = reader.picture(find(reader, query.tile))
    if not path:
        return Response(status_code=404)
    if query.small:
        return Response(_thumbnail(path), media_type="image/jpeg", headers=KEEP)
    return FileResponse(path, headers=KEEP)


async def recent(request: Request) -> Response:
    """A tile on the live page reaches the journal with the next commit."""
    console: Console = request.app.state.console
    query = parameters(request, Recent)
    deadline_s = time.monotonic() + console.config.journal.commit_s + 1

    def look() -> int | None:
        with console.journal() as reader:
            return browse.find_number(reader, query.number, query.at)

    while not (tile := await run_in_threadpool(look)):
        if time.monotonic() > deadline_s:
            raise TilegateError("That tile has not reached the journal. See whether there is an alarm.")
        await asyncio.sleep(0.1)
    return RedirectResponse(f"/tiles/{tile}", 303)


@lru_cache(100)
def _thumbnail(path: Path) -> bytes:
    return cv2.imencode(".jpg", shrunk(read_picture(path), THUMBNAIL_PX))[1].tobytes()


ROUTES = [
    page("/tiles/{tile}", "tile.html", show, Which),
    Route("/tiles/{tile}/picture", picture),
    Route("/recent", recent),
]
