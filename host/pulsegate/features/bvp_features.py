"""The default model's BVP features. Amplitudes are logarithms, so a device's scale only shifts the `size` group."""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.bvp import MAX_DURATION_S, BvpAnalysis, map_bvp_windows
from pulsegate.features.bvp_waveform import RATE_HZ
from pulsegate.features.lines import fit_lines
from pulsegate.features.ranges import FeatureGroups, IndexRanges
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.features.upstrokes import interpolate_series, normalize_shapes
from pulsegate.signals.filters import compute_increments, delay_series
from pulsegate.signals.recording import Signal

_HORIZONS_S = np.array([[30], [75], [MAX_DURATION_S]])
_BREATHING_HORIZONS_S = np.array([[60], [MAX_DURATION_S]])
_AMPLITUDE_HISTORY_S = 168
_MIN_BEAT_COUNT = 5
_MIN_BREATHING_BEAT_COUNT = 16
_CYCLE_PHASES = np.arange(16)[:, None] / 16
_LANDMARKS = [4, 11, 15, 19]  # indices into a beat's shape: the foot, the crest, and two points of the downstroke

_GRID_RATE_HZ = 2
_SPECTRUM_S = 200
_FFT_LENGTH = _GRID_RATE_HZ * _SPECTRUM_S
_BREATHING_BINS = slice(4, 92)  # 0.02 to 0.46 Hz
_BREATHING_HZ = np.arange(_BREATHING_BINS.start, _BREATHING_BINS.stop) / _SPECTRUM_S
_BREATHING_BANDS = np.searchsorted(_BREATHING_HZ, [0.02, 0.05, 0.085, 0.125, 0.18, 0.26])
_LOG_UPPER_HZ = np.log(_BREATHING_HZ[_BREATHING_BANDS[1] :], dtype=np.float32)
_SLOW_BREATHING_BINS = slice(7, 32)  # 3 to 11 a minute, as in meditation


def compute_bvp_features(bvp: Signal, ends_s: np.ndarray) -> FeatureGroups:
    """Return the features of a signal at its standard rate, of either polarity."""
    groups = map_bvp_windows(bvp, ends_s, _compute_groups)
    return {name: list(features.transpose(1, 2, 0)) for name, features in groups.items()}


def _compute_groups(analysis: BvpAnalysis, ends_s: np.ndarray) -> dict[str, np.ndarray]:
    """Return each group as (windows, features, horizons)."""
    is_clean = ~np.isnan(analysis.intervals_s)
    log_amplitudes = np.where(is_clean, analysis.log_amplitudes, np.nan)
    seconds = analysis.select_seconds(ends_s, _HORIZONS_S)
    groups = {
        **_compute_rate_features(analysis, ends_s, seconds),
        **_compute_amplitude_features(analysis, ends_s, seconds, log_amplitudes),
        "shape": _compute_shape_features(analysis, ends_s, is_clean),
        **_compute_breathing_features(analysis, ends_s, log_amplitudes),
    }
    return {name: np.array(features).transpose(2, 0, 1) for name, features in groups.items()}


def _compute_rate_features(analysis: BvpAnalysis, ends_s: np.ndarray, seconds: IndexRanges) -> FeatureGroups:
    log_rates, weights = np.log(analysis.rate_hz), np.exp(2 * analysis.sharpness)
    rows = seconds.gather_rows(log_rates.astype(np.float32), MAX_DURATION_S)
    p10, p25, median, p75, p90 = statistics.compute_quantiles(rows, [0.1, 0.25, 0.5, 0.75, 0.9])
    mean, mean_product, mean_weight = seconds.compute_mean(np.array([log_rates, log_rates * weights, weights]))
    weighted_mean = mean_product / mean_weight
    heart_rate = np.log(analysis.estimate_heart_rate(ends_s, _HORIZONS_S).bpm / 60)
    return {
        "rate": [mean, p10, median, p90, weighted_mean, heart_rate],
        "rate_swing": [weighted_mean - p25[-1], np.log(p75 - p25 + 0.01)],
    }


