"""Finds each tile once in the frames of a free-running camera, with no photo-eye.

A place on the belt is named by the belt's position when that place is under the middle of the picture.
"""

import math
from typing import NamedTuple

from edge.camera.frame import Frame
from edge.station.optics import Optics
from edge.vision.belt import LEAST_SIDE_CELLS, Piece, Scene, belt_at_border, survey
from edge.vision.locate import CUT, SEVERAL
from edge.vision.located import Located

UNSEEN = "this stretch of belt passed between two frames"
SPEED_SLACK = 0.08
"""How wrong the belt's travel may be, as a share, before one tile would be taken for two."""


class Sighting(NamedTuple):
    lead_mm: float
    trail_mm: float
    frame: Frame
    located: Located


class _Span(NamedTuple):
    """A stretch of belt with something on it. Pieces abreast share one, since a gate cannot part them."""

    lead_mm: float
    trail_mm: float
    pieces: list[Piece]


class Finder:
    def __init__(self, optics: Optics) -> None:
        assert optics.mm_per_px
        self._optics, self._mm_per_px = optics, optics.mm_per_px
        self._sideways = optics.camera.sideways
        self._sign = 1 if optics.camera.travel in ("down", "right") else -1
        self._middle_px = (optics.camera.frame_size[0 if self._sideways else 1] - 1) / 2
        self._reach_mm = self._middle_px * self._mm_per_px
        self._last_mm: float | None = None
        self._reported_mm = self._repeat_mm = -math.inf
        self._open_mm = math.inf
        """Where the belt begins that is neither reported nor known to be empty."""

    def resume(self, optics: Optics) -> None:
        """After a break in the frames. What passed meanwhile may be at the gates by now, and is left to the sweep."""
        self._optics, self._last_mm, self._open_mm = optics, None, math.inf

    def add(self, frame: Frame, position_mm: float) -> list[Sighting]:
        """Takes the next frame, with the belt's position at the middle of its exposure.

        A tile is reported from the frame in which it is nearest the middle. Whatever passes without being
        seen whole is reported too, with a problem.
        """
        picture = self._optics.correction.apply(frame.pixels)
        scene = survey(picture, self._optics.belt or belt_at_border(picture))
        step_mm = 0 if self._last_mm is None else position_mm - self._last_mm
        self._last_mm = position_mm
        leaving_mm, entering_mm = position_mm - self._reach_mm, position_mm + self._reach_mm
        cell_mm = scene.cell * self._mm_per_px

        sliver_mm = LEAST_SIDE_CELLS * cell_mm
        spans = [span for span in self._spans(scene, position_mm) if span.trail_mm > self._repeat_mm]

        sightings = []
        if self._open_mm < leaving_mm and not (spans and spans[0].lead_mm < leaving_mm + cell_mm / 2):
            sightings.append(Sighting(self._open_mm, leaving_mm + sliver_mm, frame, Located(picture, UNSEEN)))
        open_mm, self._open_mm = self._open_mm, entering_mm - sliver_mm
        for lead_mm, trail_mm, pieces in spans:
            leaving, entering = lead_mm < leaving_mm + cell_mm / 2, trail_mm > entering_mm - cell_mm / 2
            lead_mm = max(min(lead_mm, open_mm) if leaving else lead_mm, self._reported_mm)
            if entering:
                # What fills the view, as a train of touching tiles does, is reported in parts.
                due = leaving and lead_mm <= position_mm
            else:
                due = leaving or (lead_mm + trail_mm - min(step_mm, self._reach_mm)) / 2 <= position_mm
            if not due:
                self._open_mm = lead_mm
                break
            if leaving or len(pieces) > 1:
                located = Located(picture, CUT if leaving else SEVERAL)
            else:
                located = self._optics.see_corrected(picture, sum(pieces[0].extent(self._sideways)) / 2)
            sightings.append(Sighting(lead_mm, trail_mm, frame, located))
            self._reported_mm = trail_mm
            self._repeat_mm = trail_mm + (0 if entering else 2 * cell_mm + SPEED_SLACK * self._reach_mm)
        return sightings

    def _spans(self, scene: Scene, position_mm: float) -> list[_Span]:
        """In the order that they pass."""
        extents = []
        for piece in scene.pieces:
            ahead_mm = ((end - self._middle_px) * self._mm_per_px for end in piece.extent(self._sideways))
            lead_mm, trail_mm = sorted(position_mm - self._sign * ahead for ahead in ahead_mm)
            extents.append(_Span(lead_mm, trail_mm, [piece]))
        spans: list[_Span] = []
        for span in sorted(extents, key=lambda span: span.lead_mm):
            if spans and span.lead_mm <= spans[-1].trail_mm:
                last = spans.pop()
                span = _Span(last.lead_mm, max(last.trail_mm, span.trail_mm), last.pieces + span.pieces)
            spans.append(span)
        return spans
