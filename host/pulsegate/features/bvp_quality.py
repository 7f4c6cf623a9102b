"""Decide whether a BVP window holds a pulse. Every statistic is independent of scale, offset and polarity.

A window needs positive evidence. A clear pulse repeats at a heart's rate with a fixed, non-sinusoidal shape. A pulse
that motion obscures is accepted on weaker evidence from the whole history. docs/heart-rate.md explains each test.
"""

from typing import NamedTuple

import numpy as np

from pulsegate.features.bvp_frames import BINS_PER_HZ, HEART_BINS, HISTORY_S, SPECTRUM_RATE_HZ, BvpFrames
from pulsegate.features.bvp_segment import BvpSegment, map_without_hum
from pulsegate.features.bvp_waveform import RATE_HZ
from pulsegate.features.flicker import detect_flicker
from pulsegate.signals.filters import (
    build_block_filter,
    compute_increments,
    design_low_pass,
    filter_blocks,
    filter_centered,
)
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S

_MAX_RESTORED_RATIO = 2.5  # of the power that clipping removed to that of a window's own differences

_SLOW_BINS = slice(0, 8)  # under 0.5 Hz
_MAX_SLOW_POWER = -1.9  # log fraction; above it the signal is breathing, or a pulse at a wrong sampling rate
_MAX_OBSCURED_SLOW_POWER = -3.4

_LOW_PASS = build_block_filter(design_low_pass(8, RATE_HZ, 7), RATE_HZ)
_SMOOTHING_TAPS = np.array([0.25, 0.5, 0.25])
_MAX_EDGE_SHARPNESS = 0.42

# Coherence is the mean biphase times the root of the frame count. Gaussian noise rarely reaches 1.5.
_MIN_COHERENCE, _MIN_SKEWED_COHERENCE, _MIN_COHERENT_SKEWNESS = 2.2, 1.7, 0.2
_MIN_PERIODICITY, _MIN_SLOW_PERIODICITY, _CLEAN_PERIODICITY = 0.43, 0.65, 0.8
_MIN_SKEWNESS, _MIN_SLOW_SKEWNESS = 0.5, 1.0
_MIN_SKEWNESS_RATIO = 0.6  # to the periodicity, since noise dilutes both
_MIN_FAST_HZ, _MAX_SMOOTH_HZ, _MAX_SKEWED_HZ = 1.55, 3.1, 4.3  # the slope's RMS frequency
_MAX_SMOOTH_HARMONIC, _MAX_DICROTIC_HARMONIC = 1.6, 2.3  # the same, as a multiple of the rate

_MAX_OBSCURED_HZ = 3.5
_SETTLING_S = 2  # the filters carry what precedes a window this far into it
_BROADBAND_BINS = slice(12, 96)
# Logistic regressions on the two kinds of features below, with the intercept last: see benchmarks/pulse_check.py.
WINDOW_WEIGHTS = (16.48, 8.32, -8.6)
HISTORY_WEIGHTS = (3.94, -9.94, 11.37, 2.88, 15.8, -9.87, 6.54, 131.64)


class PulseEvidence(NamedTuple):
    """Each array has a row for each window."""

    is_clear: np.ndarray
    is_undecided: np.ndarray  # not clear, but it may be a pulse that motion obscures


