"""Yield: the good tiles as a share of those inspected."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from edge.journal.rows import Outcome


@dataclass(frozen=True)
class Yield:
    inspected: int
    good: int

    @staticmethod
    def of(counts: Mapping[Outcome, int]) -> "Yield":
        """A tile with no verdict says nothing of the product, so it counts on neither side."""
        verdicts = count_by(counts, "verdict")
        return Yield(verdicts.total() - verdicts["uninspected"], verdicts["good"])

    @property
    def good_share(self) -> float | None:
        return self.good / self.inspected if self.inspected else None

    @property
    def rejected_share(self) -> float:
        return 0.0 if self.good_share is None else 1 - self.good_share


def count_by(counts: Mapping[Outcome, int], column: str) -> Counter[str]:
    """The tiles with each value in one column. An empty value is left out."""
    totals: Counter[str] = Counter()
    for outcome, tiles in counts.items():
        if value := getattr(outcome, column):
            totals[value] += tiles
    return totals


def narrowed(counts: Mapping[Outcome, int], **wanted: str) -> Counter[Outcome]:
    """Only the tiles with these values. An empty one lets everything through."""
    asked = [(column, value) for column, value in wanted.items() if value]
    return Counter(
        {
            outcome: tiles
            for outcome, tiles in counts.items()
            if all(getattr(outcome, column) == value for column, value in asked)
        }
    )
