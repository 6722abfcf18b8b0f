"""Logging in and out."""

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console.desk import Desk
from edge.console.guard import cookie_name
from edge.console.web import Nothing, page, posted


class Login(msgspec.Struct):
    name: str
    password: str


async def log_in(request: Request) -> Response:
    desk: Desk = request.app.state.desk
    form, settings = await posted(request, Login), desk.config.console
    address = request.client.host if request.client else ""
    token = await run_in_threadpool(desk.logins.log_in, form.name, form.password, address)
    response = Response(status_code=204)
    response.set_cookie(
        cookie_name(settings), token, secure=bool(settings.certificate), httponly=True, samesite="strict"
    )
    return response


def log_out(request: Request) -> Response:
    desk: Desk = request.app.state.desk
    desk.logins.log_out(request.cookies.get(cookie_name(desk.config.console), ""))
    return Response(status_code=204)


ROUTES = [
    page("/login", "login.html", lambda desk, _: {"any_operator": bool(desk.logins.operators)}, Nothing),
    Route("/login", log_in, methods=["POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
