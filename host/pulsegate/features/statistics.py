"""Statistics along the last axis, for many windows at a time.

SciPy has most of these, but importing `scipy.stats` takes longer than a whole prediction, and it handles NaN with a
loop over the rows. Here NaN is ignored, and an all-NaN row gives NaN without a warning.
"""

from collections.abc import Iterable, Sequence

import numpy as np

_HISTOGRAM_BINS = 10


def mask_infinite(samples: np.ndarray) -> np.ndarray:
    """Samples as float64, with NaN for any that is infinite."""
    masked = np.array(samples, dtype=np.float64)
    masked[np.isinf(samples)] = np.nan
    return masked


def divide_safely(numerator: np.ndarray, denominator: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """The quotient, and `otherwise` where the denominator is zero."""
    is_zero = np.equal(denominator, 0)
    if not is_zero.any():
        return np.asarray(np.divide(numerator, denominator), np.float64)
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise)
    return np.divide(numerator, denominator, out=result, where=~is_zero)


def fill_missing(values: np.ndarray) -> np.ndarray:
    """Replace NaN with zero in place, and return the values. np.nan_to_num takes ten times as long."""
    values[np.isnan(values)] = 0
    return values


def count_true(flags: np.ndarray) -> np.ndarray:
    """`flags.sum(axis=-1)`, which converts every flag to 64 bits."""
    return flags.sum(axis=-1, dtype=np.int32)


def compute_mean(values: np.ndarray) -> np.ndarray:
    is_missing = np.isnan(values)
    if is_missing.any():
        return divide_safely(np.where(is_missing, 0.0, values).sum(axis=-1), values.shape[-1] - count_true(is_missing))
    return np.divide(values.sum(axis=-1), values.shape[-1] or np.nan, dtype=np.float64)


