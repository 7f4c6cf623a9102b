"""The default model's features of skin conductance.

Most are computed from the log conductance, because subjects' levels differ a hundredfold. arcsinh and tanh keep the
sign of a small change and compress a large one; their divisors are about the sensor's noise.
"""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.eda import MIN_SCR_US, RATE_HZ, EdaAnalysis
from pulsegate.features.eda_artifacts import LOG_OFFSET_US
from pulsegate.features.lines import fit_lines
from pulsegate.features.ranges import FeatureGroups, IndexRanges
from pulsegate.signals.filters import compute_increments

_MAX_HORIZON_S = 150
_HORIZONS_S = np.array([[30], [80], [_MAX_HORIZON_S]])
_LAGS_S = (2, 8, 20)  # the longest lag, the longest horizon and the filters together fill MEMORY_S
_CURRENT_S = 6
# Three ways to count SCRs: above two sizes, and above a fraction of the level.
_MIN_AMPLITUDES_US, _MIN_AMPLITUDE_FRACTIONS = np.array([[MIN_SCR_US, 0.05, 0], [0, 0, 0.015]])[..., None]
_LEVEL_RESOLUTION = 2.0**-30  # sums and differences of its multiples are exact, wherever the series starts
_TONIC_TAPS = np.hanning(35) / np.hanning(35).sum()
_PHASIC_TAPS = np.cumsum(_TONIC_TAPS)[:-1] - (np.arange(34) >= 17)  # on increments: the level minus its tonic part


def compute_eda_features(analysis: EdaAnalysis, ends_s: np.ndarray) -> FeatureGroups:
    """All features but the level ignore steps, so that one shift of the electrodes is no trend for minutes."""
    level = np.rint(np.log(analysis.smooth_us + LOG_OFFSET_US) / _LEVEL_RESOLUTION) * _LEVEL_RESOLUTION
    step_offsets = statistics.fill_missing(compute_increments(level) * analysis.is_step).cumsum()
    stepless_level = level - step_offsets
    travel_us = np.abs(compute_increments(analysis.smooth_us)) * ~analysis.is_step
    horizons, current = analysis.select_samples(ends_s, _HORIZONS_S), analysis.select_samples(ends_s, _CURRENT_S)
    min_amplitudes_us = _MIN_AMPLITUDES_US + _MIN_AMPLITUDE_FRACTIONS * analysis.peak_levels_us
    scr_rates = np.sqrt(analysis.compute_scr_rate(ends_s, _HORIZONS_S, min_amplitudes_us))
    return {
        "level": [horizons.compute_mean(level)],
        **_compute_trend_features(horizons, current, stepless_level, step_offsets.take(current.end - 1, mode="clip")),
        "responses": [*_compute_phasic_features(horizons, stepless_level, travel_us), *scr_rates],
    }


def _compute_trend_features(
    horizons: IndexRanges, current: IndexRanges, level: np.ndarray, window_offsets: np.ndarray
) -> FeatureGroups:
    """Adding `window_offsets` cancels the steps before a window's memory, which would affect the rounding."""
    changes = [compute_increments(level, RATE_HZ * lag_s) for lag_s in _LAGS_S]
    directions = [np.tanh(change / (0.002 * np.sqrt(lag_s))) for change, lag_s in zip(changes, _LAGS_S, strict=True)]
    levels = horizons.gather_rows(level, _MAX_HORIZON_S, step=RATE_HZ)
    short_changes = horizons.gather_rows(changes[0].astype(np.float32), _MAX_HORIZON_S, step=RATE_HZ)
    levels += window_offsets[:, None]
    current_level = statistics.compute_mean(current.gather_rows(level, RATE_HZ * _CURRENT_S) + window_offsets[:, None])
    line = fit_lines(levels)
    return {
        "trend": [
            np.arcsinh(line.slopes / 2e-4),
            np.arcsinh(statistics.compute_quantiles(short_changes, [0.5])[0] / 4e-4),
            np.arcsinh((current_level - np.fmin.reduce(levels, axis=-1)) / 0.02),
            np.arcsinh((np.fmax.reduce(levels, axis=-1) - current_level) / 0.02),
            line.correlations,
            np.log(np.sqrt(line.residual_variances) + 5e-4),
        ],
        "climbing": [
            *horizons.compute_mean(np.array([*directions, np.sign(changes[-1])])),
            statistics.compute_fraction_below(levels, current_level),
        ],
    }


def _compute_phasic_features(horizons: IndexRanges, level: np.ndarray, travel_us: np.ndarray) -> list[np.ndarray]:
    increments = compute_increments(level)
    # Padding at the start alone delays the result by half of the taps, which makes it causal.
    phasic = np.correlate(np.append(np.full(len(_PHASIC_TAPS) - 1, np.nan), increments), _PHASIC_TAPS)
    slope = RATE_HZ * increments
    series = [np.log(np.abs(phasic) + 1e-4), np.maximum(slope, 0), np.sign(slope), travel_us]
    log_size, rise, direction, travel, mean, mean_square, mean_cube = horizons.compute_mean(
        np.array([*series, slope, slope**2, slope**2 * slope])
    )
    variance = np.maximum(mean_square - mean**2, 0) + 1e-10
    return [
        np.log(horizons.compute_std(phasic) + 2e-4),
        log_size,
        np.log(rise + 1e-4),
        direction,
        np.log(travel + 1e-4),
        np.arcsinh(statistics.compute_skewness(mean, variance, mean_cube)),  # SCRs rise faster than they decay
    ]
