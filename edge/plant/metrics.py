"""The line's figures in Prometheus's text format."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from edge.plant.poller import Poller, SettledTile, View, every_kind
from edge.terms.alarms import FAULTS, WARNINGS
from edge.terms.status import State

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)


class Metrics:
    def __init__(self, poller: Poller) -> None:
        self._poller = poller
        self._verdicts = Counter(
            "tilegate_verdicts", "Tiles by verdict.", ["verdict", "class"], registry=None
        )
        self._took = Histogram(
            "tilegate_inspection_seconds", "From pixels to verdict.", buckets=BUCKETS_S, registry=None
        )
        self._spare = Histogram(
            "tilegate_spare_seconds", "From a verdict to its deadline.", buckets=BUCKETS_S, registry=None
        )
        self._registry = CollectorRegistry()
        self._registry.register(self)
        poller.listeners.append(self._count)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._poller.view.status
        yield GaugeMetricFamily("tilegate_up", "1 while the daemon answers.", status is not None)
        for metric in (self._verdicts, self._took, self._spare):
            yield from metric.collect()
        if not status:
            return
        counts, raised = status.counts, {alarm.code for alarm in status.alarms}
        yield CounterMetricFamily("tilegate_tiles", "Tiles whose fate is settled.", counts.tiles)
        yield CounterMetricFamily("tilegate_passed", "Tiles that passed.", counts.passed)
        yield CounterMetricFamily("tilegate_diverted", "Tiles that did not pass.", counts.diverted)
        yield CounterMetricFamily(
            "tilegate_uninspected", "Tiles with no verdict in time.", counts.uninspected
        )
        rejected = CounterMetricFamily("tilegate_rejected", "Tiles by kind of reject.", labels=["kind"])
        for kind, tiles in every_kind(counts).items():
            rejected.add_metric([kind], tiles)
        yield rejected
        yield _flags(
            "state", "1 for the line's state.", {name: name == status.state for name in get_args(State)}
        )
        yield _flags(
            "alarm", "1 while the alarm is on.", {code: code in raised for code in FAULTS | WARNINGS}
        )
        yield GaugeMetricFamily(
            "tilegate_threshold", "The score from which a tile is rejected.", status.threshold
        )
        yield GaugeMetricFamily(
            "tilegate_belt_meters_per_second", "The belt's speed.", status.speed_mm_s / 1000
        )
        yield InfoMetricFamily(
            "tilegate_recipe", "What is running.", {"recipe": status.recipe, "model": status.model}
        )

    def _count(self, _: View, results: list[SettledTile]) -> None:
        for result in results:
            self._verdicts.labels(result.verdict, result.label).inc()
            if result.tile.verdict:
                self._took.observe(result.tile.verdict.ms / 1000)
            if result.tile.spare_ms is not None:
                self._spare.observe(result.tile.spare_ms / 1000)


def _flags(name: str, words: str, flags: dict[str, bool]) -> Metric:
    family = GaugeMetricFamily(f"tilegate_{name}", words, labels=[name])
    for label, on in flags.items():
        family.add_metric([label], on)
    return family
