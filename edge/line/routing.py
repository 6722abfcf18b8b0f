"""Which gate takes a tile with a given verdict."""

from collections.abc import Collection, Iterable

import msgspec

from edge.config.line import GateSettings, Takes
from edge.terms.errors import TilegateError
from edge.terms.lots import NO_LOT, Shades
from edge.terms.verdict import Verdict, rejected_for


class Lane(msgspec.Struct, frozen=True):
    gate: str
    takes: Takes
    classes: tuple[str, ...] = ()
    scores: tuple[float, float] | None = None
    lots: tuple[str, ...] = ()
    rejected_for: tuple[str, ...] = ()
    grades: tuple[str, ...] = ()


class Routing(msgspec.Struct, frozen=True):
    """The journal stores these with each run, so fields may be added but never changed."""

    lanes: tuple[Lane, ...]

    @classmethod
    def of(cls, gates: Iterable[GateSettings]) -> "Routing":
        return cls(
            tuple(
                Lane(
                    gate.name,
                    gate.takes,
                    gate.classes,
                    gate.scores,
                    gate.lots,
                    gate.rejected_for,
                    gate.grades,
                )
                for gate in gates
            )
        )

    @property
    def good_lanes(self) -> set[str]:
        """Where only good tiles may go. That is straight on as well, unless a gate takes all the rest."""
        passing = [lane for lane in self.lanes if lane.takes == "passes"]
        gates = {lane.gate for lane in passing}
        return gates | {""} if all(lane.classes or lane.lots or lane.grades for lane in passing) else gates


def choose_gate(routing: Routing, verdict: Verdict | None) -> str:
    """The gate's name, or an empty string for straight on. A tile without a verdict is a reject."""
    takes = "rejects" if verdict is None or verdict.reject else "passes"
    if verdict is not None and not verdict.unknown:
        for lane in routing.lanes:
            if lane.scores and lane.scores[0] <= verdict.score <= lane.scores[1]:
                return lane.gate
    label = verdict.label if verdict and not verdict.unknown else None
    lot, grade = (verdict.lot, verdict.grade) if verdict else (None, None)
    fitting = [
        lane
        for lane in routing.lanes
        if lane.takes == takes
        and (not lane.classes or label in lane.classes)
        and (not lane.grades or grade in lane.grades)
        and (not lane.lots or lot in lane.lots)
        and (not lane.rejected_for or rejected_for(verdict) in lane.rejected_for)
    ]
    # The narrowest lane wins, and grade and class outrank shade: a second grade must not join a lot of firsts.
    return max(fitting, key=_narrowness).gate if fitting else ""


def _narrowness(lane: Lane) -> tuple[bool, ...]:
    return bool(lane.grades), bool(lane.classes), bool(lane.lots), bool(lane.rejected_for)


def check_classes(routing: Routing, classes: Collection[str], pass_classes: Collection[str]) -> None:
    """Refuses a gate that waits for a class which this model would never send it."""
    for lane in routing.lanes:
        for label in lane.classes:
            if label not in classes:
                raise TilegateError(
                    f"Gate `{lane.gate}` takes the class `{label}`, which the model does not have. "
                    f"Its classes are: {', '.join(classes)}."
                )
            takes = "passes" if label in pass_classes else "rejects"
            if lane.takes != takes:
                raise TilegateError(
                    f"Gate `{lane.gate}` would never get the class `{label}`, which the model {takes}. "
                    f'Set takes = "{takes}" for that gate.'
                )


def check_lots(routing: Routing, shades: Shades | None) -> None:
    """Refuses a model that lacks a gate's lot, as one just retrained does. It would mix the shades."""
    for lane in routing.lanes:
        for lot in lane.lots:
            if not shades or lot not in (*shades.lots, NO_LOT):
                known = f"Its lots are: {', '.join(shades.lots)}" if shades else "It has no lots"
                raise TilegateError(
                    f"Gate `{lane.gate}` takes the shade lot `{lot}`, which the model does not have. "
                    f"{known}. Correct the gate's `lots`, or add lots with `tilegate shade`."
                )


def check_grades(routing: Routing, grades: Collection[str]) -> None:
    for lane in routing.lanes:
        if lacking := [grade for grade in lane.grades if grade not in grades]:
            known = f"Their grades are: {', '.join(grades)}" if grades else "There are no rules with grades"
            raise TilegateError(
                f"Gate `{lane.gate}` takes the grade `{lacking[0]}`, which the rules do not give. "
                f"{known}. Correct the gate's `grades`, or list it in the rules' `grades`."
            )
