"""Puts a good tile in the nearest shade lot."""

from msgspec.structs import replace

from edge.model.colour import difference
from edge.terms.lots import NO_LOT, Shades, Triple
from edge.terms.verdict import Verdict


def nearest(shades: Shades, colour: Triple) -> tuple[str, float]:
    """The nearest lot, however far, and the difference from it."""
    gap, lot = min((difference(centre, colour), lot) for lot, centre in shades.lots.items())
    return lot, gap


def lot_of(shades: Shades, colour: Triple) -> tuple[str, float]:
    lot, gap = nearest(shades, colour)
    return lot if gap <= shades.tolerance else NO_LOT, gap


def with_lot(verdict: Verdict, shades: Shades, colour: Triple) -> Verdict:
    """A good tile that is near no lot becomes a reject: in any lot's box it would show."""
    if verdict.reject:
        return replace(verdict, colour=colour)
    lot, gap = lot_of(shades, colour)
    verdict = replace(verdict, colour=colour, lot=lot, shade_difference=gap)
    if lot != NO_LOT:
        return verdict
    reason = f"in no shade lot: {gap:.1f} {shades.unit} from the nearest, {nearest(shades, colour)[0]}"
    return verdict.rejected("shade", reason)
