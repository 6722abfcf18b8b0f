"""Serves the register map over Modbus TCP, and turns a PLC's writes into requests to the daemon."""

import asyncio
import logging
import math
import time
from functools import partial

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.config import Config
from edge.daemon.control import Acknowledge, ask, ask_to_change
from edge.plant.connections import Connection, accept_forever, listen
from edge.plant.poller import Poller
from edge.plant.registers import ACKNOWLEDGE, SELECT_RECIPE, SIZE, registers
from edge.plant.repeats import hush_repeats
from edge.terms.changes import ChangeOutcome, SelectRecipe
from edge.terms.errors import TilegateError
from edge.terms.status import Status

WHO = "Modbus"
READS, WRITES = (3, 4), (6, 16, 23)
SILENCE_S = 300.0
"""A PLC that lost its power never hangs up, and would hold a connection for good."""
AGAIN_S = 5.0
"""Many PLCs write every cycle. A recipe that failed is asked for no more often than this."""
SETTLED = ChangeOutcome(0, done=True)

_log = hush_repeats(logging.getLogger(__name__))


class _Handler(ServerRequestHandler):
    def __init__(self, server: ModbusTcpServer, connection: Connection) -> None:
        super().__init__(server, None, self._note, None)
        self._connection = connection

    def _note(self, sending: bool, pdu: ModbusPdu) -> ModbusPdu:
        if sending:
            self._connection.answered()
        return pdu

    def pause_writing(self) -> None:
        """The answers to a client that asks and never reads would fill the memory."""
        self._connection.cut()


class ModbusServer:
    def __init__(self, config: Config, poller: Poller) -> None:
        assert config.modbus
        self._config, self._settings, self._poller = config, config.modbus, poller
        self._gates = [gate.name for gate in config.gates]
        self._writing = asyncio.Lock()
        self._selected, self._selected_s, self._selection = "", -math.inf, SETTLED
        self._held: int | None = None
        """What was last written to ACKNOWLEDGE. None until the first write, which may be older than a restart."""

    async def serve(self) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # It logs each client's mistakes.
        block = SimData(0, count=SIZE, datatype=DataType.REGISTERS)
        address = self._settings.host, self._settings.port
        server = ModbusTcpServer(SimDevice(0, block, action=self._access))

        async def attach(connection: Connection) -> None:
            handler = partial(_Handler, server, connection)
            await asyncio.get_running_loop().connect_accepted_socket(handler, connection.socket)

        try:
            listener = listen(*address)
        except OSError:
            raise TilegateError(
                "Modbus cannot listen on {}:{}. Choose a free `port` from 1024 up, and check `host`.".format(
                    *address
                )
            ) from None
        with listener:
            await accept_forever(listener, attach, SILENCE_S)

    async def _access(
        self, function: int, _start: int, address: int, _count: int, current: list[int], written: list | None
    ) -> ExcCodes | None:
        if function not in READS and not (function in WRITES and self._settings.allow_writes):
            return ExcCodes.ILLEGAL_FUNCTION
        view = self._poller.view
        if view.status:
            self._follow_selection(view.status)
        if not written:
            words = registers(view, self._selection, self._settings.recipes, self._gates)
            current[:SELECT_RECIPE] = words[:SELECT_RECIPE]
            current[ACKNOWLEDGE + 1 : SIZE] = words[ACKNOWLEDGE + 1 :]
            return None
        values = dict(enumerate(written, address))
        if not values.keys() <= {SELECT_RECIPE, ACKNOWLEDGE}:
            return ExcCodes.ILLEGAL_ADDRESS
        if values.get(SELECT_RECIPE, 0) > len(self._settings.recipes):
            return ExcCodes.ILLEGAL_VALUE
        if not view.status:
            return ExcCodes.DEVICE_FAILURE
        try:
            async with self._writing:
                if recipe := values.get(SELECT_RECIPE):
                    await self._select(self._settings.recipes[recipe - 1], view.status)
                if ACKNOWLEDGE in values:
                    return await self._acknowledge(values[ACKNOWLEDGE], view.status)
        except TilegateError as error:
            _log.warning("A Modbus write failed. %s", error)
            return ExcCodes.DEVICE_FAILURE
        return None

    async def _acknowledge(self, number: int, status: Status) -> ExcCodes | None:
        """Only a change of the value counts, since in time a held number comes round to another alarm."""
        held, self._held = self._held, number
        if number in (0, held):
            return None
        if held is None or number not in (alarm.number for alarm in status.alarms):
            return ExcCodes.ILLEGAL_VALUE
        await asyncio.to_thread(ask, self._config.runtime_folder, Acknowledge(alarms=(number,), who=WHO))
        return None

    async def _select(self, name: str, status: Status) -> None:
        last = self._selection
        if last.done and name == status.recipe:
            self._selection = SETTLED
            return
        just_failed = last.problem and time.monotonic() < self._selected_s + AGAIN_S
        if name == self._selected and (not last.done or just_failed):
            return
        request = SelectRecipe(name=name, who=WHO)
        self._selection = await asyncio.to_thread(ask_to_change, self._config.runtime_folder, request, 0)
        self._selected, self._selected_s = name, time.monotonic()

    def _follow_selection(self, status: Status) -> None:
        """By its id, so that nobody else's change is taken for the PLC's."""
        asked, outcomes = self._selection, {outcome.id: outcome for outcome in status.changes}
        if asked.done or asked.id > max(outcomes, default=0):  # The status may be older than the request.
            return
        problem = "" if status.recipe == self._selected else "Later changes have replaced it."
        self._selection = outcomes.get(asked.id, ChangeOutcome(asked.id, True, problem))