def detect_missing_pulse(bvp: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Return True for each window that holds no pulse. `bvp` must be at its standard rate."""
    segment = BvpSegment.from_signal(bvp, ends_s)
    return ~(map_without_hum(segment, ends_s, MEMORY_S, _apply_rules)["has_pulse"] & _detect_activity(segment, ends_s))


def detect_heavy_clipping(bvp: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Return whether clipping has destroyed each window's pulse shape. Its rate may still be right."""
    segment = BvpSegment.from_signal(bvp, ends_s)
    if segment.clipped_peaks is None:
        return np.zeros(len(ends_s), dtype=bool)
    # The last second is left out, since a plateau in it may not have ended yet.
    seconds = (ends_s - segment.span_s[0])[:, None] + np.arange(-WINDOW_S, -1)
    restored_power, power = (
        np.square(series, dtype=float).reshape(-1, round(bvp.rate_hz)).sum(axis=1)[seconds].sum(axis=1)
        for series in (compute_increments(segment.clipped_peaks), segment.differences)
    )
    return restored_power > _MAX_RESTORED_RATIO * power


def _apply_rules(frames: BvpFrames, ends_s: np.ndarray) -> dict[str, np.ndarray]:
    has_pulse, is_undecided = collect_pulse_evidence(frames, ends_s)
    if is_undecided.any():
        window_scores = _compute_score(compute_window_features(frames, ends_s[is_undecided]), WINDOW_WEIGHTS)
        history_scores = _compute_score(compute_history_features(frames, ends_s[is_undecided]), HISTORY_WEIGHTS)
        has_pulse[is_undecided] = (window_scores > 0) & (history_scores > 0)
    return {"has_pulse": has_pulse}


@np.errstate(invalid="ignore", divide="ignore")  # flat and missing frames give NaN, which fails every comparison
def collect_pulse_evidence(frames: BvpFrames, ends_s: np.ndarray) -> PulseEvidence:
    window = frames.select_frames(ends_s, WINDOW_S)
    series = [np.log(frames.power[_SLOW_BINS].sum(axis=0)), frames.periodicity, frames.skewness]
    slow_power, periodicity, skewness, correlation, edge_sharpness = window.compute_mean(
        np.array([*series, frames.autocorrelation[1], _compute_edge_sharpness(frames)])
    )
    rms_frequency_hz = np.arccos(correlation) * SPECTRUM_RATE_HZ / (2 * np.pi)
    cosines, sines = window.compute_mean(frames.biphase)
    coherences = np.sqrt((cosines * cosines + sines * sines) * window.count_values(frames.skewness))
    coherence, rate_hz = coherences.max(axis=0), (HEART_BINS.start + coherences.argmax(axis=0)) / BINS_PER_HZ
    skewness, harmonic = np.abs(skewness), rms_frequency_hz / rate_hz

    is_plausible = (slow_power < _MAX_SLOW_POWER) & (edge_sharpness < _MAX_EDGE_SHARPNESS)
    # Flicker that passes the other tests is periodic, and this test is the slowest.
    if (is_periodic := is_plausible & (periodicity > _MIN_PERIODICITY)).any():
        is_plausible[is_periodic] = ~detect_flicker(frames.waveform, ends_s[is_periodic])
    repeats = (
        (coherence > _MIN_COHERENCE)
        | (coherence > _MIN_SKEWED_COHERENCE) & (skewness > _MIN_COHERENT_SKEWNESS)
        | (periodicity > _MIN_PERIODICITY) & (skewness > _MIN_SKEWNESS)
    )
    is_fast = (slow_power < _MAX_OBSCURED_SLOW_POWER) & (rms_frequency_hz > _MIN_FAST_HZ)
    is_slow_pulse = (periodicity > _MIN_SLOW_PERIODICITY) | (skewness > _MIN_SLOW_SKEWNESS)
    # Footsteps and an ECG repeat too, but with high harmonics that do not form one upstroke in each period.
    is_smooth = (rms_frequency_hz < _MAX_SMOOTH_HZ) | (harmonic < _MAX_SMOOTH_HARMONIC)
    is_dicrotic = (harmonic < _MAX_DICROTIC_HARMONIC) & (
        (periodicity > _CLEAN_PERIODICITY) | (skewness > _MIN_SKEWNESS)
    )
    has_upstroke = (skewness > _MIN_SKEWNESS_RATIO * periodicity) & (rms_frequency_hz < _MAX_SKEWED_HZ)
    is_clear = repeats & (is_fast | is_slow_pulse) & (is_smooth | is_dicrotic | has_upstroke)
    may_be_obscured = is_fast & (rms_frequency_hz < _MAX_OBSCURED_HZ)
    return PulseEvidence(is_plausible & is_clear, is_plausible & ~is_clear & may_be_obscured)


def _compute_score(features: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
    return (features * weights[:-1]).sum(axis=1) + weights[-1]


def _detect_activity(bvp: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Return whether the signal changes in more than half of each window's seconds."""
    start_s = int(ends_s[0]) - WINDOW_S
    samples = bvp.get_segment(start_s, int(ends_s[-1]))
    begins = np.arange(0, len(samples), round(bvp.rate_hz))
    active_counts = np.append(0, (np.fmax.reduceat(samples, begins) > np.fmin.reduceat(samples, begins)).cumsum())
    return active_counts[ends_s - start_s] - active_counts[ends_s - (start_s + WINDOW_S)] > WINDOW_S / 2


def _compute_edge_sharpness(frames: BvpFrames) -> np.ndarray:
    """Return the power above 8 Hz that comes with each unit of power in the slope: a regression, so noise adds none.

    An upstroke takes a tenth of a second. The edge of a square wave and a QRS complex are far quicker.
    """
    differences, average = frames.waveform.differences, frames.compute_frame_means
    high = np.square(differences - filter_blocks(differences, _LOW_PASS), dtype=float)
    low = filter_centered(np.square(frames.waveform.slopes, dtype=float), _SMOOTHING_TAPS)
    mean_low = average(low)
    return ((average(high, low) - average(high) * mean_low) / (average(low, low) - mean_low * mean_low)).clip(-1, 1)


@np.errstate(invalid="ignore", divide="ignore")
def compute_window_features(frames: BvpFrames, ends_s: np.ndarray) -> np.ndarray:
    """Evidence that the window itself is not Gaussian noise, whatever came before it."""
    curvatures = np.abs(compute_increments(frames.waveform.slopes), dtype=float)
    # Like kurtosis, this grows with heavy tails, but one large sample of noise hardly changes it.
    form_factors = frames.compute_frame_means(curvatures, curvatures) / frames.compute_frame_means(curvatures) ** 2
    window = frames.select_frames(ends_s, WINDOW_S - _SETTLING_S)
    return np.abs(window.compute_mean(np.array([np.log(form_factors), frames.periodic_skewness]))).T


@np.errstate(invalid="ignore", divide="ignore")
def compute_history_features(frames: BvpFrames, ends_s: np.ndarray) -> np.ndarray:
    """Evidence of a pulse between movements: asymmetry, a persistent spectral line, and the spectrum's shape."""
    history = frames.select_frames(ends_s, HISTORY_S)
    squared_skewness, absolute_skewness, periodic_skewness, *spectral_shape = history.compute_mean(
        np.array(
            [
                frames.skewness**2,
                np.abs(frames.skewness),
                frames.periodic_skewness,
                frames.log_power[_BROADBAND_BINS].mean(axis=0),
                -(frames.power * frames.log_power).sum(axis=0),
                frames.autocorrelation[2],
            ]
        )
    )
    line = history.compute_mean(frames.prominence).max(axis=0) * np.sqrt(history.count_values(frames.skewness))
    return np.column_stack(
        [
            np.log(np.clip(squared_skewness, 0.01, 0.25)),
            absolute_skewness,
            np.abs(periodic_skewness),
            np.log(np.clip(line, 1, 8)),
            *spectral_shape,
        ]
    )
