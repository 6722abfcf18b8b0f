"""The line's five states and its alarms, and the two outputs that show them."""

from collections.abc import Callable

from msgspec.structs import replace

from edge.terms.alarms import ACKNOWLEDGED, LAST_NUMBER, Alarm, Unacknowledged
from edge.terms.records import EventRecord, Record
from edge.terms.status import State
from edge.terms.units import NEVER

RELAY_INTERVALS = 2.5
"""The watchdog relay lets go after about this many of line-OK's intervals without a change."""


class Condition:
    """Set its flags, then call `update`."""

    def __init__(
        self,
        toggle_ns: int,
        switch: Callable[[str, bool], None],
        record: Callable[[Record], None],
        now_ns: int,
        last_number: int,
    ) -> None:
        self.last_number = last_number
        """That an alarm was given."""
        self.state: State = "starting"
        self.alarms: dict[str, Alarm] = {}
        self.fault: Alarm | None = None
        self.proven = self.trial = self.stopping = False
        self.blind_ns: int | None = now_ns
        """Since when there has been no working vision process."""
        self._interval_ns, self._switch, self._record = toggle_ns, switch, record
        self.relay_ns = round(RELAY_INTERVALS * toggle_ns)
        self._line_ok = self._alarm_on = False
        self._toggle_ns = NEVER
        self._toggled_ns = now_ns
        detail = "Any tile that was left on the belt is swept into the reject lane."
        record(EventRecord(at_ns=now_ns, kind="state", name="starting", detail=detail))

    def raise_alarm(self, alarm: Alarm) -> bool:
        """Whether it is news. A fault keeps its first cause."""
        known = self.alarms.get(alarm.code)
        if (alarm.fault and self.fault) or (known and known.cause == alarm.cause):
            return False
        if alarm.fault or alarm.code in ACKNOWLEDGED:
            self.last_number = self.last_number % LAST_NUMBER + 1
            alarm = replace(alarm, number=self.last_number)
        self.alarms[alarm.code] = alarm
        self.fault = alarm if alarm.fault else self.fault
        detail = f"{alarm.cause} {alarm.remedy}"
        self._record(EventRecord(at_ns=alarm.at_ns, kind="alarm", name=alarm.code, detail=detail))
        self.update(alarm.at_ns)
        return True

    def clear_alarm(self, code: str, now_ns: int) -> None:
        if alarm := self.alarms.pop(code, None):
            self.fault = None if alarm.fault else self.fault
            self._record(EventRecord(at_ns=now_ns, kind="cleared", name=code))
            self.update(now_ns)

    def update(self, now_ns: int) -> None:
        state: State = "running"
        if self.fault:
            state = "fault"
        elif not self.proven:
            state = "starting"
        elif self.trial:
            state = "trial"
        elif self.blind_ns is not None:
            state = "degraded"
        if state != self.state:
            self.state = state
            self._record(EventRecord(at_ns=now_ns, kind="state", name=state))
        if state in ("starting", "fault") or self.stopping:
            self._toggle_ns = NEVER
            if self._line_ok:
                self._line_ok = False
                self._switch("line_ok", False)
        elif self._toggle_ns == NEVER:
            self._toggle_ns = now_ns
        if self._alarm_on != bool(self.alarms):
            self._alarm_on = not self._alarm_on
            self._switch("alarm", self._alarm_on)

    @property
    def unacknowledged(self) -> Unacknowledged:
        return Unacknowledged(self.fault.code if self.fault else "", "crash" in self.alarms, self.last_number)

    @property
    def lets_go_ns(self) -> int:
        """When the relay stops the belt, unless line-OK changes again."""
        return self._toggled_ns + self.relay_ns

    def has_lapsed(self, now_ns: int) -> bool:
        """A whole change of line-OK has been missed, so the relay may have let go."""
        return now_ns > self._toggle_ns + self._interval_ns

    def stop(self, now_ns: int) -> None:
        if self._line_ok and not self.has_lapsed(now_ns):
            self._toggled_ns = now_ns  # Its fall is a change too.
        self.stopping = True
        self.update(now_ns)

    def advance(self, now_ns: int) -> int:
        """Toggles line-OK, and returns when it is next due."""
        if now_ns >= self._toggle_ns:
            self._line_ok = not self._line_ok
            self._switch("line_ok", self._line_ok)
            self._toggled_ns, self._toggle_ns = now_ns, now_ns + self._interval_ns
        return self._toggle_ns
