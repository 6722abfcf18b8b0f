"""A controller on a clock of its own. The belt does 1 mm a millisecond, so times and distances read alike."""

from pathlib import Path

from edge.config import Config
from edge.config.line import BeltSettings, EncoderSettings, EyeSettings, GateSettings, SignalSettings
from edge.line.controller import Controller
from edge.terms.messages import Entered, Judged, Ready, Watched
from edge.terms.records import EventRecord, TileRecord
from edge.terms.units import MS
from edge.terms.verdict import Verdict

GOOD = Verdict("good", 0.1, reject=False)
BAD = Verdict("crack", 0.9, reject=True, rejected_for="score")
ENCODER = EncoderSettings(pin=27, mm_per_edge=2)
START_MS = 2000


def gate(**settings):
    return GateSettings(**{"pin": 22, "distance_mm": 500, "pulse_ms": 20} | settings)


def line(*gates, **sections):
    usual = {
        "model": Path("model.tilegate"),
        "belt": BeltSettings(speed_mm_s=1000, tile_length_mm=100, camera_mm=150, run_up_s=0),
        "photo_eye": EyeSettings(pin=17),
        "signals": SignalSettings(line_ok_pin=24, alarm_pin=25),
    }
    return Config(gates=gates or (gate(),), **usual | sections)


class Bench:
    """Unless `cold`, it is running, its first sweep is over, and the time is 0."""

    def __init__(self, *gates, cold=False, eye_blocked=False, **sections):
        self.config = line(*gates, **sections)
        self.now_ms = 0 if cold else -START_MS
        self.controller = Controller(self.config, self.now_ns, eye_blocked)
        self.watching = not cold
        self.ms_per_edge = 2 if self.config.encoder else 0
        self.changes, self.records, self.told = [], [], []
        if not cold:
            self.hear(Ready("model"))
            self.until(0)
            self.changes.clear()
            self.records.clear()

    @property
    def now_ns(self):
        return (self.now_ms + START_MS) * MS

    @property
    def position_mm(self):
        return self.controller.belt.position(self.now_ns)

    def hear(self, message):
        self.controller.hear(message, self.now_ns)
        self._collect()

    def until(self, ms):
        """Calls the controller only when it asked to be, or has news."""
        while self.now_ms < ms:
            self.now_ms += 1
            news = self.ms_per_edge and self.now_ms % self.ms_per_edge == 0
            if news:
                self.controller.encoder_stepped(1, self.now_ns)
            if self.watching and self.now_ms % 20 == 0:
                self.hear(Watched(self.position_mm - 150, self.position_mm - 50))
            elif news or self.controller.due_ns < self.now_ns + MS // 2:
                self._collect()

    def eye(self, blocked, ms):
        self.until(ms)
        self.controller.eye_changed(blocked, self.now_ns)
        self._collect()

    def tile(self, ms, verdict=None, length=100):
        """A tile passes the photo-eye from `ms`, and gets its verdict as it leaves."""
        self.eye(True, ms)
        self.eye(False, ms + length)
        if verdict:
            self.judge(verdict)

    def judge(self, verdict):
        entered = [message for message in self.told if isinstance(message, Entered)]
        self.hear(Judged(entered[-1].lead_mm, verdict))

    def acknowledge(self):
        condition = self.controller.condition
        alarms = [condition.fault] if condition.fault else condition.alarms.values()
        self.controller.acknowledge([alarm.number for alarm in alarms], self.now_ns, "ann")
        self._collect()

    def pulses(self, output="gate:reject"):
        """From when to when it was on. A pulse that has not ended ends at None."""
        times = [ms for ms, name, _ in self.changes if name == output]
        levels = [on for _, name, on in self.changes if name == output]
        assert levels == [number % 2 == 0 for number in range(len(levels))]
        return list(zip(times[::2], [*times[1::2], None], strict=False))

    def toggles(self, after_ms):
        return sum(name == "line_ok" and ms > after_ms for ms, name, _ in self.changes)

    @property
    def fault(self):
        return self.controller.condition.fault and self.controller.condition.fault.code

    @property
    def tiles(self):
        return [record for record in self.records if isinstance(record, TileRecord)]

    def events(self, kind):
        return [r.name for r in self.records if isinstance(r, EventRecord) and r.kind == kind]

    def _collect(self):
        controller = self.controller
        controller.advance(self.now_ns)
        self.changes += [(self.now_ms, *switch) for switch in controller.switches]
        self.records += controller.records
        self.told += controller.to_vision
        for outbox in (controller.switches, controller.records, controller.to_vision, controller.edges):
            outbox.clear()


def catches(pulses, at_gate_ms):
    """Whether a tile whose middle is at the gate at that time is caught."""
    return any(on - 25 <= at_gate_ms <= off + 25 for on, off in pulses)
