"""The grid of windows. A window is named by its end, in whole seconds from the start of the recording."""

import math
from collections.abc import Iterator

import numpy as np

from pulsegate.core.allocator import raise_mmap_threshold
from pulsegate.core.errors import PulsegateError

WINDOW_S = 30
STEP_S = 15
MEMORY_S = 180  # a row depends on nothing older than this, apart from the rest period
REST_S = 300  # how much of a labelled span `--rest LABEL` takes

_TOLERANCE_S = 1e-6  # lengths come from sample counts divided by rates
_BATCH_WINDOWS = 400  # on average; a batch has at most half as many more


def get_window_ends(end_s: float, step_s: int = STEP_S, start_s: float = 0.0) -> np.ndarray:
    """The ends of the grid's windows that lie wholly between `start_s` and `end_s`."""
    first_start_s = math.ceil((start_s - _TOLERANCE_S) / step_s) * step_s
    return np.arange(first_start_s + WINDOW_S, math.floor(end_s + _TOLERANCE_S) + 1, step_s, dtype=np.int64)


def find_central_windows(duration_s: float, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of windows that cover a recording, and for each time the index of the one whose middle is nearest."""
    last_s = math.floor(duration_s + _TOLERANCE_S)
    ends_s = np.array([*range(WINDOW_S, last_s, STEP_S), last_s], dtype=np.int64)
    return ends_s, ((ends_s[1:] + ends_s[:-1] - WINDOW_S) / 2).searchsorted(times_s, "right")


def tile_windows(ends_s: np.ndarray, duration_s: int, segment_s: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ends of the segments that cover the windows, and each window's indices into them, oldest first."""
    offsets_s = segment_s * np.arange(1 - math.ceil(duration_s / segment_s), 1)
    return find_distinct_seconds(ends_s[:, None] + offsets_s)


def find_distinct_seconds(times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of some whole seconds, and each one's index into them. Unlike np.unique it needs no sort."""
    first_s = times_s.min()
    is_present = np.bincount((times_s - first_s).astype(np.intp).ravel()) > 0
    return first_s + is_present.nonzero()[0], (is_present.cumsum() - 1)[times_s - first_s]


def split_batches(ends_s: np.ndarray) -> Iterator[np.ndarray]:
    """Split ascending window ends into batches that are bounded in count and in duration, to bound memory."""
    raise_mmap_threshold()  # each batch then reuses the memory of the last
    start = 0
    while start < len(ends_s):
        # Equal sizes, since a short last batch would cost a whole history and the fixed overhead for a few windows.
        size = math.ceil((len(ends_s) - start) / max(1, round((len(ends_s) - start) / _BATCH_WINDOWS)))
        batch = np.asarray(ends_s[start : start + size], dtype=np.int64)
        batch = batch[batch < batch[0] + max(size, _BATCH_WINDOWS) * STEP_S]
        yield batch
        start += len(batch)


def validate_seconds(description: str, seconds: int, minimum: int) -> None:
    if not (isinstance(seconds, int | np.integer) and seconds >= minimum):
        raise PulsegateError(f"{description} must be a whole number of seconds, at least {minimum}, not {seconds!r}")
