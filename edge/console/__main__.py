"""The process of the console and the plant's protocols. The daemon starts it, and it ends when its input does."""

import asyncio
import contextlib
import logging
import os
import pickle
import sys
import threading
from collections.abc import Awaitable, Callable

from edge.config import Config
from edge.plant.poller import Poller
from edge.terms.errors import TilegateError

NICENESS = 15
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
    os.nice(NICENESS)
    with contextlib.suppress(OSError):  # A batch process takes no core from one that is running.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    logging.basicConfig(format="%(message)s")
    config: Config = pickle.load(sys.stdin.buffer)
    _or_exit(lambda: os.read(0, 1))
    asyncio.run(serve(config, Poller(config.runtime_folder)))


if __name__ == "__main__":
    main()
