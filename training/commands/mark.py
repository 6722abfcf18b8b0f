"""`tilegate mark`: Review's marking page, for a folder of pictures on this computer."""

import argparse
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import uvicorn
from msgspec import Meta
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from edge.commands.simulate import port_number
from edge.config.console import ConsoleSettings
from edge.console.guard import Guard
from edge.console.port import open_port
from edge.console.server import STATIC
from edge.console.web import filled, posted
from edge.station.inspector import Inspector
from edge.terms.defects import Marking
from edge.terms.errors import TilegateError
from training.data.folders import as_text
from training.marking import Folder

MOST_MARKS = 1000


class Saved(msgspec.Struct):
    name: str
    marks: Annotated[tuple[Marking, ...], Meta(max_length=MOST_MARKS)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="searched recursively")
    parser.add_argument("--model", type=Path, help="start from this model's marks")
    parser.add_argument("--port", type=port_number, default=8090, help="default: %(default)s")


def run(args: argparse.Namespace) -> int:
    folder = Folder(args.folder.absolute(), Inspector(args.model).station if args.model else None)
    settings = ConsoleSettings(port=args.port)
    listener = open_port(settings, "--port")
    print(
        f"Mark the {len(folder.photos)} pictures at {settings.url}. Each is saved as you go. Ctrl-C ends.",
        flush=True,
    )
    with listener:
        uvicorn.Server(uvicorn.Config(make_app(folder, settings), log_level="error", lifespan="off")).run(
            [listener]
        )
    return 0


def make_app(folder: Folder, settings: ConsoleSettings) -> Starlette:
    def photo_of(request: Request) -> tuple[Path, str]:
        if (number := request.path_params["number"]) >= len(folder.photos):
            raise TilegateError("There is no such picture. Start again from the first page.")
        return folder.photos[number], as_text(str(folder.photos[number].relative_to(folder.root)))

    def show(request: Request) -> Response:
        photo, name = photo_of(request)
        shown = {"name": name, "total": len(folder.photos), "done": len(folder.marks), **request.path_params}
        try:
            shown |= {
                "size": folder.pixels(photo).shape[1::-1],
                "problem": "",
                **folder.start(photo)._asdict(),
            }
        except TilegateError as error:
            shown |= {"problem": as_text(str(error)), "origin": ""}
        return filled(
            "mark.html", shown | {"kinds": folder.kinds, "usual_kind": as_text(folder.usual_kind(photo))}
        )

    def picture(request: Request) -> Response:
        # As tilegate reads it: upright, in 8 bits, and in a format that a browser knows.
        return Response(
            cv2.imencode(".bmp", folder.pixels(photo_of(request)[0]))[1].tobytes(), media_type="image/bmp"
        )

    async def save(request: Request) -> Response:
        (photo, name), saved = photo_of(request), await posted(request, Saved)
        if saved.name != name:
            raise TilegateError("The folder has changed since this page was opened. Load it again.")
        await run_in_threadpool(folder.save, photo, saved.marks)
        return Response(status_code=204)

    def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(as_text(str(error)), 400)

    return Starlette(
        routes=[
            Route("/", lambda _: RedirectResponse(f"/{folder.first_to_mark}")),
            Route("/{number:int}", show),
            Route("/{number:int}", save, methods=["POST"]),
            Route("/{number:int}/picture", picture),
            STATIC,
        ],
        middleware=[Middleware(Guard, settings, None)],
        exception_handlers={TilegateError: refuse, OSError: refuse},
        max_body_size=200 * MOST_MARKS,
    )
