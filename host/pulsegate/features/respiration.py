"""The respiration rate, from a respiration signal or else from its modulation of the heartbeats.

Breathing modulates the intervals and the amplitudes of beats. As in Karlen et al. (IEEE TBME 2013), a rate needs their
agreement, unless one of them is nearly a pure tone. Blood pressure waves modulate both at about 6 a minute, and
cannot be told from slow breathing, so beats give no rate under 9 a minute.
"""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.grids import GridInterpolator
from pulsegate.features.heart import Heartbeats
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import WINDOW_S, tile_windows

MEASURES = ("respiration_per_min", "respiration_coverage")

_GRID_RATE_HZ = 2
_GRID_S = np.arange(-WINDOW_S, 0, 1 / _GRID_RATE_HZ)
_TAPER = np.sqrt(np.hanning(len(_GRID_S)))
_RAMP = (_GRID_S - _GRID_S.mean()) / np.linalg.norm(_GRID_S - _GRID_S.mean())
_FFT_LENGTH = 240
_MIN_RATE_PER_MIN, _MAX_RATE_PER_MIN = 4.5, 40
_BIN_PER_MIN = 60 * _GRID_RATE_HZ / _FFT_LENGTH
_RATES_PER_MIN = np.arange(0, _MAX_RATE_PER_MIN + _BIN_PER_MIN, _BIN_PER_MIN, dtype=np.float32)
_PEAK_HALF_WIDTH_PER_MIN = 2.5
_MAX_DISAGREEMENT_PER_MIN = 1.5
# The fraction of the power near the peak: for two series that agree, for one alone, and for a respiration signal.
_MIN_AGREEING_FRACTION, _MIN_LONE_FRACTION, _MIN_DIRECT_FRACTION = 0.6, 0.75, 0.6
_MIN_DERIVED_RATE_PER_MIN = 9
_MIN_BEAT_COVERAGE = 0.8
_AMPLITUDE_OFFSETS_S = np.linspace(-0.14, 0.14, 9)[:, None]


