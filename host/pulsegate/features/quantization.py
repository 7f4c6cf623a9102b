"""Whether a signal's resolution hides its shape, so that most samples repeat the one before."""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.frames import HISTORY_S
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import WINDOW_S

_MAX_BVP_HELD_FRACTION = 0.68  # about 6 levels in a beat
_MIN_BVP_LEVEL_COUNT = 3.5  # in the history; a dead sensor flickers between fewer
_MAX_EDA_HELD_FRACTION = 0.85
_COARSE_RESOLUTIONS_US = (0.015, 0.26)  # two decimals still resolve the smallest SCR; larger steps are no rounding
_EDA_LEVELS_US = (0.045, 20)  # a held reading outside them is a sensor's floor or ceiling, or a temperature


def detect_coarse_bvp(bvp: Signal, ends_s: np.ndarray, has_pulse: np.ndarray) -> np.ndarray:
    """Whether each window is mostly held, and moves by single steps. A slow sensor is held too, but it jumps."""
    is_coarse = _compute_held_fraction(bvp, ends_s) >= _MAX_BVP_HELD_FRACTION
    if not is_coarse.any():
        return is_coarse
    steps = _compute_steps(bvp, ends_s[is_coarse], WINDOW_S)
    resolution, median = statistics.compute_quantiles(steps, [0, 0.5])
    history = statistics.mask_infinite(bvp.windows(ends_s[is_coarse], HISTORY_S))
    level_count = 1 + (np.fmax.reduce(history, axis=1) - np.fmin.reduce(history, axis=1)) / resolution
    is_coarse[is_coarse] = (median < 1.5 * resolution) & (has_pulse[is_coarse] | (level_count > _MIN_BVP_LEVEL_COUNT))
    return is_coarse


def detect_coarse_eda(eda: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Whether each window is mostly held, at a resolution that the history shows to be too coarse for small SCRs."""
    is_coarse = _compute_held_fraction(eda, ends_s) >= _MAX_EDA_HELD_FRACTION
    if not is_coarse.any():
        return is_coarse
    resolution_us = np.fmin.reduce(_compute_steps(eda, ends_s[is_coarse], HISTORY_S), axis=1)
    level_us = statistics.compute_mean(statistics.mask_infinite(eda.windows(ends_s[is_coarse], WINDOW_S)))
    is_coarse[is_coarse] = _is_between(resolution_us, *_COARSE_RESOLUTIONS_US) & _is_between(level_us, *_EDA_LEVELS_US)
    return is_coarse


def _compute_held_fraction(signal: Signal, ends_s: np.ndarray) -> np.ndarray:
    start_s, rate_hz = int(ends_s[0]) - WINDOW_S, round(signal.rate_hz)
    samples, ends = signal.get_segment(start_s, int(ends_s[-1])), (ends_s - start_s) * rate_hz - 1
    held_indices, length = (samples[1:] == samples[:-1]).nonzero()[0], WINDOW_S * rate_hz - 1
    return (held_indices.searchsorted(ends) - held_indices.searchsorted(ends - length)) / length


def _compute_steps(signal: Signal, ends_s: np.ndarray, duration_s: int) -> np.ndarray:
    """The size of each increment in the last `duration_s` before each end, or NaN where it is zero."""
    sizes = np.abs(np.diff(statistics.mask_infinite(signal.windows(ends_s, duration_s))))
    return np.where(sizes == 0, np.nan, sizes)


def _is_between(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return (values > low) & (values < high)
