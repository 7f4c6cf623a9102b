"""Heart rate variability, for many windows at a time.

`intervals_s` is (windows, beats): the seconds from each beat to the next, in order, with NaN for a rejected interval
and for padding. A difference is never taken across a NaN.
"""

import numpy as np

from pulsegate.features import statistics
from pulsegate.signals.filters import delay_series, list_neighbors

LOW_BAND_HZ = (0.04, 0.15)
HIGH_BAND_HZ = (0.15, 0.40)
MIN_INTERVAL_COUNT = 4  # for a heart rate

_FREQUENCY_STEP_HZ = 0.01
_MODE_BIN_S = 0.05  # the customary width, from Baevsky's histogram
_MODE_BIN_COUNT = 60
_MIN_SPECTRUM_COUNT = 10
_MIN_PAIR_COUNT = 3  # fewer points lie on a line, and would be mistaken for a heart with no variability
_ECTOPIC_FACTOR = 4.0  # times the median successive difference
_MIN_ECTOPIC_FRACTION, _MAX_ECTOPIC_FRACTION = 0.1, 0.25  # limits of that threshold, relative to the local interval


def remove_ectopic_intervals(intervals_s: np.ndarray) -> np.ndarray:
    """Return the normal-to-normal intervals: NaN replaces a premature interval, the one after it, and any pause.

    An interval is compared with the median of itself and two to each side. The threshold follows the window's own
    variability, so that a deep sinus arrhythmia is kept.
    """
    # Contiguous float32 compares several times faster.
    neighbors_s = np.moveaxis(list_neighbors(intervals_s.astype(np.float32), 2, 2), -2, 0).copy()
    local_s = statistics.compute_elementwise_median(neighbors_s)
    median_change_s = statistics.compute_quantiles(np.abs(neighbors_s[2] - neighbors_s[1]), [0.5])[0][..., None]
    thresholds_s = np.maximum(_ECTOPIC_FACTOR * median_change_s, _MIN_ECTOPIC_FRACTION * local_s)
    thresholds_s = np.fmin(thresholds_s, _MAX_ECTOPIC_FRACTION * local_s)
    is_premature = intervals_s < local_s - thresholds_s
    is_ectopic = is_premature | delay_series(is_premature, 1, False) | (intervals_s > local_s + thresholds_s)
    return np.where(is_ectopic, np.nan, intervals_s)


def compute_rmssd(intervals_s: np.ndarray) -> np.ndarray:
    """The root mean square of successive differences, in seconds."""
    return np.sqrt(statistics.compute_mean(np.diff(intervals_s) ** 2))


def compute_interval_features(intervals_s: np.ndarray) -> dict[str, np.ndarray]:
    """The time-domain measures. Lengths are in seconds, and NN50 is a count."""
    mean = statistics.compute_mean(intervals_s)
    moments = statistics.compute_central_moments(intervals_s, 4)
    sdnn = np.sqrt(moments[2])
    counts = statistics.compute_histogram(np.minimum(intervals_s // _MODE_BIN_S, _MODE_BIN_COUNT - 1), _MODE_BIN_COUNT)
    features = {
        "mean": mean,
        "median": statistics.compute_quantiles(intervals_s, [0.5])[0],
        "mode": (counts.argmax(axis=-1) + 0.5) * _MODE_BIN_S,
        "sdnn": sdnn,
        "variation": sdnn / mean,
        "kurtosis": statistics.standardize_moment(moments, 4),
        "rmssd": compute_rmssd(intervals_s),
        "nn50": (np.abs(np.diff(intervals_s)) > 0.05).sum(axis=-1),
    }
    return {name: np.where(np.isnan(mean), np.nan, values) for name, values in features.items()}


def compute_poincare(intervals_s: np.ndarray) -> dict[str, np.ndarray]:
    """The std of the plot of each interval against the next: across the diagonal (SD1) and along it (SD2)."""
    earlier, later = intervals_s[..., :-1], intervals_s[..., 1:]
    scale = np.where(np.isfinite(later - earlier).sum(axis=-1) >= _MIN_PAIR_COUNT, np.sqrt(0.5), np.nan)
    sd1, sd2 = scale * statistics.compute_std(later - earlier), scale * statistics.compute_std(later + earlier)
    return {"sd1": sd1, "sd2": sd2, "sd1_sd2": statistics.divide_safely(sd1, sd2)}


def compute_band_powers(times_s: np.ndarray, intervals_s: np.ndarray) -> dict[str, np.ndarray]:
    """LF and HF power in s², and their ratio. `times_s` gives the beat that ends each interval."""
    count = (~np.isnan(intervals_s)).sum(axis=-1)
    # A periodogram times twice the time between samples is a one-sided density.
    scale = np.where(
        count >= _MIN_SPECTRUM_COUNT, 2 * statistics.compute_mean(intervals_s) * _FREQUENCY_STEP_HZ, np.nan
    )
    low, high = (
        scale * compute_lomb_scargle(times_s, intervals_s, _get_center_frequencies(*band)).sum(axis=-1)
        for band in (LOW_BAND_HZ, HIGH_BAND_HZ)
    )
    return {"lf": low, "hf": high, "lf_hf": statistics.divide_safely(low, high)}


def compute_lomb_scargle(times_s: np.ndarray, values: np.ndarray, frequencies_hz: np.ndarray) -> np.ndarray:
    """scipy.signal.lombscargle of each row about its mean, (windows, frequencies). SciPy takes one row at a time."""
    rows, columns = np.nonzero(~np.isnan(values))
    deviations = (values - statistics.compute_mean(values)[:, None])[rows, columns]
    phasors = np.exp(2j * np.pi * times_s[rows, columns, None] * frequencies_hz)
    occupied, begins, counts = np.unique(rows, return_index=True, return_counts=True)
    doubled = np.add.reduceat(phasors * phasors, begins)
    # Rotating by half the angle of `doubled` is Scargle's shift in time, which makes the sines and cosines orthogonal.
    projection = np.add.reduceat(phasors * deviations[:, None], begins) * np.exp(-0.5j * np.angle(doubled))
    power = np.full((len(values), len(frequencies_hz)), np.nan)
    power[occupied] = statistics.divide_safely(projection.real**2, counts[:, None] + np.abs(doubled))
    power[occupied] += statistics.divide_safely(projection.imag**2, counts[:, None] - np.abs(doubled))
    return power


def _get_center_frequencies(low_hz: float, high_hz: float) -> np.ndarray:
    return np.arange(low_hz + _FREQUENCY_STEP_HZ / 2, high_hz, _FREQUENCY_STEP_HZ)
