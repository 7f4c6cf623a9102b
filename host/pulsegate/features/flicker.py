"""Detect a BVP waveform that is too regular for a heart, such as lamp flicker aliased to a heart's rate."""

from functools import cache

import numpy as np

from pulsegate.features.bvp_waveform import RATE_HZ, Waveform
from pulsegate.features.spectra import compute_power, compute_spectra, get_hann_taper
from pulsegate.features.statistics import fill_missing
from pulsegate.signals.filters import split_frames

_SHORT_S, _LONG_S = 28, 56
_BINS_PER_HZ = 64
_MIN_LINE_BIN, _MAX_BIN, _LINE_HALF_WIDTH = 32, 512, 5  # 0.5, 8 and 0.08 Hz
_SIDEBAND_FRACTION, _SIDEBAND_HALF_WIDTHS = 0.28, (28, 48)  # 0.44 to 0.75 Hz: a fast heart goes with fast breathing
_SIDEBAND_OFFSETS = np.arange(-_SIDEBAND_HALF_WIDTHS[1], _SIDEBAND_HALF_WIDTHS[1] + 1)
_MIN_SIDEBAND_RATIO = 0.0012  # a heart with an RMSSD of 20 ms has 0.01, and the taper alone 0.0003
_MAX_NOISY_SIDEBAND_RATIO = 0.15

_UPSAMPLING = 4
_PERIOD_LAGS = slice(RATE_HZ * _UPSAMPLING // 4, 2 * RATE_HZ * _UPSAMPLING)
_MAX_SHORT_STD, _MAX_LONG_STD, _MAX_CANDIDATE_STD = 0.007, 0.025, 0.04  # of the autocorrelation's peaks
_MAX_STD_RATIO = 0.11  # to the fraction of the power that does not repeat
_MIN_JITTER_COUPLING = 1.5  # added noise has 1


def detect_flicker(waveform: Waveform, ends_s: np.ndarray) -> np.ndarray:
    """Return whether each window's strongest spectral line is unmodulated. Breathing modulates every pulse."""
    power = _compute_power(_gather_slopes(waveform, ends_s, _SHORT_S, step=2), _BINS_PER_HZ * RATE_HZ // 2)
    line_bins = _MIN_LINE_BIN + power[:, _MIN_LINE_BIN:_MAX_BIN].argmax(axis=1)[:, None]
    bins = line_bins + _SIDEBAND_OFFSETS
    nearby = power[np.arange(len(power))[:, None], bins % _MAX_BIN] * ((bins >= 0) & (bins < _MAX_BIN))
    sideband_widths = (_SIDEBAND_FRACTION * line_bins).clip(*_SIDEBAND_HALF_WIDTHS)
    line, total = (
        (nearby * (np.abs(_SIDEBAND_OFFSETS) <= width)).sum(axis=1) for width in (_LINE_HALF_WIDTH, sideband_widths)
    )
    is_flicker = total <= (1 + _MIN_SIDEBAND_RATIO) * line
    if (is_candidate := ~is_flicker & (total < (1 + _MAX_NOISY_SIDEBAND_RATIO) * line)).any():
        is_flicker[is_candidate] = _detect_constant_period(waveform, ends_s[is_candidate])
    return is_flicker


def _gather_slopes(waveform: Waveform, ends_s: np.ndarray, duration_s: int, step: int = 1) -> np.ndarray:
    """Return the slopes before each window's last second, scaled so that their power fits float32. NaN becomes zero."""
    frames = split_frames(waveform.slopes, duration_s * RATE_HZ, RATE_HZ)[:, ::step]
    rows = frames[ends_s - (1 + duration_s + waveform.start_s)]
    rows /= np.fmax.reduce(np.abs(rows), axis=1, keepdims=True, initial=np.finfo(np.float32).tiny)
    return fill_missing(rows)


def _detect_constant_period(waveform: Waveform, ends_s: np.ndarray) -> np.ndarray:
    """Noise gives a tone sidebands, but lowers its autocorrelation equally at every multiple of the period.

    A very regular heart can do nearly the same for half a minute, so the looser limit needs _LONG_S.
    """
    is_constant, is_undecided = np.zeros(len(ends_s), dtype=bool), np.ones(len(ends_s), dtype=bool)
    for duration_s, max_std in ((_SHORT_S, _MAX_SHORT_STD), (_LONG_S, _MAX_LONG_STD)):
        if not len(windows := is_undecided.nonzero()[0]):
            break
        segments = _gather_slopes(waveform, ends_s[windows], duration_s)
        correlations = _compute_autocorrelation(segments) / _compute_taper_autocorrelation(segments.shape[1])
        candidates = correlations[:, _PERIOD_LAGS]
        is_peak = candidates >= np.maximum(0.8 * candidates.max(axis=1)[:, None], correlations[:, 1:][:, _PERIOD_LAGS])
        periods = (_PERIOD_LAGS.start + is_peak.argmax(axis=1)).tolist()
        for window, segment, row, period in zip(windows, segments, correlations, periods, strict=True):
            cycles = split_frames(row[period // 2 :], period, period)
            peaks = cycles.max(axis=1)
            is_undecided[window] = (std := peaks.std()) <= _MAX_CANDIDATE_STD
            if std < max_std and std < _MAX_STD_RATIO * (1 - peaks.mean()):
                last_lag = period // 2 + cycles.size - period + cycles[-1].argmax()
                is_constant[window] = not _has_jitter(segment, last_lag / len(cycles) / _UPSAMPLING)
                is_undecided[window] = False
    return is_constant


def _has_jitter(slopes: np.ndarray, period: float) -> bool:
    """Beats that scatter around a fixed grid differ most at their steep parts. Added noise differs equally all over."""
    indices = np.arange(np.ceil(3 * period), len(slopes))
    current, previous, *earlier = (
        np.interp(indices - lag * period, np.arange(len(slopes)), slopes) for lag in range(4)
    )
    residuals, sensitivities = (current - previous) ** 2, np.gradient(earlier[0]) * np.gradient(earlier[1])
    return bool((residuals * sensitivities).mean() > _MIN_JITTER_COUPLING * residuals.mean() * sensitivities.mean())


def _compute_power(samples: np.ndarray, fft_length: int) -> np.ndarray:
    return compute_power(compute_spectra(samples, fft_length, get_hann_taper(samples.shape[-1])))


def _compute_autocorrelation(samples: np.ndarray) -> np.ndarray:
    """Return the tapered samples' autocorrelation at _UPSAMPLING times their rate, up to a third of their length."""
    length = samples.shape[1]
    fft_length = length * 10 // 7
    # Padded here and complex, since NumPy then transforms several rows at once.
    power = np.zeros((len(samples), _UPSAMPLING * fft_length // 2 + 1), np.complex64)
    power[:, : fft_length // 2 + 1] = _compute_power(samples, fft_length)
    covariances = np.fft.irfft(power)
    return covariances[:, : _UPSAMPLING * length // 3] / covariances[:, :1]


@cache
def _compute_taper_autocorrelation(length: int) -> np.ndarray:
    return _compute_autocorrelation(np.ones((1, length), np.float32))
