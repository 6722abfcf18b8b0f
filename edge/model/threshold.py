"""Lets a model judge by another threshold than it was trained with."""

from copy import copy

from msgspec.structs import replace

from edge.model.inspector import Inspector


def with_threshold(inspector: Inspector, threshold: float | None) -> Inspector:
    """The same model, with the same id. The two share one network, so use both from one thread."""
    if threshold is None:
        return inspector
    twin = copy(inspector)
    twin.manifest = replace(inspector.manifest, threshold=threshold)
    return twin
