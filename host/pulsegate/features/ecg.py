"""The beats of an electrocardiogram, for many windows at a time. Each window is processed independently.

The steps are those of Dessai and Virani (2024): Butterworth filters, a polynomial baseline, and a threshold on the sum
of the first two derivatives. The `early-fusion` recipe lists where they depart from that paper.
"""

import numpy as np
from scipy import interpolate, ndimage, signal

from pulsegate.features import statistics
from pulsegate.features.upstrokes import MAX_INTERVAL_S, normalize_shapes
from pulsegate.signals.filters import delay_series, interpolate_peak

_BAND_HZ = (0.5, 15.0)
_QRS_HIGH_PASS_HZ = 9.0  # a T wave may be taller than the R wave, but has almost no power above this
_BASELINE_SEGMENT_S = 5
_DERIVATIVE_STEP_S = 1 / 250  # one sample in the paper's equations, held constant so that the rate does not matter
_PRIMARY_THRESHOLD, _SECONDARY_THRESHOLD = 0.3, 0.1  # as fractions of the typical beat
_SUSTAINED_S = 6 * _DERIVATIVE_STEP_S
_MIN_CONTRAST = 1.7  # the typical beat against the detection function's median; a tone has up to 1.4
_MIN_INTERVAL_S = 0.24
_QRS_S = 0.1
_T_WAVE_S, _T_WAVE_RATIO = 0.4, 0.5  # a peak this near to a beat, and this much smaller, is its T wave

_SHAPE_OFFSETS_S = np.linspace(-0.12, 0.12, 25)
_RETURN_OFFSET = 5  # in _SHAPE_OFFSETS_S from the middle: 50 ms
_PATTERN_LAGS = (-3, -2, -1, 1, 2, 3)  # bigeminy and trigeminy repeat after two and three beats
_MIN_BEAT_CORRELATION, _MIN_MEDIAN_CORRELATION = 0.75, 0.92
_MAX_MEDIAN_STEP = 0.7
_MAX_MEDIAN_LOG_CHANGE = 0.25
_INTERVAL_RATIOS = (0.45, 1.7)  # to the window's median; outside them a beat is false or missed


