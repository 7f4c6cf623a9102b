"""Put the unevenly timed values of many windows, such as their beats' intervals, on an even grid."""

import numpy as np


class GridInterpolator:
    """Linear interpolation in each of several rows, whose samples lie end to end in the order of their times.

    Beyond its first and last sample, a row is constant.
    """

    def __init__(self, times_s: np.ndarray, counts: np.ndarray, grid_s: np.ndarray) -> None:
        """`counts` gives each row's number of samples, at least one. `grid_s` is even, and spans all `times_s`."""
        ends, rate_hz = counts.cumsum(), 1 / (grid_s[1] - grid_s[0])
        rows = np.repeat(np.arange(len(counts)), counts)
        # Counting the samples in each step of the grid is much faster than a search for each of its points.
        steps = (np.floor((times_s - grid_s[0]) * rate_hz) + 1).clip(0, len(grid_s)).astype(np.intp)
        totals = np.bincount(rows * (len(grid_s) + 1) + steps, minlength=len(counts) * (len(grid_s) + 1)).cumsum()
        following = totals.reshape(len(counts), -1)[:, :-1]
        self.before = np.maximum(following - 1, (ends - counts)[:, None])
        self.after = np.minimum(following, ends[:, None] - 1)
        self.remaining_s = times_s.take(self.after) - grid_s  # until the sample `after`
        self._weights = self.remaining_s / (times_s.take(self.after) - times_s.take(self.before) + 1e-30)

    def interpolate_values(self, values: np.ndarray) -> np.ndarray:
        """(..., rows, grid points) from the values at `times_s` along the last axis."""
        after = values.take(self.after, axis=-1)
        return after - self._weights * (after - values.take(self.before, axis=-1))