def compute_fraction_below(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The fraction of each row that is less than its limit, or NaN if the limit is."""
    below, others = values < limits[..., None], values >= limits[..., None]
    return divide_safely(count_true(below), count_true(below | others))


def compute_central_moments(values: np.ndarray, max_order: int) -> dict[int, np.ndarray]:
    """The central moments from order 2 to `max_order`, by order."""
    deviations = values - compute_mean(values)[..., None]
    power, moments = deviations, {}
    for order in range(2, max_order + 1):
        power = power * deviations
        moments[order] = compute_mean(power)
    return moments


def compute_std(values: np.ndarray) -> np.ndarray:
    """The standard deviation, with n and not n - 1 as the divisor."""
    return np.sqrt(compute_central_moments(values, 2)[2])


def standardize_moment(moments: dict[int, np.ndarray], order: int) -> np.ndarray:
    """Skewness (order 3) or Pearson's kurtosis (order 4). A constant gives 0."""
    return divide_safely(moments[order], moments[2] ** (order / 2), otherwise=0.0)


def compute_skewness(mean: np.ndarray, variance: np.ndarray, mean_cube: np.ndarray) -> np.ndarray:
    """The skewness from the means of the values and of their cubes. `variance` must be positive."""
    return (mean_cube - mean * (3 * variance + mean * mean)) / (variance * np.sqrt(variance))


def compute_quantiles(values: np.ndarray, fractions: Sequence[float]) -> np.ndarray:
    """Quantiles with linear interpolation, along a new first axis."""
    rows = np.sort(values, axis=-1).reshape(-1, values.shape[-1])  # NaN sorts last
    positions = np.multiply.outer(fractions, np.maximum(rows.shape[1] - 1 - count_true(np.isnan(rows)), 0))
    indices, row_indices = positions.astype(np.intp), np.arange(len(rows))
    weights = positions - indices
    below, above = rows[row_indices, indices], rows[row_indices, indices + (weights > 0)]
    return (below + (above - below) * weights).reshape(len(fractions), *values.shape[:-1])


def compute_elementwise_median(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """The median of a few arrays at each index. Comparing whole arrays is faster than sorting many short rows."""
    ordered = list(arrays)
    for last in range(1, len(ordered)):
        for index in range(last, 0, -1):
            lower, upper = ordered[index - 1 : index + 1]
            ordered[index - 1 : index + 1] = np.fmin(lower, upper), np.maximum(lower, upper)  # NaN sorts last
    median = ordered[0]
    for last in range(1, len(ordered)):
        middle = (ordered[last // 2] + ordered[last // 2 + 1]) * 0.5 if last % 2 else ordered[last // 2]
        median = np.where(np.isnan(ordered[last]), median, middle)
    return median


def compute_histogram(bins: np.ndarray, bin_count: int) -> np.ndarray:
    """How often each bin index from 0 to `bin_count` - 1 occurs."""
    rows = bins.reshape(-1, bins.shape[-1])
    indices = (rows + bin_count * np.arange(len(rows))[:, None])[~np.isnan(rows)].astype(np.intp)
    return np.bincount(indices, minlength=len(rows) * bin_count).reshape(*bins.shape[:-1], bin_count)


def compute_entropy(weights: np.ndarray) -> np.ndarray:
    """Shannon entropy in bits of weights, such as counts or a power spectrum. Weights that are all zero give 0."""
    fractions = divide_safely(weights, weights.sum(axis=-1, keepdims=True), otherwise=0.0)
    return -(fractions * np.log2(np.where(fractions > 0, fractions, 1.0))).sum(axis=-1)


def compute_power_spectrum(values: np.ndarray) -> np.ndarray:
    """The power at each frequency above zero. The powers sum to the variance. A row with a NaN is all NaN."""
    length = values.shape[-1]
    spectrum = np.fft.rfft(values - values.mean(axis=-1, keepdims=True))[..., 1:]
    power = (spectrum.real**2 + spectrum.imag**2) / length**2
    power[..., : (length - 1) // 2] *= 2  # add the negative frequencies, which the Nyquist bin lacks
    return power


def summarize_values(values: np.ndarray) -> dict[str, np.ndarray]:
    """Mean, standard deviation, extremes and quartiles."""
    names = ("min", "lower_quartile", "median", "upper_quartile", "max")
    return {
        "mean": compute_mean(values),
        "std": compute_std(values),
        **dict(zip(names, compute_quantiles(values, (0, 0.25, 0.5, 0.75, 1)), strict=True)),
    }


def compute_waveform_statistics(values: np.ndarray, rate_hz: float) -> dict[str, np.ndarray]:
    """22 statistics of level, dispersion, shape and change. Changes are per second."""
    level = compute_mean(values)
    low, median, high = compute_quantiles(values, (0, 0.5, 1))
    moments = compute_central_moments(values, 6)
    std = np.sqrt(moments[2])
    is_above = values > level[..., None]
    fractions = divide_safely(values - low[..., None], (high - low)[..., None], otherwise=0.0)
    slopes = np.diff(values) * rate_hz
    first_change, second_change = compute_mean(np.abs(slopes)), compute_mean(np.abs(np.diff(slopes))) * rate_hz
    return {
        "mean": level,
        "max": high,
        "min": low,
        "median": median,
        "std": std,
        "variance": moments[2],
        "skewness": standardize_moment(moments, 3),
        "kurtosis": standardize_moment(moments, 4),
        "zero_crossings": (is_above[..., 1:] != is_above[..., :-1]).sum(axis=-1),
        "entropy": compute_entropy(
            compute_histogram(np.minimum(np.floor(fractions * _HISTOGRAM_BINS), _HISTOGRAM_BINS - 1), _HISTOGRAM_BINS)
        ),
        "energy": moments[2] + level**2,
        **{f"moment_{order}": moments[order] for order in (3, 4, 5, 6)},
        "first_change": first_change,
        "second_change": second_change,
        "relative_first_change": divide_safely(first_change, std, otherwise=0.0),
        "relative_second_change": divide_safely(second_change, std, otherwise=0.0),
        "net_change": compute_mean(slopes),
        "steepest_rise": slopes.max(axis=-1),
        "steepest_fall": slopes.min(axis=-1),
    }
