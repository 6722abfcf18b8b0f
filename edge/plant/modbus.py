"""Serves the register map over Modbus TCP, and turns a PLC's writes into requests to the daemon."""

import asyncio
import logging
import math
import time

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.config import Config
from edge.daemon.control import Acknowledge, Request, ask
from edge.plant.registers import ACKNOWLEDGE, SELECT_RECIPE, registers
from edge.plant.watch import Watch
from edge.terms.changes import SelectRecipe
from edge.terms.errors import TilegateError

WHO = "Modbus"
READS, WRITES = (3, 4), (6, 16, 23)
SILENCE_S = 300.0
"""A PLC that lost its power never hangs up, and would hold a connection for good."""
AGAIN_S = 5.0
"""Many PLCs write every cycle. The same recipe is asked for no more often than this."""

_log = logging.getLogger(__name__)


class ModbusServer:
    def __init__(self, config: Config, watch: Watch) -> None:
        assert config.modbus
        self._config, self._settings, self._watch = config, config.modbus, watch
        self._gates = [gate.name for gate in config.gates]
        self._asked = ("", -math.inf)
        # A 1 that was held through a restart must not acknowledge a fault that nobody has seen.
        self._armed = False

    async def serve(self) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # It logs each client's mistakes.
        block = SimData(0, count=ACKNOWLEDGE + 1, datatype=DataType.REGISTERS)
        address = self._settings.host, self._settings.port
        server = ModbusTcpServer(
            SimDevice(0, block, action=self._access), address=address, max_silence=SILENCE_S
        )
        try:
            await server.serve_forever()
        except RuntimeError:
            raise TilegateError(
                "Modbus cannot listen on {}:{}. Choose a free `port` from 1024 up, and check `host`.".format(
                    *address
                )
            ) from None

    async def _access(
        self, function: int, _start: int, address: int, _count: int, current: list[int], written: list | None
    ) -> ExcCodes | None:
        if function not in READS and not (function in WRITES and self._settings.allow_writes):
            return ExcCodes.ILLEGAL_FUNCTION
        if not written:
            current[:SELECT_RECIPE] = registers(self._watch.view, self._settings.recipes, self._gates)
            return None
        if address < SELECT_RECIPE:
            return ExcCodes.ILLEGAL_ADDRESS
        values = dict(enumerate(written, address))
        if values.get(SELECT_RECIPE, 0) > len(self._settings.recipes) or values.get(ACKNOWLEDGE, 0) > 1:
            return ExcCodes.ILLEGAL_VALUE
        try:
            for request in self._requests(values):
                await asyncio.to_thread(ask, self._config.runtime_folder, request)
        except TilegateError as error:
            _log.warning("A Modbus write failed. %s", error)
            return ExcCodes.DEVICE_FAILURE
        return None

    def _requests(self, values: dict[int, int]) -> list[Request]:
        requests: list[Request] = []
        if ACKNOWLEDGE in values:
            if values[ACKNOWLEDGE] and self._armed:
                requests.append(Acknowledge(who=WHO))
            self._armed = not values[ACKNOWLEDGE]
        if number := values.get(SELECT_RECIPE):
            name, status = self._settings.recipes[number - 1], self._watch.view.status
            repeated = name == self._asked[0] and time.monotonic() < self._asked[1] + AGAIN_S
            settled = status and status.recipe == name and not status.switching
            if not repeated and not (settled and self._asked[0] in ("", name)):
                self._asked = name, time.monotonic()
                requests.append(SelectRecipe(name=name, who=WHO))
        return requests
