"""The Modbus register map. PLC programs depend on it, so codes are only ever added at the end."""

from collections.abc import Sequence

from edge.plant.watch import Result, View
from edge.terms.status import Status

MAP_VERSION = 1
FIRST_RESULT, RESULTS, RESULT_SIZE = 20, 10, 8
SELECT_RECIPE, ACKNOWLEDGE = 100, 101
STATES = ("starting", "running", "degraded", "fault", "trial")
VERDICTS = ("good", "reject", "unknown", "uninspected")
FATES = ("passed", "diverted", "unconfirmed", "missed", "lifted off", "left on belt")
FAULT_BITS = (
    *("uninspected", "blind", "eye-stuck", "eye-dead", "tile-length"),
    *("encoder", "unconfirmed", "gate-stuck", "gate-overrun", "gate-late"),
)
WARNING_BITS = (
    "vision",
    "rejects-in-a-row",
    "journal",
    "crash",
    "drift-light",
    "drift-lens",
    "drift-product",
)
OTHER_BIT = 15


def registers(view: View, recipes: Sequence[str], gates: Sequence[str]) -> list[int]:
    """Every register below SELECT_RECIPE. While the daemon is silent, all but the first two are 0."""
    words = [MAP_VERSION, view.beats & 0xFFFF]
    if status := view.status:
        counts = status.counts
        words += [
            _place(status.state, STATES),
            int(status.state == "running" and not status.switching),
            _alarm_bits(status, True, FAULT_BITS),
            _alarm_bits(status, False, WARNING_BITS),
            _place(status.recipe, recipes),
            1 if status.switching else 2 if status.switch_problem else 0,
            _word(status.threshold * 10_000),
            _word(status.spare_ms or 0),
            *_long(counts.tiles),
            *_long(counts.passed),
            *_long(counts.diverted),
            *_long(counts.uninspected),
        ]
        words += [0] * (FIRST_RESULT - len(words))
        for result in view.results[:RESULTS]:
            words += _result(result, status, gates)
    return words + [0] * (SELECT_RECIPE - len(words))


def _result(result: Result, status: Status, gates: Sequence[str]) -> list[int]:
    tile = result.tile
    return [
        *_long(result.sequence),
        _place(result.verdict, VERDICTS),
        _place(tile.fate, FATES),
        _place(result.label, status.classes) if tile.model == status.model else 0,
        _place(tile.gate, gates),
        _word(tile.verdict.score * 10_000) if tile.verdict else 0,
        0,
    ]


def _alarm_bits(status: Status, faults: bool, codes: Sequence[str]) -> int:
    raised = (alarm.code for alarm in status.alarms if alarm.fault == faults)
    return sum({1 << (codes.index(code) if code in codes else OTHER_BIT) for code in raised})


def _place(name: str, names: Sequence[str]) -> int:
    return names.index(name) + 1 if name in names else 0


def _word(value: float) -> int:
    """Within what a PLC's signed word holds."""
    return round(min(0x7FFF, max(0, value)))


def _long(value: int) -> tuple[int, int]:
    return divmod(value & 0xFFFF_FFFF, 0x10000)
