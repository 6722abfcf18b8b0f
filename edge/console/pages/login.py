"""Logging in and out."""

import re
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.guard import cookie_name
from edge.console.web import page, posted

COOKIE_S = 400 * 86_400
"""The longest that browsers allow. A wall monitor's login must outlast its browser too."""
OWN_PAGE = re.compile(r"/(?![/\\]|login)[^\x00-\x1f]*")


class Asked(msgspec.Struct):
    next: str = "/"


class Password(msgspec.Struct):
    name: str
    password: str


def show(console: Console, query: Asked) -> dict[str, Any]:
    return {
        "any_operator": bool(console.logins.operators),
        "next": query.next if OWN_PAGE.fullmatch(query.next) else "/",
    }


async def log_in(request: Request) -> Response:
    console: Console = request.app.state.console
    form, settings = await posted(request, Password), console.config.console
    address = request.client.host if request.client else ""
    token = await run_in_threadpool(console.logins.log_in, form.name, form.password, address)
    response = await run_in_threadpool(log_out, request)  # The new login replaces this browser's last.
    # Behind a proxy, only the page's origin tells that the browser speaks HTTPS.
    secure = settings.uses_tls or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        cookie_name(settings), token, COOKIE_S, secure=secure, httponly=True, samesite="strict"
    )
    return response


def log_out(request: Request) -> Response:
    console: Console = request.app.state.console
    console.logins.log_out(request.cookies.get(cookie_name(console.config.console), ""))
    return Response(status_code=204)


ROUTES = [
    page("/login", "login.html", show, Asked),
    Route("/login", log_in, methods=["POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
