"""Where the belt is at a given time, and when it will be at a given place."""

from bisect import bisect_right
from typing import Protocol

from edge.config.line import BeltSettings, EncoderSettings
from edge.terms.messages import Paced
from edge.terms.units import MS, NEVER, S

EDGES_KEPT = 8192
SPEED_WINDOW_NS = 20 * MS
EDGE_DELAY_NS = 5 * MS
"""An edge may reach us this long after it happened."""
HARDEST_BRAKING_MM_S2 = 5000
"""Half of gravity. Tiles would slide on a belt that stopped harder."""
SILENCE_NS = 250 * MS


class Belt(Protocol):
    speed_mm_s: float

    def position(self, at_ns: int) -> float: ...

    def reaches(self, position_mm: float, lead_ns: int = 0) -> int:
        """The time `lead_ns` before the belt is at `position_mm`, or NEVER if it is too soon to say."""


def make_belt(belt: BeltSettings, encoder: EncoderSettings | None, now_ns: int) -> Belt:
    return EncoderBelt(encoder.mm_per_edge, now_ns) if encoder else SteadyBelt(belt.speed_mm_s)


class SteadyBelt:
    """Position follows the clock, from the last change of speed."""

    def __init__(self, speed_mm_s: float) -> None:
        self.speed_mm_s = speed_mm_s
        self.pace = Paced(0, 0.0, speed_mm_s)

    def set_pace(self, pace: Paced) -> None:
        self.pace, self.speed_mm_s = pace, pace.speed_mm_s

    def position(self, at_ns: int) -> float:
        return self.pace.position_mm + (at_ns - self.pace.at_ns) * self.speed_mm_s / S

    def reaches(self, position_mm: float, lead_ns: int = 0) -> int:
        ahead_mm = position_mm - self.pace.position_mm
        return int(min(self.pace.at_ns + ahead_mm / self.speed_mm_s * S - lead_ns, NEVER))


class EncoderBelt:
    """Interpolates between edges, and runs on past the last one by no more than one edge."""

    def __init__(self, mm_per_edge: float, now_ns: int) -> None:
        self.mm_per_edge = mm_per_edge
        self.speed_mm_s = 0.0
        # The first edge may come at any moment, and says nothing of speed: it follows a long standstill.
        self.edge_ns = now_ns - 60 * S
        self.edge_mm = 0.0
        self.silent_ns = NEVER
        """With no edge by then, the encoder has died or the belt has jammed: no belt brakes that hard."""
        self._trusted_ns = now_ns
        self._times = [self.edge_ns]
        self._places = [0.0]

    def lost_mm(self, at_ns: int, position_mm: float) -> float:
        """The travel that is missing before this edge, if the belt was too fast to have slowed that much."""
        if self.silent_ns == NEVER:
            return 0.0
        return (at_ns - self.edge_ns) * self.speed_mm_s / S - (position_mm - self.edge_mm)

    def move(self, at_ns: int, position_mm: float) -> None:
        if position_mm <= self.edge_mm:
            return  # A belt that rocks backwards has made no progress until it is past its furthest point.
        times, places = self._times, self._places
        at_ns = max(at_ns, self.edge_ns + 1)
        first = min(bisect_right(times, at_ns - SPEED_WINDOW_NS), len(times) - 1)
        self.speed_mm_s = (position_mm - places[first]) * S / (at_ns - times[first])
        last_speed = (position_mm - self.edge_mm) * S / (at_ns - self.edge_ns)
        too_fast_to_stop = (
            min(last_speed, self.speed_mm_s) ** 2 > 4 * HARDEST_BRAKING_MM_S2 * self.mm_per_edge
        )
        self.silent_ns = at_ns + SILENCE_NS if too_fast_to_stop else NEVER
        self._trusted_ns = at_ns + int(self.mm_per_edge / self.speed_mm_s * S) + EDGE_DELAY_NS
        self.edge_ns, self.edge_mm = at_ns, position_mm
        times.append(at_ns)
        places.append(position_mm)
        if len(times) > 2 * EDGES_KEPT:
            del times[:EDGES_KEPT], places[:EDGES_KEPT]

    def position(self, at_ns: int) -> float:
        if at_ns >= self.edge_ns:
            return self.edge_mm + min((at_ns - self.edge_ns) * self.speed_mm_s / S, self.mm_per_edge)
        times, places = self._times, self._places
        after = bisect_right(times, at_ns)
        if not after:
            return places[0]
        share = (at_ns - times[after - 1]) / (times[after] - times[after - 1])
        return places[after - 1] + share * (places[after] - places[after - 1])

    def reaches(self, position_mm: float, lead_ns: int = 0) -> int:
        if not self.speed_mm_s:
            return self.edge_ns if position_mm <= self.edge_mm else NEVER
        at_ns = self.edge_ns + (position_mm - self.edge_mm) / self.speed_mm_s * S - lead_ns
        return int(at_ns) if at_ns <= self._trusted_ns else NEVER
