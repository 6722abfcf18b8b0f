import sys

import pytest

from edge.daemon.child import Child, Ended, Program
from edge.terms.units import MS
from tests.edge.daemon.running import wait_for


@pytest.fixture
def child():
    started = Child(Program("no_such_module", None), lambda: None)
    yield started
    started.close(60)


def test_a_child_that_keeps_dying_is_started_less_and_less_often(child):
    now_ns = 0
    for pause_ns in (100 * MS, 200 * MS, 400 * MS):
        wait_for(lambda at_ns=now_ns: child.tend(at_ns) or child.link)
        assert wait_for(lambda at_ns=now_ns: child.receive(at_ns)) == [Ended("died.")]
        child.close(60)
        now_ns += pause_ns
        assert (child.tend(now_ns - 1), child.link) == ([], None)


def test_a_child_that_cannot_start_says_why(child, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert child.tend(0) == [Ended("cannot start: No such file or directory. Check the free memory.")]
