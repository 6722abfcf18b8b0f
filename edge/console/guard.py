"""Decides who may see and who may change, before any page is reached."""

import ipaddress
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.config.console import ConsoleSettings
from edge.console.logins import Logins
from edge.terms.errors import TilegateError

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
READS = ("GET", "HEAD")
FOR_MONITORS = ("/healthz", "/metrics")
NOBODY = "the console"
"""Who made a change, on loopback with no file of operators."""


def cookie_name(settings: ConsoleSettings) -> str:
    """Browsers share cookies between the ports of a host."""
    return f"tilegate-{settings.port}"


class Guard:
    """Leaves `login` (or None) and `who` (None if changes need a login first) in the request's state."""

    def __init__(self, app: ASGIApp, settings: ConsoleSettings, logins: Logins | None) -> None:
        """Without `logins`, on loopback, anybody at this computer may."""
        self._app, self._settings, self._logins = app, settings, logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            refusal = self._refusal(Request(scope))
        except TilegateError as error:
            refusal = PlainTextResponse(str(error), 503)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path, on_loopback = request.scope["path"], self._settings.on_loopback
        # Another site can point its own name at this computer, and would then count as this site.
        if on_loopback and not _names_loopback(request.headers.get("host", "")):
            return PlainTextResponse(f"This console answers only as {self._settings.url}", 421)
        if self._settings.uses_tls and request.scope["scheme"] != "https" and path not in FOR_MONITORS:
            return _to_https(request)
        changes = request.method not in READS
        if changes and not _from_own_page(request):
            return PlainTextResponse("Changes are taken only from the console's own pages.", 403)
        if path in FOR_MONITORS or path.startswith("/static/") or (on_loopback and not self._logins):
            return None
        assert self._logins
        state, is_part = request.state, path.startswith("/part/")
        # Pages fetch their parts and pictures with nobody there.
        in_use = not is_part and (changes or _opens_page(request))
        state.login = login = self._logins.find(request.cookies.get(cookie_name(self._settings), ""), in_use)
        free = NOBODY if on_loopback and not self._logins.required else None
        state.who = login.name if login and login.may_change else free
        looks = (on_loopback or login) and (not changes or is_part)
        if state.who or looks or path == "/login" or (login and path == "/logout"):
            return None
        if _opens_page(request):
            asked = path + (f"?{request.url.query}" if request.url.query else "")
            return RedirectResponse("/login" if asked == "/" else f"/login?{urlencode({'next': asked})}", 303)
        return PlainTextResponse("Log in first.", 401)


def _opens_page(request: Request) -> bool:
    return request.method in READS and "text/html" in request.headers.get("accept", "")


def _to_https(request: Request) -> Response:
    if "x-forwarded-proto" in request.headers or "forwarded" in request.headers:  # A redirect would loop.
        words = "This console speaks HTTPS. Let the proxy use it, or set `tls = false` under [console]."
        return PlainTextResponse(words, 403)
    address = request.url.replace(scheme="https")
    if _opens_page(request):
        return RedirectResponse(address)
    # On a 401, a page that was left open loads the login page, and so is sent on.
    return PlainTextResponse(f"This console speaks HTTPS. Use {address}", 401)


def _names_loopback(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _from_own_page(request: Request) -> bool:
    """A browser names the page behind a POST, and sends no JSON to another site unless that site agrees."""
    headers = request.headers
    origin = headers.get("origin")
    own = origin is None or origin.partition("://")[2] == headers.get("host")
    return own and headers.get("content-type", "").partition(";")[0] == "application/json"
