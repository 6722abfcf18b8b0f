"""The process of the console and the plant's protocols. The daemon starts it, and it ends when that does."""

import asyncio
import logging
import os
import select
import threading
from collections.abc import Awaitable, Callable

from edge.config import Config
from edge.daemon.child import join_parent
from edge.plant.poller import Poller
from edge.terms.errors import TilegateError

RETRY_S = 3.0

_log = logging.getLogger(__name__)


async def serve(config: Config, poller: Poller) -> None:
    """Each part loads its library only if it is on, and one that cannot start holds up no other."""
    parts: list[Callable[[], Awaitable[None]]] = []
    if config.modbus:
        from edge.plant.modbus import ModbusServer

        parts.append(ModbusServer(config, poller).serve)
    if mqtt := config.mqtt:
        from edge.plant.mqtt import Publisher

        async def publish() -> None:
            poller.listeners.append(Publisher(mqtt))

        parts.append(publish)
    if config.console.enabled:
        from edge.console.server import ConsoleServer

        parts.append(ConsoleServer(config, poller).serve)
    tasks = asyncio.gather(*map(_keep_trying, parts))
    await asyncio.sleep(0)  # Every listener is in place before the first tile is fetched.
    _or_exit(poller.run)
    await tasks
    await asyncio.Future()


async def _keep_trying(part: Callable[[], Awaitable[None]]) -> None:
    said = ""
    while True:
        try:
            return await part()
        except TilegateError as error:
            if str(error) != said:
                _log.error(said := str(error))
        await asyncio.sleep(RETRY_S)


def _or_exit(job: Callable[[], object]) -> None:
    """Runs `job` on a thread. However that ends, so does the process, and the daemon starts another."""

    def run() -> None:
        try:
            job()
        except Exception:
            _log.exception("The console has crashed.")
        os._exit(0)

    threading.Thread(target=run, daemon=True).start()


def main() -> None:
    logging.basicConfig(format="%(message)s")
    link, config = join_parent(hears=None)
    _or_exit(lambda: select.select([link], [], []))  # The daemon sends nothing, so this is its end.
    asyncio.run(serve(config, Poller(config.runtime_folder)))


if __name__ == "__main__":
    main()
