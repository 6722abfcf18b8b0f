"""Carries out what the control socket is asked. Nothing here waits, or touches the disk."""

from collections import deque
from collections.abc import Callable
from itertools import accumulate, islice

from msgspec.structs import replace

from edge.daemon.control import (
    DEFECTS_A_REPLY,
    TILES_A_REPLY,
    Acknowledge,
    GetTiles,
    LabelTile,
    Reply,
    Request,
    SetTrial,
    WantPicture,
    WantTiles,
)
from edge.daemon.models import Models
from edge.line.controller import Controller
from edge.terms.changes import Change
from edge.terms.messages import Look, Tap, ToVision
from edge.terms.records import Record, ReviewRecord, TileRecord

KEPT_TILES = 2000
"""For a watcher that is being restarted."""


def resumes(request: Request, controller: Controller) -> bool:
    """Whether it acknowledges the fault. Whoever sends it has cleared the belt, as a mock line must too."""
    fault = controller.condition.fault
    return isinstance(request, Acknowledge) and fault is not None and fault.number in request.alarms


class Requests:
    def __init__(self, run: str, send: Callable[[ToVision], None], record: Callable[[Record], None]) -> None:
        """`run` names this start of the daemon. It is empty while pictures are only being collected."""
        self.models = Models(send, record)
        self._run, self._send, self._record = run, send, record
        self._tiles: deque[TileRecord] = deque(maxlen=KEPT_TILES)
        self._settled = 0

    def note(self, record: Record) -> None:
        if isinstance(record, TileRecord):
            self._settled += 1
            verdict = record.verdict and replace(record.verdict, features=())
            self._tiles.append(replace(record, verdict=verdict, shadow=None, routing=""))

    def answer(self, request: Request, controller: Controller, now_ns: int) -> Reply:
        change = 0
        match request:
            case Acknowledge():
                if refusal := controller.acknowledge(request.alarms, now_ns, request.who):
                    return Reply(error=refusal)
            case SetTrial():
                controller.set_trial(request.on or not self._run, now_ns, request.who)
            case LabelTile():
                self._record(
                    ReviewRecord(
                        at_ns=now_ns,
                        tile=request.tile,
                        label=request.label,
                        who=request.who,
                        marks=request.marks,
                    )
                )
            case WantPicture():
                self._send(Look())
            case WantTiles():
                self._send(Tap())
            case _ if isinstance(request, Change):
                if not self._run:
                    return Reply(
                        error="It is only collecting pictures. Try again when `tilegate capture` has ended."
                    )
                change = self.models.ask(request)
        status = replace(self.models.describe(controller.status(now_ns)), run=self._run)
        if not isinstance(request, GetTiles):
            return Reply(status, change=change)
        waiting = max(0, min(self._settled - request.after, len(self._tiles)))
        tiles = [*islice(reversed(self._tiles), max(0, waiting - TILES_A_REPLY), waiting)][::-1]
        defects = accumulate(len(tile.verdict.defects) if tile.verdict else 0 for tile in tiles)
        del tiles[1 + sum(count < DEFECTS_A_REPLY for count in defects) :]
        return Reply(status, tiles=tiles, first=self._settled - waiting + 1, more=len(tiles) < waiting)