def filter_ecg(windows: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return (windows, samples) without noise and baseline wander."""
    centered = windows - windows[:, :1].astype(np.float64)  # so that a flat line gives exact zeros
    filtered = _filter_zero_phase(centered, rate_hz, _BAND_HZ, "bandpass")
    return filtered - fit_baseline(filtered, rate_hz)


def fit_baseline(windows: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return least-squares cubic splines. Separate cubics would leave steps, which would be detected as beats."""
    length = windows.shape[1]
    knots = np.linspace(0, length, max(1, round(length / rate_hz / _BASELINE_SEGMENT_S)) + 1)
    design = interpolate.BSpline.design_matrix(np.arange(length, dtype=float), np.pad(knots, 3, "edge"), 3)
    basis = np.ascontiguousarray(np.linalg.qr(design.toarray())[0].T)
    # Row by row, because a matrix product rounds differently from one batch size to another.
    return np.stack([basis @ window @ basis for window in windows])


def detect_r_peaks(filtered: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the R peaks of either polarity in seconds from each window's start, (windows, beats), padded with NaN."""
    rows, centers = _detect_complexes(filtered, rate_hz)
    half_width = round(_QRS_S / 2 * rate_hz)
    indices = np.clip(centers[:, None] + np.arange(-half_width, half_width + 1), 1, filtered.shape[1] - 2)
    complexes = filtered[rows[:, None], indices]
    # One polarity for the whole window: where R and S are about equal, the taller would change from beat to beat.
    deflections = complexes.max(axis=1) + complexes.min(axis=1) - complexes[:, 0] - complexes[:, -1]
    signs = np.where(np.bincount(rows, deflections, len(filtered)) >= 0, 1.0, -1.0)[rows]
    peaks = indices[np.arange(len(centers)), (complexes * signs[:, None]).argmax(axis=1)]
    fractions = interpolate_peak(*(signs * filtered[rows, peaks + offset] for offset in (-1, 0, 1)))

    beats_s = np.full((len(filtered), filtered.shape[1] // round(_MIN_INTERVAL_S * rate_hz) + 1), np.nan)
    beats_s[rows, np.arange(len(centers)) - np.searchsorted(rows, rows)] = (peaks + fractions) / rate_hz
    return beats_s


def compute_intervals(filtered: np.ndarray, rate_hz: float, beats_s: np.ndarray) -> np.ndarray:
    """Return the seconds from the previous beat to each beat, or NaN unless both are heartbeats and consecutive.

    A window's complexes must resemble each other, return to their baseline and have a rhythm. Noise fails the first
    test, a square or pulse wave the second, and electrode pops the third.
    """
    indices = np.rint((np.nan_to_num(beats_s)[..., None] + _SHAPE_OFFSETS_S) * rate_hz).astype(np.intp)
    shapes = normalize_shapes(
        filtered[np.arange(len(filtered))[:, None, None], indices.clip(0, filtered.shape[1] - 1)], -1
    )
    shapes[np.isnan(beats_s)] = np.nan
    neighbors = (delay_series(shapes.swapaxes(1, 2), lag).swapaxes(1, 2) for lag in _PATTERN_LAGS)
    correlations = np.fmax.reduce([(shapes * neighbor).sum(axis=2) for neighbor in neighbors])
    middle = len(_SHAPE_OFFSETS_S) // 2
    qrs = shapes[..., middle - _RETURN_OFFSET : middle + _RETURN_OFFSET + 1]
    steps = statistics.divide_safely(np.abs(qrs[..., -1] - qrs[..., 0]), np.ptp(qrs, axis=2))

    intervals_s = np.diff(beats_s, prepend=np.nan)
    changes = [_compute_medians(np.abs(np.log(intervals_s / delay_series(intervals_s, lag)))) for lag in (1, 2, 3)]
    is_ecg = (
        (_compute_medians(correlations) > _MIN_MEDIAN_CORRELATION)
        & (_compute_medians(steps) < _MAX_MEDIAN_STEP)
        & (np.fmin.reduce(changes) < _MAX_MEDIAN_LOG_CHANGE)
    )
    ratios = intervals_s / _compute_medians((intervals_s + delay_series(intervals_s, 1)) / 2)
    is_beat = correlations > _MIN_BEAT_CORRELATION
    is_plausible = (ratios > _INTERVAL_RATIOS[0]) & (ratios < _INTERVAL_RATIOS[1]) & (intervals_s <= MAX_INTERVAL_S)
    return np.where(is_ecg & is_beat & delay_series(is_beat, 1, False) & is_plausible, intervals_s, np.nan)


def _compute_medians(rows: np.ndarray) -> np.ndarray:
    return statistics.compute_quantiles(rows, [0.5]).T


def _filter_zero_phase(
    windows: np.ndarray, rate_hz: float, cutoff_hz: float | tuple[float, float], kind: str
) -> np.ndarray:
    sections = signal.butter(2, cutoff_hz, kind, fs=rate_hz, output="sos")
    return signal.sosfiltfilt(sections, windows, padtype="even", padlen=round(rate_hz))


def _detect_complexes(filtered: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the sample index of each QRS complex."""
    curve = _sum_derivatives(_filter_zero_phase(filtered, rate_hz, _QRS_HIGH_PASS_HZ, "highpass"), rate_hz)
    segments = np.array_split(curve, max(1, int(curve.shape[1] / rate_hz / MAX_INTERVAL_S)), axis=1)
    typical = np.median([segment.max(axis=1) for segment in segments], axis=0)[:, None]
    has_beats = typical > _MIN_CONTRAST * np.median(curve, axis=1, keepdims=True)

    refractory = round(_MIN_INTERVAL_S * rate_hz)
    is_peak = (curve == ndimage.maximum_filter1d(curve, 2 * refractory + 1)) & (curve > _PRIMARY_THRESHOLD * typical)
    is_sustained = ndimage.minimum_filter1d(curve, round(_SUSTAINED_S * rate_hz)) > _SECONDARY_THRESHOLD * typical
    is_t_wave = curve < _T_WAVE_RATIO * ndimage.maximum_filter1d(curve, 2 * round(_T_WAVE_S * rate_hz) + 1)
    rows, indices = np.nonzero(has_beats & is_peak & is_sustained & ~is_t_wave)
    is_distinct = (np.diff(rows, prepend=-1) > 0) | (np.diff(indices, prepend=0) > refractory)  # ties are one beat
    return rows[is_distinct], indices[is_distinct]


def _sum_derivatives(windows: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the smoothed magnitude of the first derivative plus the magnitude of the second."""
    step = _DERIVATIVE_STEP_S * rate_hz
    first = np.gradient(windows, axis=1)
    second = np.gradient(first, axis=1)
    return ndimage.correlate1d(np.abs(first), [0.25, 0.5, 0.25]) * (2 * step) + np.abs(second) * (2 * step) ** 2
