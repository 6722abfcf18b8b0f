"""Puts the pages together behind the guard, and serves them."""

import contextlib
import logging
import socket
from collections.abc import Iterator
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from edge.config import Config
from edge.console.console import Console
from edge.console.guard import Guard
from edge.console.pages import history, live, login, monitors, recipes, review, sensitivity, setup, tile
from edge.console.web import Nothing, load_templates, show_problem
from edge.plant.poller import Poller
from edge.terms.errors import TilegateError

PAGES = (live, tile, review, history, sensitivity, recipes, setup, login, monitors)
MOST_BODY_BYTES = 4096
SILENCE_S = 60

_log = logging.getLogger(__name__)


def make_app(console: Console) -> Starlette:
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app = Starlette(
        routes=[*(route for page in PAGES for route in page.ROUTES), static],
        middleware=[Middleware(Guard, console.config.console, console.logins)],
        exception_handlers={TilegateError: show_problem, 404: show_problem},
        max_body_size=MOST_BODY_BYTES,
    )
    app.state.console = console
    return app


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # A stalled client must not keep this process from ending.


class ConsoleServer:
    def __init__(self, config: Config, poller: Poller) -> None:
        self._settings = config.console
        self._console = Console(config, poller)

    async def serve(self) -> None:
        settings = self._settings
        options = uvicorn.Config(
            make_app(self._console),
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        try:
            options.load()
        except OSError as error:
            raise TilegateError(
                f"The console cannot use its certificate: {error}. Check `certificate` and `key`, and their rights."
            ) from None
        await run_in_threadpool(self._get_ready)
        with self._listen() as listener:
            _log.warning("The console is at %s", settings.url)
            await _Server(options).serve([listener])

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise TilegateError(
                f"The console cannot listen on {host}:{port}: {error.strerror}. Choose another `port` or `host`."
            ) from None
        # Else the body of each answer waits 40 ms behind its header.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A tablet that leaves the network in the middle of a request never hangs up.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, SILENCE_S)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000 * SILENCE_S)
        return listener

    def _get_ready(self) -> None:
        """So that the first page is as quick as the rest."""
        load_templates()
        live.show(self._console, Nothing())
        with contextlib.suppress(TilegateError):  # Each page says so.
            if not (self._settings.on_loopback or self._console.logins.operators):
                _log.warning("The console stays locked until `sudo tilegate password NAME` has been run.")
