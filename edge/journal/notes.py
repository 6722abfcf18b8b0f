"""Events in which the journal speaks of itself."""

import time

from edge.terms.records import Entry, EventRecord


def journal_note(name: str, detail: str) -> Entry:
    return time.time_ns() // 1_000_000, EventRecord(at_ns=0, kind="journal", name=name, detail=detail)
