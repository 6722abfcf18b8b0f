"""Turns plain functions into pages and changes: checked input in, escaped HTML out."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import jinja2
import msgspec
from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from edge.console import words
from edge.console.console import Console
from edge.terms.errors import TilegateError

T = TypeVar("T")
Id = Annotated[int, Meta(ge=0, le=2**62)]
UnixMs = Annotated[int, Meta(ge=0, le=10**13)]


class Nothing(msgspec.Struct):
    pass


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["words"] = words
_templates.filters.update(
    count="{:,}".format,
    share=words.share,
    score=words.score,
    clock=words.clock,
    names=words.names,
    when=words.when,
    plain=msgspec.to_builtins,
)


def load_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def page(path: str, template: str, gather: Callable[[Console, T], dict[str, Any]], query: type[T]) -> Route:
    """`gather` gets the address's parameters as a `query`, and returns what the template shows."""

    def answer(request: Request) -> Response:
        return render(request, template, gather(request.app.state.console, parameters(request, query)))

    return Route(path, answer)


def change(path: str, act: Callable[[Console, T, str], object], form: type[T]) -> Route:
    """`act` gets the posted fields as a `form`, and who sent them."""

    async def answer(request: Request) -> Response:
        await run_in_threadpool(
            act, request.app.state.console, await posted(request, form), request.state.who
        )
        return Response(status_code=204)

    return Route(path, answer, methods=["POST"])


def parameters(request: Request, kind: type[T]) -> T:
    given = {name: value for name, value in request.query_params.items() if value} | request.path_params
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TilegateError(f"This address is not understood: {error}. Use the page's own links.") from None


async def posted(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=kind, strict=False)
    except ClientDisconnect:
        raise TilegateError("Only part of the request came. Try again.") from None
    except (ValueError, RecursionError) as error:
        raise TilegateError(f"That is not understood: {error}. Correct it, or load the page again.") from None


def render(request: Request, template: str, shown: dict[str, Any], code: int = 200) -> Response:
    console: Console = request.app.state.console
    who, login = getattr(request.state, "who", None), getattr(request.state, "login", None)
    # Before a login on a network, not even the banner may be seen.
    locked = not (login or console.config.console.on_loopback)
    frame = {
        "line_name": console.name,
        "status": None if locked else console.poller.view.status,
        "locked": locked,
        "who": who,
        "login": login,
    }
    return filled(template, frame | shown, code)


def filled(template: str, shown: dict[str, Any], code: int = 200) -> Response:
    return HTMLResponse(_templates.get_template(template).render(shown), code)


def show_problem(request: Request, error: Exception) -> Response:
    problem, code = (str(error), 400) if isinstance(error, TilegateError) else ("There is no such page.", 404)
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "problem.html", {"problem": problem}, code)
    return PlainTextResponse(problem, code)
