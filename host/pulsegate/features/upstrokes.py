"""Systolic upstrokes in a rising BVP waveform: their positions, intervals and shapes."""

from dataclasses import dataclass

import numpy as np

from pulsegate.features.bvp_waveform import RATE_HZ, Waveform
from pulsegate.signals.filters import compute_increments, interpolate_peak, list_neighbors

MAX_INTERVAL_S = 2.0
MIN_CORRELATION = 0.85  # between the shapes of two consecutive clean beats

_SHAPE_OFFSETS = np.arange(-8, 14)[:, None]  # the samples around an upstroke, between which its shape is interpolated
_RISE_SAMPLES = slice(3, 15)  # those of a shape that hold the foot and the crest
_MAX_LOOKAHEAD = 0.8 * RATE_HZ  # with the filters, this fills the 2 s after which a beat is final
_MAX_HALF_WIDTH = RATE_HZ  # more than half of the longest period
_REFRACTORY_PERIODS = 0.62
_MIN_INTERVAL_SAMPLES = 7
_MIN_DOMINANT_RATIO = 0.65  # a dicrotic wave rises less steeply than this, relative to its beat


@dataclass(frozen=True)
class Upstrokes:
    """Each is steepest at sample `indices + fractions` of the waveform."""

    indices: np.ndarray
    fractions: np.ndarray
    intervals_s: np.ndarray  # since the previous upstroke
    shapes: np.ndarray  # (samples, upstrokes): the waveform around each, with zero mean and unit norm
    log_amplitudes: np.ndarray  # from foot to crest, in the device's units
    correlations: np.ndarray  # of each shape with the previous one; NaN after more than MAX_INTERVAL_S


def find_slope_peaks(waveform: Waveform) -> np.ndarray:
    """Return the indices at which a rise is steepest, of which the upstrokes are some."""
    before, center, after = waveform.slopes[:-2], waveform.slopes[1:-1], waveform.slopes[2:]
    return ((center > before) & (center >= after) & (center > 0)).nonzero()[0] + 1


def detect_upstrokes(waveform: Waveform, peaks: np.ndarray, rate_hz: np.ndarray) -> Upstrokes:
    """Return the steepest rise within most of a period to each side. `rate_hz` has a value for each second."""
    half_widths = np.minimum(_REFRACTORY_PERIODS * RATE_HZ / rate_hz[peaks // RATE_HZ], _MAX_HALF_WIDTH)
    is_steepest = _compare_with_neighbors(waveform, peaks, half_widths, np.minimum(half_widths, _MAX_LOOKAHEAD), 1.0)
    return _describe_upstrokes(waveform, peaks[is_steepest & np.isfinite(half_widths)])


def detect_dominant_upstrokes(waveform: Waveform, peaks: np.ndarray) -> Upstrokes:
    """Return the rises that are nearly as steep as any nearby. This needs no rate, but a clean signal."""
    for half_width, min_ratio in ((_MIN_INTERVAL_SAMPLES, 1.0), (_MAX_HALF_WIDTH, _MIN_DOMINANT_RATIO)):
        peaks = peaks[_compare_with_neighbors(waveform, peaks, half_width, half_width, min_ratio)]
    return _describe_upstrokes(waveform, peaks)


def interpolate_series(series: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return `series` at `indices + offsets`, interpolated linearly. Beyond either end it is constant."""
    whole_offsets = np.floor(offsets)
    left_indices = indices + whole_offsets.astype(np.intp)
    left = series.take(left_indices, mode="clip")
    return left + (offsets - whole_offsets) * (series.take(left_indices + 1, mode="clip") - left)


def normalize_shapes(shapes: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return zero mean and unit norm along `axis`, so that the dot product of two shapes is their correlation."""
    shapes = shapes - shapes.sum(axis, keepdims=True) * (1 / shapes.shape[axis])
    shapes *= 1 / np.sqrt((shapes * shapes).sum(axis, keepdims=True) + 1e-60)
    return shapes


def _compare_with_neighbors(
    waveform: Waveform, peaks: np.ndarray, before: np.ndarray | int, after: np.ndarray | int, min_ratio: float
) -> np.ndarray:
    """Return whether each peak reaches `min_ratio` times every other nearer than `before` and `after` samples.

    Ties go to the earlier peak.
    """
    positions, heights = peaks.astype(np.int32), waveform.slopes[peaks]
    max_distance = before if isinstance(before, int) else _MAX_HALF_WIDTH
    count = int((positions.searchsorted(positions + max_distance) - np.arange(len(peaks))).max(initial=1)) - 1
    others, limits = list_neighbors(positions, count, count, 0), list_neighbors(min_ratio * heights, count, count, 0)
    is_exceeded = (limits[:count] >= heights) & (others[:count] > positions - before)
    is_exceeded |= (limits[count + 1 :] > heights) & (others[count + 1 :] < positions + after)
    return ~is_exceeded.any(axis=0)


def _describe_upstrokes(waveform: Waveform, indices: np.ndarray) -> Upstrokes:
    # Indices and fractions stay separate, so that an interval is rounded alike wherever the waveform starts.
    fractions = interpolate_peak(*waveform.slopes.take(indices + np.array([[-1], [0], [1]])).astype(float))
    intervals_s = (compute_increments(indices.astype(float)) + compute_increments(fractions)) / RATE_HZ
    is_early = fractions < 0
    samples = waveform.values.take(indices - is_early + _SHAPE_OFFSETS, mode="clip").astype(float)
    segments = samples[:-1] + (fractions + is_early) * (samples[1:] - samples[:-1])
    shapes, rises = normalize_shapes(segments), segments[_RISE_SAMPLES]
    correlations = np.empty(len(indices))
    correlations[1:] = (shapes[:, 1:] * shapes[:, :-1]).sum(axis=0)
    correlations[~(intervals_s <= MAX_INTERVAL_S)] = np.nan
    log_amplitudes = np.log(rises.max(axis=0) - rises.min(axis=0) + 1e-30)
    return Upstrokes(indices, fractions, intervals_s, shapes, log_amplitudes, correlations)
