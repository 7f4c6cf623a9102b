"""The skin conductance level (SCL) and responses (SCRs), computed once for all the windows of a recording."""

import math
from dataclasses import dataclass

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.dropouts import bridge_dropouts
from pulsegate.features.eda_artifacts import compute_abruptness, detect_steps
from pulsegate.features.eda_quality import MAX_CONDUCTANCE_US, MIN_CONDUCTANCE_US
from pulsegate.features.ranges import IndexRanges, Seconds
from pulsegate.signals.filters import (
    delay_series,
    design_low_pass,
    filter_centered,
    filter_median_of_five,
    list_neighbors,
)
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ, resample_signal
from pulsegate.signals.windows import WINDOW_S

RATE_HZ = int(STANDARD_RATES_HZ["eda"])
LAG_S = 2  # the analysis of a sample depends on the signal from 12 s before it to this long after it
MIN_SCR_US = 0.01

_LOW_PASS_TAPS = design_low_pass(0.6, RATE_HZ, 5)
_MAX_RISE_SAMPLES = 8 * RATE_HZ  # a longer rise is drift, and only its last part counts toward an SCR
_MAX_SCR_ABRUPTNESS = 0.2  # as a fraction of the amplitude: a step has 0.3, and the fastest SCR 0.1
_NOISE_ABRUPTNESS_US = 0.012
_SAMPLES_BEFORE_RISE, _SAMPLES_AFTER_RISE = 6, 4  # the recovery from a dip starts soon after its abrupt fall


@dataclass(frozen=True)
class EdaAnalysis:
    """The filtered skin conductance, and every rise in it, however small."""

    times_s: np.ndarray  # of each sample
    smooth_us: np.ndarray  # NaN where samples are missing or outside the range of skin
    is_step: np.ndarray  # whether the increment of `smooth_us` at each sample belongs to an offset or gain change
    peak_times_s: np.ndarray  # where each rise ends
    amplitudes_us: np.ndarray  # from trough to peak
    peak_levels_us: np.ndarray
    is_artifact: np.ndarray  # whether each rise is too abrupt for an SCR

    def select_samples(self, ends_s: np.ndarray, duration_s: Seconds = WINDOW_S) -> IndexRanges:
        """The samples of the last `duration_s` before each end, excluding the last LAG_S."""
        return IndexRanges.from_times(self.times_s, ends_s - duration_s, ends_s - LAG_S)

    def compute_scr_rate(
        self, ends_s: np.ndarray, duration_s: Seconds = WINDOW_S, min_amplitude_us: float | np.ndarray = MIN_SCR_US
    ) -> np.ndarray:
        """SCRs per minute of available signal."""
        minutes = self.select_samples(ends_s, duration_s).count_values(self.smooth_us) / (60 * RATE_HZ)
        return statistics.divide_safely(self.count_scrs(ends_s - duration_s, ends_s - LAG_S, min_amplitude_us), minutes)

    def count_scrs(
        self, starts_s: np.ndarray, ends_s: np.ndarray, min_amplitude_us: float | np.ndarray = MIN_SCR_US
    ) -> np.ndarray:
        """The number of rises of at least `min_amplitude_us` that are no artifacts and peak in `[starts_s, ends_s)`."""
        is_scr = (self.amplitudes_us >= min_amplitude_us) & ~self.is_artifact
        return IndexRanges.from_times(self.peak_times_s, starts_s, ends_s).compute_sum(is_scr)


def analyze_eda(eda: Signal) -> EdaAnalysis:
    """Filter a signal in µS, at any rate, and detect its SCRs and steps."""
    start_s = math.floor(eda.start_s)
    samples = bridge_dropouts(resample_signal(eda, RATE_HZ)).get_segment(
        start_s, max(math.ceil(eda.end_s), start_s + 1)
    )
    raw = np.maximum(statistics.mask_infinite(samples), 0)
    median = filter_median_of_five(raw)
    is_skin = (median >= MIN_CONDUCTANCE_US) & (median <= MAX_CONDUCTANCE_US)
    smooth = np.maximum(filter_centered(np.where(is_skin, median, np.nan), _LOW_PASS_TAPS), 0)
    times_s = start_s + np.arange(len(raw)) / RATE_HZ
    is_step, half_width = detect_steps(median), len(_LOW_PASS_TAPS) // 2
    if is_step.any():
        is_step = list_neighbors(is_step, half_width, half_width, False).any(axis=0)

    before, _, after = list_neighbors(smooth, 1, 1)
    is_rising = smooth > before
    peaks = (is_rising & (smooth >= after)).nonzero()[0]
    last_not_rising = np.maximum.accumulate(np.where(is_rising, 0, np.arange(len(raw))))
    troughs = np.maximum(last_not_rising[peaks], peaks - _MAX_RISE_SAMPLES)
    amplitudes_us = smooth[peaks] - smooth[troughs]

    # Only what passes the filters can imitate an SCR. The mean of two samples cancels 50 Hz hum, aliased to 2 Hz.
    abruptness_us = compute_abruptness(filter_median_of_five((raw + delay_series(raw, 1)) / 2))
    rises = IndexRanges(
        np.maximum(troughs - _SAMPLES_BEFORE_RISE, 0), np.minimum(peaks + _SAMPLES_AFTER_RISE + 1, len(raw))
    )
    is_artifact = rises.compute_max(abruptness_us) > np.maximum(
        _MAX_SCR_ABRUPTNESS * amplitudes_us, _NOISE_ABRUPTNESS_US
    )
    return EdaAnalysis(times_s, smooth, is_step, times_s[peaks], amplitudes_us, smooth[peaks], is_artifact)
