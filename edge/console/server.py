"""Puts the pages together behind the guard, and serves them."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from edge.config import Config
from edge.console.console import Console
from edge.console.guard import Guard
from edge.console.pages import (
    history,
    live,
    login,
    monitors,
    product,
    recipes,
    review,
    rules,
    sensitivity,
    setup,
    tile,
)
from edge.console.tls import Tls, begins_handshake
from edge.console.web import Nothing, load_templates, show_problem
from edge.plant.connections import Connection, accept_forever, listen
from edge.plant.poller import Poller
from edge.plant.repeats import hush_repeats
from edge.terms.errors import TilegateError

PAGES = (live, tile, review, history, sensitivity, rules, recipes, product, setup, login, monitors)
STATIC = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
MOST_BODY_BYTES = 16_000
PATIENCE_S = 120.0
"""For a whole request and its answer. A tablet that leaves the network in the middle of one never hangs up."""

_log = logging.getLogger(__name__)
hush_repeats(logging.getLogger("uvicorn.error"))


def make_app(console: Console) -> Starlette:
    app = Starlette(
        routes=[*(route for page in PAGES for route in page.ROUTES), STATIC],
        middleware=[Middleware(Guard, console.config.console, console.logins)],
        exception_handlers={TilegateError: show_problem, 404: show_problem},
        max_body_size=MOST_BODY_BYTES,
    )
    app.state.console = console
    return app


class _Server(uvicorn.Server):
    """It listens on nothing, and is handed each connection."""

    def __init__(self, pages: Starlette, tls: Tls | None) -> None:
        self._pages, self._tls = pages, tls
        options = uvicorn.Config(
            self._answer,
            interface="asgi3",
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        options.load()
        super().__init__(options)

    async def attach(self, connection: Connection) -> None:
        # Plain HTTP is taken too, for monitors and to send old bookmarks on. The guard shows it no page.
        context = self._tls.context if self._tls and await begins_handshake(connection.socket) else None
        speaks_http: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        protocol = partial(
            speaks_http,
            config=self.config,
            server_state=self.server_state,
            app_state={"connection": connection},
        )
        await asyncio.get_running_loop().connect_accepted_socket(protocol, connection.socket, ssl=context)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._pages(scope, receive, send)
        scope["state"]["connection"].answered()


class ConsoleServer:
    def __init__(self, config: Config, poller: Poller) -> None:
        self._config, self._settings = config, config.console
        self._console = Console(config, poller)

    async def serve(self) -> None:
        host, port = self._settings.host, self._settings.port
        try:
            listener = listen(host, port)
        except OSError as error:
            raise TilegateError(
                f"The console cannot listen on {host}:{port}: {error.strerror}. Choose another `port` or `host`."
            ) from None
        with listener:
            tls = await run_in_threadpool(Tls, self._config) if self._settings.uses_tls else None
            await run_in_threadpool(self._get_ready)
            server = _Server(make_app(self._console), tls)
            _log.warning("The console is at %s", self._settings.url)
            await asyncio.gather(
                accept_forever(listener, server.attach, PATIENCE_S),
                server.main_loop(),  # It keeps the Date header right.
                *([tls.keep_renewed()] if tls else []),
            )

    def _get_ready(self) -> None:
        """So that the first page is as quick as the rest."""
        load_templates()
        live.show(self._console, Nothing())
        if self._settings.on_loopback:
            return
        if not self._settings.uses_tls:
            _log.warning("With `tls = false`, passwords are in the clear on their way to the console's port.")
        with contextlib.suppress(TilegateError):  # Each page says so.
            if not self._console.logins.operators:
                _log.warning("The console stays locked until `sudo tilegate password NAME` has been run.")
