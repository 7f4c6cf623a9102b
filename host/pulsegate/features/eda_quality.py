"""Whether a signal is skin conductance at all, from that signal alone.

Skin conductance drifts, so its differences grow with the lag. It rises faster than it falls, it changes in bursts, and
it does not repeat. No single one of these holds in every window of a dry wrist, so a small network weighs them.
"""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.detectors import load_detector
from pulsegate.features.dropouts import bridge_dropouts
from pulsegate.features.frames import HISTORY_S
from pulsegate.features.ranges import IndexRanges
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.signals.filters import compute_moving_sum, delay_series, filter_median_of_five, split_frames
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ
from pulsegate.signals.windows import WINDOW_S

MIN_CONDUCTANCE_US = 0.03  # open electrodes read up to 0.025 µS on an E4
MAX_CONDUCTANCE_US = 100
DURATIONS_S = (WINDOW_S, HISTORY_S - 2)  # the window shows a gross fault at once, and the history a subtle one
MAX_LOGITS = np.array([2.5, 1.5])  # for each duration; together they reject 1 to 2% of new subjects' windows

_RATE_HZ = int(STANDARD_RATES_HZ["eda"])
_MAX_OPEN_CIRCUIT_US = 0.06  # dry skin can read as little, but it then varies by more than this noise
_OPEN_CIRCUIT_NOISE_US = 0.002
_MIN_RELATIVE_STD = 2e-4
_LAGS = (1, 3, 8, 24)  # in samples
_MAX_SPIKE = 0.25  # in log conductance
_DRIFT_SAMPLES = 8 * _RATE_HZ
_DURATION_COLUMN_S = np.array(DURATIONS_S)[:, None]
# The seconds at the start of a duration in which a first or second difference would use a sample from before it.
_DIFFERENCE_DELAYS_S = np.array([-(-order * lag // _RATE_HZ) for lag in _LAGS for order in (1, 2)])


def detect_invalid_eda(eda: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Whether each window is out of range, constant, or unlike skin conductance. `eda` is at the standard rate."""
    logits = load_detector("eda_validity").compute_logits(compute_validity_features(eda, ends_s))
    return detect_inactive_eda(eda, ends_s) | ~(logits < MAX_LOGITS[:, None]).all(axis=0)


def detect_inactive_eda(eda: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Whether half of each window lies outside the range of skin, or all of it is constant but for sensor noise."""
    windows = statistics.mask_infinite(eda.windows(ends_s, WINDOW_S))
    is_outside = (windows < MIN_CONDUCTANCE_US) | (windows > MAX_CONDUCTANCE_US)
    level_us = statistics.compute_mean(windows)
    min_std_us = np.where(level_us < _MAX_OPEN_CIRCUIT_US, _OPEN_CIRCUIT_NOISE_US, _MIN_RELATIVE_STD * level_us)
    std_us = np.sqrt(statistics.compute_mean(np.square(windows - level_us[:, None])))
    return (statistics.count_true(is_outside) >= windows.shape[1] / 2) | (std_us < min_std_us)


def compute_validity_features(eda: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Statistics of the log conductance in each of DURATIONS_S, with the shape (durations, windows, features)."""
    start_s = int(ends_s[0]) - HISTORY_S
    samples_us = statistics.mask_infinite(bridge_dropouts(eda).get_segment(start_s, int(ends_s[-1])))
    level = _suppress_spikes(np.log(samples_us.clip(MIN_CONDUCTANCE_US / 3, MAX_CONDUCTANCE_US * 10)))
    level[level < np.log(MIN_CONDUCTANCE_US)] = np.nan  # the features ignore a loss of contact too
    end = ends_s - start_s
    begin = end - _DURATION_COLUMN_S

    differences = np.full((len(_LAGS), 2, len(level)), np.nan)
    for lag, (first, second) in zip(_LAGS, differences, strict=True):
        np.subtract(level[lag:], level[:-lag], out=first[lag:])
        np.subtract(first[lag:], first[:-lag], out=second[lag:])
    increments = differences[0, 0]
    rows = [
        split_frames(increments.astype(np.float32), _RATE_HZ * duration_s - 1)[_RATE_HZ * begins + 1]
        for begins, duration_s in zip(begin, DURATIONS_S, strict=True)
    ]
    counts, *spectral_features = np.swapaxes([_describe_spectrum(part) for part in rows], 0, 1)
    is_held = np.heaviside(1e-6 - np.abs(increments), 0)
    features = [
        np.log(counts + 1),
        *IndexRanges(begin + 1, end).compute_mean(_average_seconds(np.array([level, is_held]))),
        *_describe_drift(level, IndexRanges(begin + _DRIFT_SAMPLES // _RATE_HZ, end)),
        *_describe_differences(differences.reshape(-1, len(level)), begin, end),
        *spectral_features,
    ]
    return np.array(features).transpose(1, 2, 0)


def _average_seconds(series: np.ndarray) -> np.ndarray:
    pairs = series[..., ::2] + series[..., 1::2]
    return (pairs[..., ::2] + pairs[..., 1::2]) * (1 / _RATE_HZ)


def _suppress_spikes(level: np.ndarray) -> np.ndarray:
    """Keep one bad sample from dominating the moments of a whole history. The result is delayed, to be causal."""
    median = filter_median_of_five(level)
    return delay_series(np.where(np.abs(level - median) > _MAX_SPIKE, median, level), 2)


def _describe_drift(level: np.ndarray, seconds: IndexRanges) -> list[np.ndarray]:
    """The log variance of the level's moving average, and the log of its fraction of the level's variance."""
    drift = np.full(len(level), np.nan)
    drift[_DRIFT_SAMPLES - 1 :] = compute_moving_sum(level, _DRIFT_SAMPLES) / _DRIFT_SAMPLES
    means = seconds.compute_mean(_average_seconds(np.array([level, drift, level * level, drift * drift])))
    level_variance, drift_variance = np.maximum(means[2:] - means[:2] ** 2, 0) + 1e-11
    return [np.log(drift_variance), np.log(drift_variance / level_variance)]


def _describe_differences(differences: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    """For each row in turn: its typical size, two measures of its tail weight, its skewness and its direction."""
    powers = np.empty((5, differences.size), np.float32)
    signed, root, size, square, cube = powers
    signed[:] = differences.ravel()
    np.sqrt(np.abs(signed, out=size), out=root)
    np.multiply(np.square(signed, out=square), signed, out=cube)
    # The rows lie end to end, so that one reduction serves them all although their ranges differ.
    offsets = np.arange(len(differences))[:, None, None] * (differences.shape[1] // _RATE_HZ)
    seconds = IndexRanges(offsets + _DIFFERENCE_DELAYS_S[:, None, None] + begin, offsets + end)
    by_second = _average_seconds(powers)
    sums, counts = seconds.compute_sum(by_second), seconds.count_values(by_second[0])
    mean, mean_root, mean_size, mean_square, mean_cube = statistics.divide_safely(sums, counts)
    typical_size, mean_size = mean_root * mean_root + 1e-6, mean_size + 1e-6
    features = [
        np.log(typical_size + 1e-5),
        np.log(typical_size / mean_size),
        np.log(mean_size / np.sqrt(mean_square + 1e-12)),
        np.arcsinh(statistics.compute_skewness(mean, np.maximum(mean_square - mean * mean, 0) + 1e-12, mean_cube)),
        mean / mean_size,
    ]
    return np.swapaxes(features, 0, 1).reshape(-1, *begin.shape)


def _describe_spectrum(rows: np.ndarray) -> list[np.ndarray]:
    """Each row's number of values, and the log crest factor and log flatness of its spectrum: all, and below 0.5 Hz."""
    is_missing = np.isnan(rows)
    counts = rows.shape[1] - statistics.count_true(is_missing)
    rows[is_missing] = 0
    rows -= (rows.sum(axis=1) / np.maximum(counts, 1)).astype(np.float32)[:, None]
    rows[is_missing] = 0
    power = compute_power(compute_spectra(rows, 1 << rows.shape[1].bit_length()))[:, 1:] + 1e-14
    log_power, features = np.log(power), [counts]
    for bin_count in (power.shape[1], power.shape[1] // 4):
        log_mean, part = np.log(power[:, :bin_count].sum(axis=1) / bin_count), log_power[:, :bin_count]
        features += [part.max(axis=1) - log_mean, part.sum(axis=1) / bin_count - log_mean]
    return features
