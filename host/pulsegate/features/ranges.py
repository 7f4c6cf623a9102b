"""Reductions over many overlapping index ranges of one series.

Each sum is computed from its own range, never from a cumulative sum. Its bits are therefore independent of where the
series starts, so a rolling buffer gives the same rows as the whole recording.
"""

import numpy as np

from pulsegate.features.statistics import fill_missing
from pulsegate.signals.filters import split_frames

Seconds = int | np.ndarray  # one duration, or a column of durations, which gives a row of results for each
FeatureGroups = dict[str, list[np.ndarray]]  # features by group name, each with a row for each duration


class IndexRanges:
    """Range `i` of a series is `series[begin[i]:end[i]]`. Series run along their last axis, and NaN is ignored."""

    def __init__(self, begin: np.ndarray, end: np.ndarray) -> None:
        self.begin, self.end, self.lengths = begin, end, end - begin
        # reduceat reduces from each edge to the next, so the odd results lie between two ranges and are discarded.
        edges = np.empty((*self.lengths.shape, 2), np.intp)
        edges[..., 0], edges[..., 1] = begin, end
        self._span = slice(int(edges.min()), int(edges.max())) if edges.size else slice(0, 0)
        self._edges = edges.ravel() - self._span.start

    @classmethod
    def from_times(cls, times_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> "IndexRanges":
        """The ranges in which the ascending `times_s` lie in `[starts_s, ends_s)`."""
        begin = times_s.searchsorted(starts_s)
        return cls(begin, np.maximum(times_s.searchsorted(ends_s), begin))

    def compute_sum(self, series: np.ndarray) -> np.ndarray:
        return np.where(self.lengths, self._reduce_ranges(np.add, fill_missing(self._copy_span(series, 0))), 0.0)

    def count_values(self, series: np.ndarray) -> np.ndarray:
        """The number of values that are not NaN."""
        return self.lengths - self._count_flags(np.isnan(self._copy_span(series, 0)))

    def compute_mean(self, series: np.ndarray, min_count: int = 1) -> np.ndarray:
        """NaN for a range with fewer than `min_count` values."""
        values, counts = self._copy_span(series, 0), self.lengths
        if (is_missing := np.isnan(values)).any():
            values[is_missing] = 0
            counts = counts - self._count_flags(is_missing)
        return self._reduce_ranges(np.add, values) / np.where(counts >= min_count, counts, np.nan)

    def compute_std(self, series: np.ndarray) -> np.ndarray:
        mean, mean_square = self.compute_mean(np.array([series, series * series]), min_count=2)
        return np.sqrt(np.maximum(mean_square - mean * mean, 0))

    def compute_max(self, series: np.ndarray) -> np.ndarray:
        return np.where(self.lengths, self._reduce_ranges(np.fmax, self._copy_span(series, np.nan)), np.nan)

    def gather_rows(self, series: np.ndarray, width: int, step: int = 1) -> np.ndarray:
        """Every `step`-th value of each range, as a row that is truncated or padded with NaN to `width`."""
        values = self._copy_span(series, np.nan, step * width, series.dtype.type)
        frames = split_frames(values, step * width)[..., ::step]
        rows = np.ascontiguousarray(frames[..., self._edges[::2].reshape(self.lengths.shape), :])
        np.copyto(rows, np.nan, where=np.arange(0, step * width, step) >= self.lengths[..., None])
        return rows

    def _copy_span(self, series: np.ndarray, fill: float, fill_count: int = 1, dtype: type = float) -> np.ndarray:
        """The part that the ranges cover, with `fill` appended so that every end is a valid index."""
        length = self._span.stop - self._span.start
        values: np.ndarray = np.empty((*series.shape[:-1], length + fill_count), dtype)
        values[..., :length], values[..., length:] = series[..., self._span], fill
        return values

    def _count_flags(self, flags: np.ndarray) -> np.ndarray:
        return self._reduce_ranges(np.add, flags.astype(np.int32)) * (self.lengths > 0)

    def _reduce_ranges(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """An empty range gives the value at its beginning."""
        reduced = operation.reduceat(values, self._edges, axis=-1, dtype=values.dtype)
        return reduced[..., ::2].reshape(values.shape[:-1] + self.lengths.shape)
