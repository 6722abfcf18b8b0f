"""Logging in and out."""

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.guard import cookie_name
from edge.console.web import Nothing, page, posted


class Login(msgspec.Struct):
    name: str
    password: str


async def log_in(request: Request) -> Response:
    console: Console = request.app.state.console
    form, settings = await posted(request, Login), console.config.console
    address = request.client.host if request.client else ""
    token = await run_in_threadpool(console.logins.log_in, form.name, form.password, address)
    response = Response(status_code=204)
    # Behind a proxy, only the page's origin tells that the browser speaks HTTPS.
    secure = settings.uses_tls or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(cookie_name(settings), token, secure=secure, httponly=True, samesite="strict")
    return response


def log_out(request: Request) -> Response:
    console: Console = request.app.state.console
    console.logins.log_out(request.cookies.get(cookie_name(console.config.console), ""))
    return Response(status_code=204)


ROUTES = [
    page(
        "/login", "login.html", lambda console, _: {"any_operator": bool(console.logins.operators)}, Nothing
    ),
    Route("/login", log_in, methods=["POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
