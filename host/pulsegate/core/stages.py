"""Time the stages of the pipeline, so that `pulsegate bench` measures the same code that `predict` runs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

# The seconds so far by stage, and the stage that is running.
_timing: ContextVar[tuple[dict[str, float], str] | None] = ContextVar("timing", default=None)


@contextmanager
def time_stage(name: str) -> Iterator[None]:
    """Count a block, or a function that this decorates, towards a stage. Outside `collect_stage_times`, a no-op."""
    timing = _timing.get()
    if timing is None:
        yield
        return
    seconds, outer = timing
    token = _timing.set((seconds, name))
    start = perf_counter()
    try:
        yield
    finally:
        elapsed = perf_counter() - start
        _timing.reset(token)
        seconds[name] += elapsed
        seconds[outer] -= elapsed


@contextmanager
def collect_stage_times() -> Iterator[dict[str, float]]:
    """Collect the seconds spent in each stage. A stage's time excludes that of nested stages."""
    seconds: dict[str, float] = defaultdict(float)
    token = _timing.set((seconds, ""))
    try:
        yield seconds
    finally:
        _timing.reset(token)
        seconds.pop("", None)
