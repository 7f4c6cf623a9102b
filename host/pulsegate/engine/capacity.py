"""The error for a network that does not fit an engine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from pulsegate.engine.layers import NetworkError

NAMED_LAYER_COUNT = 3


def require_capacity(required: int, capacity: int, resource: str, usage_by_layer: Mapping[str, int]) -> None:
    if required <= capacity:
        return
    largest = ", ".join(f"{name} ({usage:,})" for name, usage in Counter(usage_by_layer).most_common(NAMED_LAYER_COUNT))
    raise NetworkError(
        f"the model is too big for the engine: it needs {required:,} {resource}, and the limit is {capacity:,}"
        + (f"; the largest layers are {largest}" if largest else "")
    )
