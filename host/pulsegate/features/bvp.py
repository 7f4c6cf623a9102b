"""The beats of a BVP signal, detected once for all the windows that share a polarity.

Every step is local and scale-invariant, so a window gets the same beats from the whole recording as from its own last
three minutes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pulsegate.features.bvp_frames import BvpFrames
from pulsegate.features.bvp_segment import Arrays, map_without_hum, merge_windows
from pulsegate.features.bvp_waveform import RATE_HZ, Waveform
from pulsegate.features.hrv import MIN_INTERVAL_COUNT
from pulsegate.features.polarity import FALLING, RISING, detect_polarity
from pulsegate.features.ranges import IndexRanges, Seconds
from pulsegate.features.rhythm import track_rate
from pulsegate.features.upstrokes import MIN_CORRELATION, detect_dominant_upstrokes, detect_upstrokes, find_slope_peaks
from pulsegate.signals.filters import compute_increments
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S

LOOKAHEAD_S = 2  # a beat depends on the signal up to this long after it
LOOKBACK_S = 40  # and from this long before it
MAX_DURATION_S = MEMORY_S - LOOKBACK_S
MIN_COVERAGE = 0.3  # of a window by clean intervals, for a measure from them alone

_MAX_LOG_AMPLITUDE_CHANGE = 0.5
_MAX_LOG_RATE_ERROR = 0.28  # of a clean interval against the tracked rate
_TRACKER_DELAY_S = 5  # from the middle of a frame to the second that reports it
_MAX_LOG_DEVIATION = 0.08  # of the tracked rate, within a window and from the beats' rate
_MIN_CONFIRMED_COVERAGE = 0.2  # is enough where the tracked rate agrees
_MAX_IDLE_S = 600  # analyzing this much signal costs as much as starting another analysis


class HeartRates(NamedTuple):
    bpm: np.ndarray  # the best estimate, NaN only where there is no signal
    is_reliable: np.ndarray
    coverage: np.ndarray  # the fraction of the time that lies in clean intervals


@dataclass(frozen=True)
class BvpAnalysis:
    """A rising waveform, its rate in each second, and its beats."""

    waveform: Waveform
    rate_hz: np.ndarray  # each second
    sharpness: np.ndarray  # each second: the log fraction of the power at that rate
    beats_s: np.ndarray  # the time of each steepest upstroke, from the start of the recording
    intervals_s: np.ndarray  # since the previous beat; NaN unless both beats are clean
    shapes: np.ndarray  # (samples, beats): each beat's waveform, with zero mean and unit norm
    log_amplitudes: np.ndarray  # in the device's units
    steepness: np.ndarray  # the log of each beat's slope relative to its amplitude
    correlations: np.ndarray  # of each beat's shape with the previous one

    def select_beats(
        self, ends_s: np.ndarray, duration_s: Seconds = WINDOW_S, times_s: np.ndarray | None = None
    ) -> IndexRanges:
        """Return the beats, or other `times_s`, in the last `duration_s` before each end, but for LOOKAHEAD_S."""
        times_s = self.beats_s if times_s is None else times_s
        return IndexRanges.from_times(times_s, ends_s - duration_s, ends_s - LOOKAHEAD_S)

    def select_seconds(self, ends_s: np.ndarray, duration_s: Seconds = WINDOW_S) -> IndexRanges:
        """Return the same ranges for series that have a value each second."""
        seconds = self.waveform.start_s + np.arange(len(self.rate_hz))
        return IndexRanges.from_times(seconds, ends_s - duration_s, ends_s - 1)

    def estimate_heart_rate(self, ends_s: np.ndarray, duration_s: Seconds = WINDOW_S) -> HeartRates:
        """Return the rate from the clean intervals. The tracked rate, if it is steady, fills the time between them."""
        beats = self.select_beats(ends_s, duration_s)
        seconds = self.select_seconds(ends_s, np.maximum(duration_s - _TRACKER_DELAY_S, duration_s // 2))
        log_rates = np.log(self.rate_hz)
        tracked, is_steady = seconds.compute_mean(log_rates), seconds.compute_std(log_rates) < _MAX_LOG_DEVIATION
        counted = -np.log(beats.compute_mean(self.intervals_s, MIN_INTERVAL_COUNT))
        coverage = np.minimum(beats.compute_sum(self.intervals_s) / np.maximum(duration_s - LOOKAHEAD_S, 1), 1)
        log_rate = np.where(
            np.isnan(counted), tracked, tracked + np.where(is_steady, coverage, 1) * (counted - tracked)
        )
        is_reliable = (
            (coverage > MIN_COVERAGE) & ~np.isnan(counted)
            | (coverage > _MIN_CONFIRMED_COVERAGE) & (np.abs(counted - tracked) < _MAX_LOG_DEVIATION)
            | (coverage > 0) & is_steady
        )
        return HeartRates(60 * np.exp(log_rate), is_reliable, coverage)


def get_history_s(duration_s: int) -> int:
    """Return how much signal the beats of the last `duration_s` depend on."""
    return max(duration_s + LOOKBACK_S, MEMORY_S)


def map_bvp_windows(
    bvp: Signal,
    ends_s: np.ndarray,
    compute: Callable[[BvpAnalysis, np.ndarray], Arrays],
    duration_s: int = MAX_DURATION_S,
) -> Arrays:
    """Return `compute(analysis, ends_s)` with each window in its own polarity. Windows run along the first axis.

    `bvp` is at its standard rate, and `compute` may use the beats of the last `duration_s` before each end.
    """
    history_s = get_history_s(duration_s)
    return map_without_hum(bvp, ends_s, history_s, partial(_map_polarities, compute=compute, history_s=history_s))


def _map_polarities(
    frames: BvpFrames, ends_s: np.ndarray, compute: Callable[[BvpAnalysis, np.ndarray], Arrays], history_s: int
) -> Arrays:
    polarities = detect_polarity(frames, ends_s)
    groups, results = [], []
    for polarity in (RISING, FALLING):
        if not len(windows := (polarities == polarity).nonzero()[0]):
            continue
        is_after_idle = ends_s[windows[1:]] - ends_s[windows[:-1]] > history_s + _MAX_IDLE_S
        for group in np.split(windows, is_after_idle.nonzero()[0] + 1):
            waveform = frames.waveform.get_segment(int(ends_s[group[0]]) - history_s, int(ends_s[group[-1]]), polarity)
            groups.append(group)
            results.append(compute(analyze_waveform(waveform), ends_s[group]))
    return merge_windows(groups, results)


def analyze_waveform(waveform: Waveform) -> BvpAnalysis:
    """Return the rate and the beats of a waveform that rises with each beat."""
    peaks = find_slope_peaks(waveform)
    rate_hz, sharpness = track_rate(waveform, detect_dominant_upstrokes(waveform, peaks))
    upstrokes = detect_upstrokes(waveform, peaks, rate_hz)
    seconds, samples = np.divmod(upstrokes.indices, RATE_HZ)
    log_amplitudes = upstrokes.log_amplitudes
    is_clean = (
        (upstrokes.correlations > MIN_CORRELATION)
        & (np.abs(compute_increments(log_amplitudes)) < _MAX_LOG_AMPLITUDE_CHANGE)
        & (np.abs(np.log(upstrokes.intervals_s * rate_hz[seconds])) < _MAX_LOG_RATE_ERROR)
    )
    return BvpAnalysis(
        waveform,
        rate_hz,
        sharpness,
        # Rounded to a binary fraction, so that adding the whole seconds is exact.
        beats_s=waveform.start_s + seconds + np.rint((samples + upstrokes.fractions) * 1024) / (1024 * RATE_HZ),
        intervals_s=np.where(is_clean, upstrokes.intervals_s, np.nan),
        shapes=upstrokes.shapes,
        log_amplitudes=log_amplitudes,
        steepness=np.log(waveform.slopes[upstrokes.indices], dtype=float) - log_amplitudes,
        correlations=upstrokes.correlations,
    )
