"""Cancel 60 Hz mains hum, which sampling at 64 or 32 Hz aliases to 4 Hz, among the pulse's harmonics.

The hum's phase is stable for minutes, and a harmonic's is not. Aliases of 50 Hz lie above the pulse's band.
"""

from functools import cache

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.bvp_repair import compute_differences
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.filters import apply_matrix, compute_increments, filter_centered
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ

_RATE_HZ = int(STANDARD_RATES_HZ["bvp"])
_HUM_HZ = 4
_DIFFERENCE_GAIN = 1 - np.exp(-2j * np.pi * _HUM_HZ / _RATE_HZ)
_HARMONIC_ORDERS = (2, 3, 4)  # a very steady heart at 120, 80 or 60 a minute has a stable line at 4 Hz too
_MIN_FUNDAMENTAL_COHERENCE = 0.9
_MIN_POWER_FRACTION = 0.03
_DETECTION_TAPS = np.hanning(7)[1:-1] / 3
_LAGS_S = (2, 12)  # the first limits the frequency's offset, and the second its wander
_MIN_COHERENCE, _MIN_STANDARD_ERRORS = 0.45, 2.8
_MIN_PRODUCT_COUNT = 10
_SMOOTHING_TAPS = np.hanning(41)


class HumDetector:
    """Finds hum in a signal, from its differences for whole seconds from `start_s`."""

    def __init__(self, differences: np.ndarray, start_s: int) -> None:
        self._differences, self._start_s = differences, start_s
        self._series_by_order: dict[int, np.ndarray] = {}

    def detect_hum(self, ends_s: np.ndarray, history_s: int) -> np.ndarray:
        """Return whether the `history_s` before each end has a line near 4 Hz with a stable phase."""
        ends, margin_s = ends_s - self._start_s, len(_DETECTION_TAPS) // 2
        seconds = IndexRanges(ends + (_LAGS_S[1] + margin_s + 1 - history_s), ends - margin_s)
        has_hum = self._detect_stable_line(seconds, 1, _MIN_COHERENCE)
        for order in _HARMONIC_ORDERS if has_hum.any() else ():
            has_hum &= ~self._detect_stable_line(seconds, order, _MIN_FUNDAMENTAL_COHERENCE)
        return has_hum

    def _detect_stable_line(self, seconds: IndexRanges, order: int, min_coherence: float) -> np.ndarray:
        if order not in self._series_by_order:
            self._series_by_order[order] = self._compute_line_series(order)
        series = self._series_by_order[order]
        fraction, offset, *wander = seconds.compute_mean(series, _MIN_PRODUCT_COUNT)
        coherence = np.minimum(offset, np.hypot(*wander))
        is_stable = (fraction > _MIN_POWER_FRACTION) & (coherence > min_coherence)
        if is_stable.any():
            is_stable &= coherence > _MIN_STANDARD_ERRORS / np.sqrt(seconds.count_values(series[-1]) + 1)
        return is_stable

    def _compute_line_series(self, order: int) -> np.ndarray:
        """Return each second's fraction of power in the line, and the change of its phase over _LAGS_S."""
        phasors, weights = _demodulate_hum(self._differences, self._start_s, order)
        cosines, sines, totals = (
            filter_centered(part * weights, _DETECTION_TAPS) for part in (phasors.real, phasors.imag, 1)
        )
        fractions = statistics.divide_safely(cosines * cosines + sines * sines, 2 * totals)
        phases = np.where(fractions > 0, np.arctan2(sines, cosines), np.nan)
        near, far = (compute_increments(phases, lag_s) for lag_s in _LAGS_S)
        return np.array([fractions, np.cos(near), np.cos(far), np.sin(far)])


def cancel_hum(bvp: Signal, start_s: int, end_s: int) -> Signal:
    """Return the signal from `start_s` to `end_s`, minus a slowly varying tone that is fitted to that part alone."""
    phasors, weights = _demodulate_hum(compute_differences(bvp, start_s, end_s), start_s)
    seconds = np.arange(len(phasors))
    spectrum = np.fft.fft(phasors * weights, 16 * len(phasors))
    offsets_hz = np.fft.fftfreq(len(spectrum))
    offset_hz = offsets_hz[np.where(np.abs(offsets_hz) < 0.1, np.abs(spectrum), 0).argmax()]
    totals, total_weights = (
        np.convolve(series, _SMOOTHING_TAPS, "same")
        for series in (phasors * weights * np.exp(-2j * np.pi * offset_hz * seconds), weights)
    )
    times_s = np.arange(len(phasors) * _RATE_HZ) / _RATE_HZ
    envelope = np.interp(times_s - 0.5, seconds, totals / (total_weights + 1e-300)) / _DIFFERENCE_GAIN
    hum = (envelope * np.exp(2j * np.pi * (_HUM_HZ * times_s + offset_hz * (times_s - 0.5)))).real
    return Signal(bvp.get_segment(start_s, end_s) - hum, bvp.rate_hz, start_s)


def _demodulate_hum(differences: np.ndarray, start_s: int, order: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return each second's complex amplitude of the differences at 4 Hz / `order`, and the inverse of its power."""
    seconds, indices = differences.reshape(-1, _RATE_HZ), np.arange(len(differences) // _RATE_HZ)
    phasors = apply_matrix(_build_carriers(order), seconds).view(np.complex64)[indices, (start_s + indices) % order]
    powers = np.einsum("sn,sn->s", *[seconds.astype(float)] * 2) / _RATE_HZ
    is_valid = powers > 0
    return np.where(is_valid, phasors.astype(complex), 0), is_valid / np.where(is_valid, powers, 1)


@cache
def _build_carriers(order: int) -> np.ndarray:
    """Return the real and the imaginary carrier for each of the `order` seconds after which they repeat."""
    angles = 2 * np.pi * _HUM_HZ / order * np.arange(order * _RATE_HZ).reshape(order, -1) / _RATE_HZ
    return np.hstack([np.cos(angles), -np.sin(angles)]).reshape(-1, _RATE_HZ).astype(np.float32) * (2 / _RATE_HZ)
