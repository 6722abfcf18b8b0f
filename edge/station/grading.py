"""Gives a tile the best grade whose rules its defects keep."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from edge.model.model import Model
from edge.terms.defects import LEFT_OUT, ZONE_WORDS, Defect, amount, insets, zone_of
from edge.terms.rules import Rule, Rules
from edge.terms.verdict import Verdict

UNACCOUNTED = "its defects are within the rules, but it would be rejected without them too"


def graded(verdict: Verdict, rules: Rules, model: Model) -> Verdict:
    """`verdict` is the model's own, with its defects."""
    outcome = ruled(verdict, rules)
    return model.pardoned(outcome) if verdict.reject and not outcome.reject else outcome


def ruled(verdict: Verdict, rules: Rules) -> Verdict:
    """As far as the rules decide. A reject that they let pass has yet to get its label and its shade lot."""
    if not verdict.defects:
        best = rules.grades[0] if rules.grades and not verdict.reject else ""
        return replace(verdict, grade=best) if best else verdict
    defects = zoned(verdict.defects, rules)
    verdict = replace(verdict, defects=defects)
    if not rules:
        return verdict
    grade, breach = best_grade(defects, rules)
    if grade is None:
        trusted = verdict.accounted or not verdict.unknown
        return verdict.rejected("rule", breach, verdict.label) if trusted else verdict
    if not verdict.accounted:
        return replace(verdict, reason=f"{verdict.reason}; {UNACCOUNTED}")
    return replace(verdict, reject=False, grade=grade, reason=breach)


def zoned(defects: Sequence[Defect], rules: Rules) -> tuple[Defect, ...]:
    return tuple(replace(defect, zone=_zone(defect, rules)) for defect in defects)


def best_grade(defects: Sequence[Defect], rules: Rules) -> tuple[str | None, str]:
    """None if no grade allows them; and what keeps the tile from the next better one."""
    counted = [defect for defect in defects if defect.zone != LEFT_OUT]
    breach = better = ""
    for grade in rules.grades or ("",):
        found = next(_breaches(counted, [rule for rule in rules.allow if rule.grade in ("", grade)]), "")
        if not found:
            return grade, breach and f"{breach} in grade {better}"
        breach, better = found, grade
    return None, breach


def _breaches(defects: Sequence[Defect], rules: Sequence[Rule]) -> Iterator[str]:
    """Each defect needs a rule that covers it, and must keep every rule that does."""
    for defect in defects:
        covering = [rule for rule in rules if _covers(rule, defect)]
        if not covering or any(rule.max_count == 0 for rule in covering):
            yield f"{defect.words}; none is allowed"
        for rule in covering:
            if (rule.max_length_mm or rule.max_area_mm2) and defect.length_mm is None:
                yield f"{defect.words}; there is no scale to measure it by"
            elif rule.max_length_mm and (defect.length_mm or 0) > rule.max_length_mm:
                yield f"{defect.words}; the limit is {rule.max_length_mm:g} mm"
            elif rule.max_area_mm2 and (area := defect.area_mm2 or 0) > rule.max_area_mm2:
                where = ZONE_WORDS[defect.zone]
                yield f"{defect.kind}, {amount(area)} mm², {where}; the limit is {rule.max_area_mm2:g} mm²"
    for rule in rules:
        count = sum(_covers(rule, defect) for defect in defects)
        if rule.max_count is not None and count > rule.max_count:
            where = f", {ZONE_WORDS[rule.zone]}" if rule.zone else ""
            yield f"{rule.kind or 'any defect'}, {count} times{where}; the limit is {rule.max_count}"


def _covers(rule: Rule, defect: Defect) -> bool:
    return rule.kind in ("", defect.kind) and rule.zone in (None, defect.zone)


def _zone(defect: Defect, rules: Rules) -> str:
    if any(area.holds(defect.on_tile) for area in rules.leave_out):
        return LEFT_OUT
    if rules.edge_mm and defect.inset_mm:
        return zone_of(defect.inset_mm, rules.edge_mm)
    return zone_of(insets(defect.on_tile))
