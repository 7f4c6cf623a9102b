"""Least-squares lines through many rows at a time, ignoring NaN."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pulsegate.features import statistics
from pulsegate.signals.filters import apply_matrix


class Lines(NamedTuple):
    slopes: np.ndarray  # per column
    correlations: np.ndarray
    residuals: np.ndarray  # zero where a row has NaN
    residual_variances: np.ndarray


def fit_lines(rows: np.ndarray) -> Lines:
    is_valid, powers = rows == rows, _get_time_powers(rows.shape[-1])
    weights, values = is_valid.astype(float), np.where(is_valid, rows, 0.0)
    time_sums = apply_matrix(powers, weights)
    counts = np.where(time_sums[..., :1] > 0, time_sums[..., :1], np.nan)
    time_means, means = time_sums / counts, apply_matrix(powers[:2], values) / counts
    mean_time, mean = time_means[..., 1], means[..., 0]
    time_variances = time_means[..., 2] - mean_time * mean_time
    slopes = statistics.divide_safely(means[..., 1] - mean_time * mean, time_variances)
    coefficients = statistics.fill_missing(np.stack([mean - slopes * mean_time, slopes], axis=-1))
    values -= apply_matrix(powers[:2].T, coefficients)
    values *= weights
    residual_variances = np.where(
        np.isnan(slopes), np.nan, np.einsum("...i,...i->...", values, values) / counts[..., 0]
    )
    variances = residual_variances + slopes * slopes * time_variances
    return Lines(slopes, slopes * np.sqrt(time_variances / (variances + 1e-12)), values, residual_variances)


@lru_cache(maxsize=16)
def _get_time_powers(length: int) -> np.ndarray:
    return np.arange(float(length)) ** np.arange(3)[:, None]
