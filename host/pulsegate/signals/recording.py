"""Signals, and the recording that holds them on one clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pulsegate.signals.filters import split_frames

MAIN_SIGNALS = ("bvp", "eda", "ecg")

_TOLERANCE = 1e-6  # in samples: a time that is meant to fall on a sample may miss it by rounding
_MIN_STRIDED_COUNT = 16  # fewer windows are copied faster one by one


@dataclass(frozen=True, eq=False)
class Signal:
    """Evenly spaced samples, float32, of shape (n,) or (n, channels). NaN means missing.

    `values[i]` was taken `offset_s + (first + i) / rate_hz` seconds into the recording. A slice changes `first` and
    never `offset_s`, so that its samples keep exactly the same times.
    """

    values: np.ndarray
    rate_hz: float
    offset_s: float = 0.0
    first: int = 0

    def __post_init__(self) -> None:
        if type(self.values) is not np.ndarray or self.values.dtype != np.float32:
            with np.errstate(over="ignore"):  # a value too large for float32 becomes infinite, and its window a gap
                object.__setattr__(self, "values", np.asarray(self.values, dtype=np.float32))

    def __repr__(self) -> str:
        return f"<Signal {self.values.shape} at {self.rate_hz:g} Hz, from {self.start_s:g} to {self.end_s:g} s>"

    @property
    def start_s(self) -> float:
        return self.offset_s + self.first / self.rate_hz

    @property
    def end_s(self) -> float:
        return self.offset_s + (self.first + len(self.values)) / self.rate_hz

    def find_index(self, time_s: float) -> int:
        """The index in `values` of the first sample at or after a time. It may lie outside them."""
        return math.ceil((time_s - self.offset_s) * self.rate_hz - _TOLERANCE) - self.first

    def slice(self, start_s: float, end_s: float) -> "Signal":
        """The existing samples from `start_s` up to `end_s`, as a view."""
        begin, end = min(max(self.find_index(start_s), 0), len(self.values)), self.find_index(end_s)
        if begin == 0 and end >= len(self.values):
            return self
        return Signal(self.values[begin : max(end, begin)], self.rate_hz, self.offset_s, self.first + begin)

    def get_padded(self, begin: int, end: int) -> np.ndarray:
        """`values[begin:end]`, with NaN for indices outside them. It may be a view, so do not write to it."""
        if begin >= 0 and end <= len(self.values):
            return self.values[begin:end]
        result = np.full((end - begin, *self.values.shape[1:]), np.nan, dtype=np.float32)
        existing = self.values[max(begin, 0) : max(end, 0)]
        result[max(-begin, 0) :][: len(existing)] = existing
        return result

    def get_segment(self, start_s: float, end_s: float) -> np.ndarray:
        """The samples from `start_s` up to `end_s`, NaN where there are none. Do not write to them."""
        return self.get_padded(self.find_index(start_s), self.find_index(end_s))

    def windows(self, ends_s: np.ndarray, seconds: float) -> np.ndarray:
        """A copy of the last `seconds` before each end, (windows, samples[, channels]), NaN where there are none."""
        length, channel_shape = round(seconds * self.rate_hz), self.values.shape[1:]
        if len(ends_s) < _MIN_STRIDED_COUNT or not length:
            rows = [self.get_padded(end - length, end) for end in map(self.find_index, np.asarray(ends_s).tolist())]
            return np.array(rows, dtype=np.float32).reshape(len(ends_s), length, *channel_shape)
        ends = np.ceil((np.asarray(ends_s) - self.offset_s) * self.rate_hz - _TOLERANCE).astype(np.int64) - self.first
        ends = ends.clip(0, len(self.values) + length)  # windows farther out are all NaN too
        samples, width = self.get_padded(ends.min() - length, ends.max()).ravel(), math.prod(channel_shape)
        return split_frames(samples, length * width, width)[ends - ends.min()].reshape(-1, length, *channel_shape)


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals by name: bvp, eda (µS), temp (°C), acc (g, three channels), ecg, resp and others."""

    name: str
    signals: Mapping[str, Signal]
    start_unix_s: float | None = None
    tags_s: tuple[float, ...] = ()  # button presses, in seconds from the start
    channel_labels: Mapping[str, str] = field(default_factory=dict)  # the source's column or channel, by signal

    def __repr__(self) -> str:
        signals = ", ".join(f"{name} {signal.rate_hz:g} Hz" for name, signal in self.signals.items())
        start = ""
        if self.start_unix_s is not None:
            start = f" from {np.datetime64(int(self.start_unix_s), 's')}Z"
        return f"<Recording {self.name!r}: {self.duration_s:.0f} s{start}; {signals}>"

    @property
    def duration_s(self) -> float:
        """Until the last of the main signals ends. An E4's other signals run on for a moment longer."""
        main = [signal for name, signal in self.signals.items() if name in MAIN_SIGNALS]
        return max((signal.end_s for signal in main or self.signals.values()), default=0.0)

    def slice(self, start_s: float, end_s: float) -> "Recording":
        """The part from `start_s` up to `end_s`, as a view. Times still count from the start of the whole."""
        return replace(self, signals={name: signal.slice(start_s, end_s) for name, signal in self.signals.items()})
