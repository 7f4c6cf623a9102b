"""The LF and HF power of the tachogram: the normal-to-normal intervals as a function of time."""

import math

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.grids import GridInterpolator
from pulsegate.features.hrv import HIGH_BAND_HZ, LOW_BAND_HZ
from pulsegate.features.lines import fit_lines
from pulsegate.features.spectra import compute_spectra

MEASURES = ("lf_ms2", "hf_ms2", "lf_hf_ratio")
MIN_LF_S, MIN_HF_S = 120, 60  # Task Force, Circulation 1996
MIN_COVERAGE = 0.8

_GRID_RATE_HZ = 2


def measure_band_powers(times_s: np.ndarray, intervals_s: np.ndarray, duration_s: float) -> np.ndarray:
    """LF and HF in ms², (2, windows), or NaN. `times_s` are the intervals' ends, counted from the window's end.

    The tachogram is band-pass filtered, and its mean square is taken over the clean time only. A periodogram would
    count the interpolated gaps, which have too little power.
    """
    powers_ms2, clean_s = np.full((2, len(times_s)), np.nan), np.nansum(intervals_s, axis=1)
    is_covered = clean_s >= MIN_COVERAGE * duration_s
    if duration_s < MIN_HF_S or not is_covered.any():
        return powers_ms2
    is_normal = np.isfinite(intervals_s) & is_covered[:, None]
    counts, intervals_s = is_normal.sum(axis=1)[is_covered], intervals_s[is_normal]
    grid_s = np.arange(-math.ceil(duration_s * _GRID_RATE_HZ), 0) / _GRID_RATE_HZ
    grid = GridInterpolator(times_s[is_normal], counts, grid_s)
    is_inside = grid.before < grid.after
    is_clean = is_inside & (grid.remaining_s <= intervals_s.take(grid.after) + 0.01)
    means_s = (clean_s[is_covered] / counts)[:, None]
    # Without its trend, a tachogram has no large step to the zeros that lie beyond its beats.
    tachograms_ms = 1000 * fit_lines(np.where(is_inside, grid.interpolate_values(intervals_s), np.nan)).residuals
    frequencies_hz = np.fft.rfftfreq(2 * len(grid_s), 1 / _GRID_RATE_HZ)
    spectra = compute_spectra(tachograms_ms.astype(np.float32), 2 * len(grid_s))
    for band_powers_ms2, band_hz in zip(powers_ms2, (LOW_BAND_HZ, HIGH_BAND_HZ), strict=True):
        bins, band = slice(*frequencies_hz.searchsorted(band_hz)), np.zeros_like(spectra)
        # Linear interpolation attenuates by sinc², and puts images above half the heart rate.
        cycles = (frequencies_hz[bins] * means_s).astype(np.float32)
        band[:, bins] = spectra[:, bins] * ((cycles < 0.5) / np.sinc(np.minimum(cycles, 0.5)) ** 2)
        filtered_ms = np.fft.irfft(band)[:, : len(grid_s)]
        band_powers_ms2[is_covered] = (filtered_ms * filtered_ms * is_clean).sum(axis=1) / is_clean.sum(axis=1)
    if duration_s < MIN_LF_S:
        powers_ms2[0] = np.nan
    return powers_ms2


def name_band_powers(lf_ms2: np.ndarray, hf_ms2: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(MEASURES, (lf_ms2, hf_ms2, statistics.divide_safely(lf_ms2, hf_ms2)), strict=True))


def compute_pnn50(intervals_s: np.ndarray) -> np.ndarray:
    """The percentage of successive differences above 50 ms, along the last axis."""
    changes_s = np.abs(np.diff(intervals_s))
    return statistics.divide_safely(100 * (changes_s > 0.05).sum(axis=-1), np.isfinite(changes_s).sum(axis=-1))
