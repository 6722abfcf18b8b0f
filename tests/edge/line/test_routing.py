import pytest

from edge.line.routing import Lane, Routing, check_classes, choose_gate
from edge.terms.errors import TilegateError
from edge.terms.verdict import REJECT_KINDS, UNJUDGED, Verdict

RULES = Routing(
    (
        Lane("scrap", "rejects"),
        Lane("B", "passes", ("B",)),
        Lane("cracks", "rejects", ("crack",)),
        Lane("again", "look-again", scores=(0.4, 0.6)),
    )
)


@pytest.mark.parametrize(
    ("verdict", "gate"),
    [
        (Verdict("A", 0.1, False), ""),
        (Verdict("B", 0.1, False), "B"),
        (Verdict("B", 0.7, True), "scrap"),
        (Verdict("crack", 0.9, True), "cracks"),
        (Verdict("stain", 0.9, True), "scrap"),
        (Verdict("B", 0.4, False), "again"),
        (Verdict("crack", 0.6, True), "again"),
        (Verdict("crack", 0.5, True, unknown=True), "scrap"),
        (None, "scrap"),
    ],
)
def test_each_verdict_has_its_lane(verdict, gate):
    assert choose_gate(RULES, verdict) == gate


@pytest.mark.parametrize("kind", REJECT_KINDS)
def test_each_kind_of_reject_can_have_a_lane(kind):
    rules = Routing((Lane("scrap", "rejects"), Lane("own", "rejects", rejected_for=(kind,))))
    verdicts = {other: UNJUDGED.rejected(other, "") for other in REJECT_KINDS} | {"not-inspected": None}
    assert [other for other, verdict in verdicts.items() if choose_gate(rules, verdict) == "own"] == [kind]


def test_straight_on_is_for_good_tiles_unless_only_they_have_a_gate():
    assert (RULES.good_lanes, Routing((Lane("good", "passes"),)).good_lanes) == ({"", "B"}, {"good"})


def test_a_gate_for_a_class_that_would_never_come_is_refused():
    check_classes(RULES, ["A", "B", "crack"], ["A", "B"])
    with pytest.raises(TilegateError, match=r"`crack`.*classes are: A, B"):
        check_classes(RULES, ["A", "B"], ["A", "B"])
    with pytest.raises(TilegateError, match='Set takes = "rejects"'):
        check_classes(RULES, ["A", "B", "crack"], ["A"])