def measure_respiration_from_beats(signal: Signal, beats: Heartbeats, ends_s: np.ndarray, window_s: int) -> np.ndarray:
    """The rate in each whole WINDOW_S of the windows, (windows, segments), or NaN. `beats` are those of `signal`."""
    rates = np.full((len(ends_s), window_s // WINDOW_S), np.nan)
    windows, columns = (np.isfinite(beats.normal_intervals_s) & (beats.times_s >= -WINDOW_S * rates.shape[1])).nonzero()
    times_s, intervals_s = beats.times_s[windows, columns], beats.normal_intervals_s[windows, columns]
    ages = np.floor(times_s / WINDOW_S)  # -1 in a window's last segment
    segments = (windows + 1) * rates.shape[1] + ages.astype(np.intp)
    clean_s, counts = np.bincount(segments, intervals_s, rates.size), np.bincount(segments, minlength=rates.size)
    if not (is_covered := clean_s >= _MIN_BEAT_COVERAGE * WINDOW_S).any():
        return rates
    is_used = is_covered[segments]
    beats_s, indices = np.unique((times_s + ends_s[windows])[is_used], return_inverse=True)  # windows share beats
    grid = GridInterpolator((times_s - WINDOW_S * (ages + 1))[is_used], counts[is_covered], _GRID_S)
    series = grid.interpolate_values(np.array([intervals_s[is_used], _measure_amplitudes(signal, beats_s)[indices]]))
    rates[is_covered.reshape(rates.shape)] = _combine_series(series, 30 * counts[is_covered] / clean_s[is_covered])
    return rates


def _combine_series(series: np.ndarray, limits_per_min: np.ndarray) -> np.ndarray:
    """Each segment's rate from its intervals and amplitudes, (2, segments, grid). The limit is half the heart rate."""
    # The slope is used, because slow waves would hide the breathing.
    peaks, fractions = _find_spectral_peaks(np.gradient(series, axis=2), limits_per_min)
    slow_peaks, slow_fractions = _find_spectral_peaks(series[0], _MAX_RATE_PER_MIN)
    may_be_harmonic = (slow_peaks < _MIN_DERIVED_RATE_PER_MIN) & (slow_fractions > _MIN_DIRECT_FRACTION)
    fractions[(peaks < _MIN_DERIVED_RATE_PER_MIN) | may_be_harmonic] = 0
    agrees = (np.ptp(peaks, axis=0) <= _MAX_DISAGREEMENT_PER_MIN) & (fractions.min(axis=0) > _MIN_AGREEING_FRACTION)
    is_lone = fractions > _MIN_LONE_FRACTION
    lone_peaks = np.where(is_lone.sum(axis=0) == 1, np.where(is_lone, peaks, 0).sum(axis=0), np.nan)
    return np.where(agrees, peaks.mean(axis=0), lone_peaks)


def measure_respiration_from_signal(resp: Signal, ends_s: np.ndarray, window_s: int) -> np.ndarray:
    """The same from a belt or a flow sensor."""
    if window_s < WINDOW_S or resp.rate_hz < _GRID_RATE_HZ or resp.values.ndim > 1:
        return np.full((len(ends_s), window_s // WINDOW_S), np.nan)
    unique_ends_s, indices = tile_windows(ends_s, window_s - window_s % WINDOW_S, WINDOW_S)
    samples = statistics.mask_infinite(resp.windows(unique_ends_s, WINDOW_S))
    edges = np.arange(len(_GRID_S) + 1) * samples.shape[1] // len(_GRID_S)
    series = np.add.reduceat(samples - samples[:, :1], edges[:-1], axis=1) / np.diff(edges)
    peaks, fractions = _find_spectral_peaks(series, _MAX_RATE_PER_MIN)
    return np.where(fractions > _MIN_DIRECT_FRACTION, peaks, np.nan)[indices]


def summarize_respiration(rates: np.ndarray) -> dict[str, np.ndarray]:
    """MEASURES from the segments' rates. A rate needs half of a window's segments."""
    coverage = statistics.compute_mean(np.isfinite(rates).astype(float))
    return {MEASURES[0]: np.where(coverage >= 0.5, statistics.compute_mean(rates), np.nan), MEASURES[1]: coverage}


def _measure_amplitudes(signal: Signal, times_s: np.ndarray) -> np.ndarray:
    """The range of the signal around each beat, interpolated so that the sampling phase adds no modulation."""
    positions = (times_s + _AMPLITUDE_OFFSETS_S - signal.start_s) * signal.rate_hz
    indices = np.floor(positions).astype(np.intp)
    before, after = statistics.mask_infinite(signal.values.take(np.array([indices, indices + 1]), mode="clip"))
    return np.ptp(before + (positions - indices) * (after - before), axis=0)


def _find_spectral_peaks(series: np.ndarray, max_rate_per_min: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The rate of each series' highest peak, and the fraction of its power near that. A peak at a limit gives 0."""
    residuals = series - series.mean(axis=-1, keepdims=True)
    residuals -= np.einsum("...i,i->...", residuals, _RAMP)[..., None] * _RAMP
    norms = np.sqrt(np.einsum("...i,...i->...", residuals, residuals))[..., None] + 1e-60  # so that float32 holds them
    spectra = compute_spectra((residuals / norms).astype(np.float32), _FFT_LENGTH, _TAPER)
    max_rate_per_min = np.minimum(max_rate_per_min, _MAX_RATE_PER_MIN)[..., None]
    power = compute_power(spectra)[..., : len(_RATES_PER_MIN)] * (max_rate_per_min >= _RATES_PER_MIN)
    first_bin = _RATES_PER_MIN.searchsorted(_MIN_RATE_PER_MIN)
    peaks = _RATES_PER_MIN[first_bin + power[..., first_bin:].argmax(axis=-1)][..., None]
    is_near = (np.abs(_RATES_PER_MIN - peaks) <= _PEAK_HALF_WIDTH_PER_MIN) & (peaks > _MIN_RATE_PER_MIN)
    is_near &= peaks < max_rate_per_min - 1
    return peaks[..., 0], statistics.divide_safely((power * is_near).sum(axis=-1), power.sum(axis=-1), 0.0)
