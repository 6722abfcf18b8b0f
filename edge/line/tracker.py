"""Accounts for the belt: where each tile is, and where one could be that no sensor reported."""

from collections import deque
from collections.abc import Callable
from math import inf

from edge.line.belt import Belt
from edge.line.doubts import Doubts
from edge.line.eye import CleanEdge, Eye
from edge.line.products import Products
from edge.line.tile import TrackedTile
from edge.terms.messages import Cleared, Entered, Found, ToVision

STUCK_TILES = 2.5
"""Two touching tiles are rejected. A longer blockage is a fault."""
WRONG_LENGTHS_IN_A_ROW = 3
SIGHTING_SLACK_TILES = 0.2
SPANS_KEPT = 256


class Tracker:
    def __init__(
        self,
        products: Products,
        belt: Belt,
        eye: Eye,
        tell: Callable[[ToVision], None],
        fault: Callable[[str], None],
    ) -> None:
        self.tiles: deque[TrackedTile] = deque()
        """In the order that they lie on the belt, the furthest first."""
        self.doubts = Doubts()
        self.trusted_mm = -inf
        """A tile that passes the photo-eye before this may be as far back as one that passes it then."""
        self.moved_mm = -inf
        """A tile of the right length has shown that the belt was still at its speed here."""
        self.products = products
        self._belt, self._eye = belt, eye
        self._tell, self._fault = tell, fault
        self._count = 0
        self._spans: deque[list[float]] = deque(maxlen=SPANS_KEPT)
        """From where to where the photo-eye was blocked."""
        self._sightings: deque[float] = deque()
        self._in_eye: TrackedTile | None = None
        self._too_long_mm = self._stuck_mm = inf
        self._adrift_mm = inf
        self._wrong_lengths = 0

    def distrust(self, position_mm: float, until_mm: float) -> None:
        """Nothing is known of tiles that pass the photo-eye before `until_mm`, or have passed it."""
        for tile in self.tiles:
            tile.set_adrift("starting")
        self.trusted_mm, self._adrift_mm = until_mm, inf
        self.doubts.start_over(until_mm + self.products.most_mm / 2)
        self._sightings.clear()
        self._wrong_lengths = 0
        self._in_eye = None
        self._too_long_mm = self._stuck_mm = inf
        self._close_span(position_mm)
        self._eye.settle()
        if self._eye.blocked:
            self._block(position_mm)

    def abandon(self, from_mm: float) -> bool:
        """Nothing more is known of tiles from this place on. Returns whether that is news."""
        if from_mm >= self._adrift_mm:
            return False
        self._adrift_mm = from_mm
        self.doubts.add(from_mm, inf)
        for tile in self.tiles:
            if tile.middle_mm >= from_mm and not tile.fired:
                tile.set_adrift("stopping")
        return True

    def hiding_place(self, from_mm: float, length_mm: float = 0.0) -> tuple[float, float]:
        """By default for the shortest tile, which fits wherever any does."""
        known = ((tile.middle_mm, tile.length_mm) for tile in self.tiles if tile.placed)
        return self.doubts.hiding_place(from_mm, length_mm or self.products.least_mm, known)

    @property
    def between_tiles(self) -> bool:
        return not self._eye.blocked and self._eye.settles_mm == inf

    def eye_changed(self, blocked: bool, at_ns: int) -> None:
        position_mm = self._belt.position(at_ns)
        if position_mm >= self._eye.settles_mm and at_ns >= self._eye.settles_ns:
            self._take(self._eye.settle())
        self._eye.change(blocked, position_mm, at_ns)

    def found(self, found: Found) -> None:
        tile = self._add(found.lead_mm, found.at_ns)
        tile.measured = True
        if not (found.whole and self._is_one_tile(tile, found.trail_mm)):
            self._misplace(tile, found.trail_mm if found.whole else inf)
            # A tile may begin anywhere in it, or end anywhere in it.
            half_mm = self.products.most_mm / 2
            self.doubts.add(found.lead_mm - half_mm, found.trail_mm + half_mm)

    def sighted(self, point_mm: float) -> None:
        self._sightings.append(point_mm)

    def advance(self, now_ns: int) -> int:
        """Returns the time at which it next has something to do."""
        while True:
            eye = self._eye
            blocked_mm = min(self._too_long_mm, self._stuck_mm) if eye.level else inf
            # The photo-eye may be further along than the middle of the picture, so it gets time to answer.
            sighting_mm = self._sightings[0] + 2 * self._slack_mm if self._sightings else inf
            next_mm = min(eye.settles_mm, blocked_mm, sighting_mm)
            due_ns = max(self._belt.reaches(next_mm), eye.settles_ns if next_mm == eye.settles_mm else 0)
            if due_ns > now_ns:
                return due_ns
            if next_mm == eye.settles_mm:
                self._take(eye.settle())
            elif next_mm == sighting_mm:
                self._check_sighting(self._sightings.popleft())
            elif next_mm == self._too_long_mm:
                self._too_long()
            else:
                self._stuck_mm = inf
                self.doubts.add(self._spans[-1][0] + self.products.least_mm / 2, inf)
                self._fault("eye-stuck")

    def _add(self, lead_mm: float, at_ns: int) -> TrackedTile:
        self._count += 1
        product = self.products.coming
        tile = TrackedTile(self._count, lead_mm, at_ns, product, lead_mm + product.belt.tile_length_mm / 2)
        if lead_mm < self.trusted_mm:
            tile.set_adrift("starting")
            self.doubts.add(tile.middle_mm, self.trusted_mm + tile.length_mm / 2)
        elif tile.middle_mm >= self._adrift_mm:
            tile.set_adrift("stopping")
        # Only the camera can report tiles out of order.
        place = len(self.tiles)
        while place and self.tiles[place - 1].lead_mm > lead_mm:
            place -= 1
        ahead = self.tiles[place - 1] if place else None
        if ahead and not ahead.placed and lead_mm - ahead.lead_mm < ahead.product.belt.shortest_tile_mm:
            tile.cause = tile.cause or "too close"  # No gate could part it from the fragment before it.
        self.tiles.insert(place, tile)
        return tile

    def _take(self, edge: CleanEdge | None) -> None:
        if edge is None:
            return
        if edge.blocked:
            self._block(edge.position_mm)
            self._in_eye = self._add(edge.position_mm, edge.at_ns)
            if self._in_eye.placed:
                self._tell(Entered(edge.position_mm))
            return
        self._close_span(edge.position_mm)
        span = self._spans[-1]
        tile, self._in_eye = self._in_eye, None
        self._too_long_mm = self._stuck_mm = inf
        if tile and self._is_one_tile(tile, span[1]) and tile.placed:
            tile.measured = True
            self._tell(Cleared(*span))
            return
        # Whichever of the two edges was false, the other places a real tile.
        halves_mm = [length_mm / 2 for length_mm in self.products.lengths_mm]
        places_mm = [place for half_mm in halves_mm for place in (span[0] + half_mm, span[1] - half_mm)]
        self.doubts.add(min(places_mm), max(places_mm))
        self._misplace(tile, span[1])

    def _close_span(self, position_mm: float) -> None:
        if self._spans and self._spans[-1][1] == inf:
            self._spans[-1][1] = position_mm

    def _block(self, position_mm: float) -> None:
        self._spans.append([position_mm, inf])
        belt = self.products.coming.belt
        self._too_long_mm = position_mm + belt.longest_tile_mm
        # A belt that may be standing keeps a tile in the beam for as long as it likes.
        self._stuck_mm = max(position_mm, self.trusted_mm) + STUCK_TILES * belt.tile_length_mm

    def _too_long(self) -> None:
        self._too_long_mm = inf
        lead_mm = self._spans[-1][0]
        products = self.products
        self.doubts.add(lead_mm + products.least_mm / 2, lead_mm + (STUCK_TILES - 0.5) * products.most_mm)
        self._misplace(self._in_eye)

    def _is_one_tile(self, tile: TrackedTile, trail_mm: float) -> bool:
        belt = tile.product.belt
        right = belt.shortest_tile_mm <= trail_mm - tile.lead_mm <= belt.longest_tile_mm
        if right:
            self._wrong_lengths, self.moved_mm = 0, max(self.moved_mm, tile.lead_mm)
        return right

    def _misplace(self, tile: TrackedTile | None, trail_mm: float = inf) -> None:
        if tile and tile.placed:
            tile.misplace("wrong length")
            # A tile of a much shorter product could slip between the pulses that sweep for a whole one.
            tile.middle_mm = min(tile.middle_mm, (tile.lead_mm + trail_mm) / 2)
            self._wrong_lengths += 1
            if self._wrong_lengths >= WRONG_LENGTHS_IN_A_ROW:
                self._fault("tile-length")

    @property
    def _slack_mm(self) -> float:
        return SIGHTING_SLACK_TILES * self.products.most_mm

    def _check_sighting(self, point_mm: float) -> None:
        most_mm, slack_mm = self.products.most_mm, self._slack_mm
        if point_mm <= self.trusted_mm + most_mm * (1 + self.products.coming.belt.length_tolerance):
            return
        for lead_mm, trail_mm in reversed(self._spans):
            if lead_mm - slack_mm <= point_mm <= trail_mm + slack_mm:
                return
        self.doubts.add(point_mm - most_mm / 2, inf)
        self._fault("eye-dead")
