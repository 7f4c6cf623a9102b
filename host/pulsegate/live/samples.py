"""What the sources of a stream share: samples, their columns, and the queue that delivers them."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pulsegate.core.errors import issue_warning
from pulsegate.readers.columns import Column
from pulsegate.readers.names import AXES, TIME

_WARNING_INTERVAL_S = 60
_POLL_TIMEOUT_S = 0.1
_QUEUE_CAPACITY = 256

Item = TypeVar("Item")


class Sample(NamedTuple):
    column: Column
    time_s: float  # on the sender's clock
    values: tuple[float, ...]


@dataclass(frozen=True)
class Arrival:
    """Samples received together at `received_at`, by time.perf_counter. Empty while the source is silent."""

    received_at: float
    samples: Iterable[Sample]


class RateLimitedWarner:
    """Emits at most one warning a minute on each topic, because a fault may recur with every sample."""

    def __init__(self) -> None:
        self._warned_at: dict[str, float] = {}

    def emit_warning(self, topic: str, message: str) -> None:
        now = time.monotonic()
        if topic not in self._warned_at or now - self._warned_at[topic] > _WARNING_INTERVAL_S:
            self._warned_at[topic] = now
            issue_warning(message)


class SampleQueue(Generic[Item]):
    """Passes items from reader threads to the monitor, so that it can keep time while a read blocks."""

    def __init__(self) -> None:
        self._queue: queue.Queue[tuple[float, Item | Exception]] = queue.Queue(_QUEUE_CAPACITY)
        self.closed = threading.Event()  # tells the reader threads to stop

    def start_reader(self, reader: Callable[[], Iterable[Item]]) -> None:
        threading.Thread(target=self._run_reader, args=(reader,), daemon=True).start()

    def _run_reader(self, reader: Callable[[], Iterable[Item]]) -> None:
        try:
            for item in reader():
                self._queue.put((time.perf_counter(), item))
        except Exception as error:  # re-raised in the monitor's thread, where it can end the command
            self._queue.put((time.perf_counter(), error))

    def __iter__(self) -> Iterator[tuple[float, Item | None]]:
        """Yield (arrival time, item). The item is None whenever the queue stays empty for _POLL_TIMEOUT_S."""
        while True:
            try:
                received_at, item = self._queue.get(timeout=_POLL_TIMEOUT_S)
            except queue.Empty:
                yield time.perf_counter(), None
                continue
            if isinstance(item, Exception):
                raise item
            yield received_at, item


def group_axes(columns: Mapping[str, Column]) -> dict[Column, tuple[int, ...]]:
    """Map each signal's column to the indices of its values. Three axes make one signal."""
    indices: dict[Column, tuple[int, ...]] = {
        column: (column.index,) for signal, column in columns.items() if signal not in (TIME, *AXES)
    }
    if columns.keys() >= set(AXES):
        indices[Column("acc", "acc", columns[AXES[0]].unit)] = tuple(columns[axis].index for axis in AXES)
    return indices
