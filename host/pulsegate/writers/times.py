"""Times as text."""

import numpy as np


def format_utc(unix_s: np.ndarray) -> np.ndarray:
    """Each time in ISO 8601, with milliseconds unless it is a whole second."""
    milliseconds = np.rint(1000 * unix_s).astype(np.int64)
    times, is_whole = milliseconds.view("M8[ms]"), milliseconds % 1000 == 0
    if is_whole.all():
        return np.datetime_as_string(times, "s", "UTC")
    return np.where(is_whole, np.datetime_as_string(times, "s", "UTC"), np.datetime_as_string(times, "ms", "UTC"))