def _compute_amplitude_features(
    analysis: BvpAnalysis, ends_s: np.ndarray, seconds: IndexRanges, log_amplitudes: np.ndarray
) -> FeatureGroups:
    """Vasoconstriction makes the pulse small and irregular at a steady amplitude. Motion makes the amplitude jump."""
    samples = analysis.waveform.values.reshape(-1, RATE_HZ)
    deviations = np.subtract(samples, samples[:, :1], dtype=float)  # exactly zero in a flat second
    sums, square_sums = np.einsum("sn->s", deviations), np.einsum("sn,sn->s", deviations, deviations)
    variances = (square_sums - sums * sums / RATE_HZ) / RATE_HZ
    log_stds = 0.5 * np.log(np.where(variances > 0, variances, np.nan))
    log_stds = (log_stds + delay_series(log_stds, 1)) / 2
    jumps = np.abs(compute_increments(log_stds))
    coarse_log_stds = log_stds.astype(np.float32)  # which sorts twice as fast
    history = analysis.select_seconds(ends_s, _AMPLITUDE_HISTORY_S).gather_rows(coarse_log_stds, _AMPLITUDE_HISTORY_S)
    history_p15, history_p25, history_median = statistics.compute_quantiles(history, [0.15, 0.25, 0.5])
    rows = seconds.gather_rows(coarse_log_stds, MAX_DURATION_S)
    p15, median, p90 = statistics.compute_quantiles(rows, [0.15, 0.5, 0.9])
    sharpness, mean_jump, mean_log_jump = seconds.compute_mean(
        np.array([analysis.sharpness, jumps, np.log(jumps + 0.01)])
    )
    beats = analysis.select_beats(ends_s, _HORIZONS_S)
    return {
        "size": [p15, median, p90, beats.compute_mean(log_amplitudes, _MIN_BEAT_COUNT)],
        "size_swing": [p15 - history_p15, median - history_median, median - p15, p90 - median],
        "regularity": [
            statistics.divide_safely(beats.compute_sum(analysis.intervals_s), seconds.count_values(log_stds)),
            *beats.compute_mean(np.array([analysis.correlations, np.log(1.001 - analysis.correlations)])),
            sharpness,
            np.log(seconds.compute_std(log_stds) + 0.02),
            1 - statistics.compute_fraction_below(rows, (history_p25 + np.log(2)).astype(np.float32)),
            np.log(mean_jump + 0.01),
            mean_log_jump,
        ],
    }


def _compute_shape_features(analysis: BvpAnalysis, ends_s: np.ndarray, is_clean: np.ndarray) -> list[np.ndarray]:
    """The mean clean beat: its steepness, landmarks, skewness, and harmonics relative to the fundamental."""
    beats_s, lengths = analysis.beats_s[is_clean], RATE_HZ * analysis.intervals_s[is_clean]
    indices, fractions = np.divmod(RATE_HZ * (beats_s - analysis.waveform.start_s), 1)
    offsets = fractions + lengths * (_CYCLE_PHASES - 1)
    cycles = normalize_shapes(interpolate_series(analysis.waveform.values, indices.astype(np.intp), offsets))
    series = np.concatenate([analysis.steepness[None, is_clean], analysis.shapes[_LANDMARKS][:, is_clean], cycles])
    means = analysis.select_beats(ends_s, _HORIZONS_S, beats_s).compute_mean(series, _MIN_BEAT_COUNT)
    cycle = means[-len(_CYCLE_PHASES) :]
    harmonics = np.fft.rfft(cycle, axis=0)[:5]
    ratios, angles = np.abs(harmonics) / (np.abs(harmonics[1]) + 1e-9), np.angle(harmonics)
    return [
        *means[: -len(_CYCLE_PHASES)],
        (normalize_shapes(cycle) ** 3).sum(axis=0),
        np.log(ratios[4] + 1e-3),
        *(ratios[order] * part(angles[order] - order * angles[1]) for order in (2, 3) for part in (np.cos, np.sin)),
    ]


def _compute_breathing_features(analysis: BvpAnalysis, ends_s: np.ndarray, log_amplitudes: np.ndarray) -> FeatureGroups:
    """The spectra of intervals and amplitudes, which breathing modulates. Each clean beat is an impulse on a grid."""
    start_s = analysis.waveform.start_s
    grid = np.full((2, _GRID_RATE_HZ * len(analysis.rate_hz)), np.nan)
    beat_indices = (_GRID_RATE_HZ * (analysis.beats_s - start_s)).astype(np.intp)
    grid[:, beat_indices] = np.log(analysis.intervals_s), log_amplitudes
    ranges = analysis.select_beats(ends_s, _BREATHING_HORIZONS_S, start_s + np.arange(grid.shape[1]) / _GRID_RATE_HZ)
    counts = ranges.count_values(grid[0])[..., None]
    counts = np.where(counts >= _MIN_BREATHING_BEAT_COUNT, counts, np.nan).astype(np.float32)
    lines = fit_lines(ranges.gather_rows(grid, _GRID_RATE_HZ * MAX_DURATION_S))
    impulses, limits = lines.residuals.astype(np.float32), 2.5 * np.sqrt(lines.residual_variances, dtype=np.float32)
    np.minimum(np.maximum(impulses, -limits[..., None], out=impulses), limits[..., None], out=impulses)
    spectra = compute_spectra(impulses, _FFT_LENGTH)
    power = compute_power(spectra[..., _BREATHING_BINS]) / counts + 1e-9
    fractions = power / power.sum(axis=-1, keepdims=True)
    upper_fractions = fractions[..., _BREATHING_BANDS[1] :]
    # The depth of amplitude modulation depends on the strap, so only its fractions count. That of the rate does not.
    bands = np.add.reduceat(np.array([power[0], fractions[1]]), _BREATHING_BANDS, axis=-1)
    features = [
        *np.log(bands.transpose(3, 0, 1, 2)),
        -(fractions * np.log(fractions)).sum(axis=-1),
        (upper_fractions * _LOG_UPPER_HZ).sum(axis=-1) / upper_fractions.sum(axis=-1),
        np.log(fractions[..., _SLOW_BREATHING_BINS].max(axis=-1)),
    ]
    return {"breathing_in_rate": [pair[0] for pair in features], "breathing_in_size": [pair[1] for pair in features]}
