"""What a PLC's writes do, and the codes that its program relies on."""

import pytest

from edge.plant import registers
from edge.terms.changes import SelectRecipe
from edge.terms.messages import Changed, Ready, Recipe
from edge.terms.verdict import REJECT_KINDS
from tests.edge.console.standing import StandingLine
from tests.edge.plant.clients import mbpoll, read

REFUSED = "Illegal data value"


@pytest.fixture
def line(tmp_path):
    with StandingLine(tmp_path) as line:
        yield line


def acknowledge(line, number):
    errors = mbpoll(line, 101, write=[number]).stderr
    line.settle()
    return errors


def test_the_plc_reads_the_faults_number_first_and_ends_that_alarm_alone(line):
    line.raise_alarm("vision")
    assert read(line, 18, 1) == [0]
    warning, fault = line.raise_alarm("crash"), line.raise_alarm("encoder")
    assert read(line, 18, 1) == [fault]
    assert acknowledge(line, 0) == acknowledge(line, fault) == ""
    assert (line.alarms, read(line, 18, 1)) == (["vision", "crash"], [warning])
    assert acknowledge(line, warning) == ""
    assert line.alarms == ["vision"]
    assert [one.who for one in line.controller.records if one.name == "acknowledge"] == ["Modbus"] * 2


def test_a_stale_number_is_refused(line):
    stale = line.raise_alarm("encoder")
    line.end_alarm("encoder")
    line.raise_alarm("encoder")
    acknowledge(line, 0)
    assert REFUSED in acknowledge(line, stale)
    assert line.alarms == ["encoder"]


def test_a_held_number_ends_nothing_even_if_a_later_fault_has_it(line):
    number = line.raise_alarm("encoder")
    assert REFUSED in acknowledge(line, number)  # It was held through the start.
    acknowledge(line, number)
    assert line.alarms == ["encoder"]
    acknowledge(line, 0)
    acknowledge(line, number)
    assert not line.alarms
    line.restart("second")
    assert line.raise_alarm("gate-stuck") == number
    assert acknowledge(line, number) == ""
    assert line.alarms == ["gate-stuck"]


def test_the_plc_hears_of_its_own_selection_whatever_others_change(line):
    def conclude(recipe, problem=""):
        running = Ready("m", recipe=Recipe(name=recipe))
        line.requests.models.hear(Changed(id=line.to_vision[-1].id, running=running, problem=problem), 0)
        line.settle()

    line.requests.models.hear(Ready("m", recipe=Recipe(name="a")), 0)
    line.settle()
    for _ in range(3):  # as a PLC does in every cycle
        mbpoll(line, 100, write=[2])
    assert (len(line.to_vision), read(line, 19, 1)) == (1, [1])
    conclude("a", "It does not fit.")
    line.requests.models.ask(SelectRecipe(name="c"))
    conclude("c")
    assert read(line, 19, 1) == [2]
    mbpoll(line, 100, write=[1])
    line.requests.models.ask(SelectRecipe(name="c"))  # It is refused, since one is being loaded.
    conclude("a")
    line.requests.models.ask(SelectRecipe(name="c"))
    conclude("a", "It does not fit.")
    assert read(line, 6, 14)[::13] == [1, 0]


def test_no_code_moves_and_every_alarm_has_a_bit_of_its_own():
    assert registers.FAULT_BITS[:10] == (
        *("uninspected", "blind", "eye-stuck", "eye-dead", "tile-length"),
        *("encoder", "unconfirmed", "gate-stuck", "gate-overrun", "gate-late"),
    )
    assert registers.WARNING_BITS[:7] == (
        *("vision", "rejects-in-a-row", "journal", "crash"),
        *("drift-light", "drift-lens", "drift-product"),
    )
    assert REJECT_KINDS[:6] == ("score", "size", "shade", "unfamiliar", "no-whole-tile", "not-inspected")
    assert max(len(registers.FAULT_BITS), len(registers.WARNING_BITS)) <= registers.OTHER_BIT
