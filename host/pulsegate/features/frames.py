"""Short overlapping frames of a signal's slope. They lie on a fixed grid, so windows share them."""

import numpy as np

from pulsegate.features.ranges import IndexRanges, Seconds
from pulsegate.features.spectra import compute_power, compute_spectra, get_hann_taper
from pulsegate.signals.filters import split_frames
from pulsegate.signals.windows import MEMORY_S

FRAME_RATE_HZ = 16
HISTORY_S = MEMORY_S - 9  # the remainder is the resampler's memory

_HOP_S = 3


def get_frame_span(ends_s: np.ndarray) -> tuple[int, int]:
    """The start and the end of the signal that the frames of these windows need."""
    return (int(ends_s[0]) - HISTORY_S) // _HOP_S * _HOP_S, int(ends_s[-1])


def decimate_channels(channels: np.ndarray, rate_hz: float) -> np.ndarray:
    """Average (channels, samples) down to FRAME_RATE_HZ, of which `rate_hz` is a multiple."""
    step = round(rate_hz / FRAME_RATE_HZ)
    return sum((channels[:, phase::step] for phase in range(1, step)), channels[:, ::step]) * (1 / step)


class SlopeFrames:
    """The first difference of a signal at FRAME_RATE_HZ. `slopes` has the shape (channels, frames, samples)."""

    def __init__(self, channels: np.ndarray, rate_hz: float, ends_s: np.ndarray, frame_s: int) -> None:
        """`channels` has the shape (channels, samples), and covers `get_frame_span(ends_s)`."""
        start_s, decimated = get_frame_span(ends_s)[0], decimate_channels(channels, rate_hz)
        self.slopes = split_frames(
            decimated[:, 1:] - decimated[:, :-1], frame_s * FRAME_RATE_HZ - 1, _HOP_S * FRAME_RATE_HZ
        )
        self._starts_s = start_s + _HOP_S * np.arange(self.slopes.shape[1])
        self._frame_s, self._ends_s = frame_s, ends_s

    def select_frames(self, duration_s: Seconds) -> IndexRanges:
        """The frames that lie entirely in the last `duration_s` before each window's end."""
        return IndexRanges.from_times(self._starts_s, self._ends_s - duration_s, self._ends_s - self._frame_s + 1)


def compute_frame_power(frames: np.ndarray) -> np.ndarray:
    """The power spectrum of each of the frames in `SlopeFrames.slopes`, with a Hann taper."""
    return compute_power(compute_spectra(frames, frames.shape[-1] + 1, get_hann_taper(frames.shape[-1])))
