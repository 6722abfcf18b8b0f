"""Computes the chosen features, and only the steps that they need."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from edge.features.catalogue import AXES, RECALL, STEPS, TILE, network_of, reference_of
from edge.features.learnt import MapNetwork, Recall


def steps_for(names: Iterable[str]) -> list[str]:
    """The named steps and all that they depend on, each once and after its inputs."""
    ordered: dict[str, None] = {}

    def visit(name: str) -> None:
        if name in STEPS and name not in ordered:
            for source in STEPS[name].inputs:
                visit(source)
            ordered[name] = None

    for name in names:
        visit(name)
    return list(ordered)


class Plan:
    """The work from a tile's pixels to the values of some steps."""

    def __init__(
        self,
        names: Sequence[str],
        references: Mapping[str, Any] | None = None,
        networks: Mapping[str, MapNetwork] | None = None,
    ) -> None:
        self.names = tuple(names)
        self.steps = steps_for(names)
        self._given: dict[str, Any] = {
            reference_of(feature): np.asarray(usual, np.float32)
            for feature, usual in (references or {}).items()
        }
        self._given |= {network_of(look): network for look, network in (networks or {}).items()}
        # A map is dropped after its last use, so that the next one takes memory that is still cached.
        last_use = {source: name for name in self.steps for source in STEPS[name].inputs}
        wanted = set(names)
        self._program = []
        for name in self.steps:
            step = STEPS[name]
            spent = [used for used in set(step.inputs) if last_use[used] == name and used not in wanted]
            self._program.append((name, step.call, step.inputs, spent))

    def __call__(self, tile: np.ndarray, recall: Recall | None = None) -> list[Any]:
        """`tile` is uint8, (h, w) or (h, w, 3) in B, G, R order."""
        values = {TILE: tile, RECALL: recall, **AXES, **self._given}
        for name, call, inputs, spent in self._program:
            if len(inputs) == 1:
                values[name] = call(values[inputs[0]])
            else:
                values[name] = call(*[values[source] for source in inputs])
            for source in spent:
                del values[source]
        return [values[name] for name in self.names]
