"""The Modbus register map. PLC programs depend on it, so codes are only ever added at the end."""

from collections.abc import Sequence

from msgspec.structs import astuple

from edge.plant.poller import SettledTile, View, every_kind
from edge.terms.alarms import FAULTS, WARNINGS
from edge.terms.changes import ChangeOutcome
from edge.terms.defects import LEFT_OUT, ZONES
from edge.terms.status import Status
from edge.terms.verdict import REJECT_KINDS

MAP_VERSION = 1
RESULTS = 10
SELECT_RECIPE, ACKNOWLEDGE = 100, 101
FIRST_KIND = 110
FIRST_MEASURES, MEASURES, DEFECTS = 200, 32, 4
SIZE = FIRST_MEASURES + RESULTS * MEASURES
STATES = ("starting", "running", "degraded", "fault", "trial")
VERDICTS = ("good", "reject", "unknown", "uninspected")
FATES = ("passed", "diverted", "unconfirmed", "missed", "lifted off", "left on belt")
FAULT_BITS, WARNING_BITS = tuple(FAULTS), tuple(WARNINGS)
OTHER_BIT = 15


def registers(
    view: View, selection: ChangeOutcome, recipes: Sequence[str], gates: Sequence[str]
) -> list[int]:
    """`selection` is the PLC's last of a recipe. While the daemon is silent, all but the first two words are 0."""
    words = [MAP_VERSION, view.beats & 0xFFFF]
    if status := view.status:
        counts = status.counts
        words += [
            _place(status.state, STATES),
            int(status.state == "running" and bool(status.model) and not status.switching),
            _alarm_bits(status, True, FAULT_BITS),
            _alarm_bits(status, False, WARNING_BITS),
            _place(status.recipe, recipes),
            _progress(not status.switching and selection.done, status.switch_problem),
            _word(status.threshold * 10_000),
            _word(status.spare_ms or 0),
            *_long(counts.tiles),
            *_long(counts.passed),
            *_long(counts.diverted),
            *_long(counts.uninspected),
            _waiting_alarm(status),
            _progress(selection.done, selection.problem),
        ]
        for result in view.results[:RESULTS]:
            words += _result(result, status, gates)
        words += [0] * (FIRST_KIND - len(words))
        for tiles in every_kind(counts).values():
            words += _long(tiles)
        words += [0] * (FIRST_MEASURES - len(words))
        for result in view.results[:RESULTS]:
            words += _measures(result, status)
    return words + [0] * (SIZE - len(words))


def _waiting_alarm(status: Status) -> int:
    """The fault's number, or else that of the earliest warning that a person can end."""
    faults_first = sorted(status.alarms, key=lambda alarm: not alarm.fault)
    return next((alarm.number for alarm in faults_first if alarm.number), 0)


def _progress(done: bool, problem: str) -> int:
    return 1 if not done else 2 if problem else 0


def _result(result: SettledTile, status: Status, gates: Sequence[str]) -> list[int]:
    tile = result.tile
    return [
        *_long(result.sequence),
        _place(result.verdict, VERDICTS),
        _place(tile.fate, FATES),
        _place(result.label, status.classes) if tile.model == status.model else 0,
        _place(tile.gate, gates),
        _word(tile.verdict.score * 10_000) if tile.verdict else 0,
        _place(result.rejected_for, REJECT_KINDS),
    ]


def _measures(result: SettledTile, status: Status) -> list[int]:
    """It repeats the sequence number, since one request cannot reach both this and the result."""
    words = [*_long(result.sequence)]
    if verdict := result.tile.verdict:
        size = astuple(verdict.size) if verdict.size else (0, 0, 0)
        defects = [defect for defect in verdict.defects if defect.zone != LEFT_OUT]
        kinds = status.kinds if result.tile.model == status.model else ()
        grade = _place(verdict.grade, status.grades) if verdict.rules == status.rules else 0
        words += [grade, *(_word(10 * mm) for mm in size), len(defects), 0]
        for defect in defects[:DEFECTS]:
            words += [_place(defect.kind, kinds), _place(defect.zone, ZONES)]
            words += [_word(10 * (mm or 0)) for mm in (defect.length_mm, defect.area_mm2)]
            words += [_word(1000 * share) for share in defect.middle]
    return words + [0] * (MEASURES - len(words))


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
