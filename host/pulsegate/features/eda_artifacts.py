"""Artifacts of skin conductance: changes that are too abrupt for sweat glands, and come from the electrodes."""

import math

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.detectors import load_detector
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.filters import compute_increments, delay_series, list_neighbors
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import find_distinct_seconds

EPOCH_S = 5
LOG_OFFSET_US = 0.05  # keeps the logarithm of a nearly dry wrist from amplifying sensor noise

_MIN_SLOPE_RATIO = 0.6  # of successive rising samples at 4 Hz: a response rises with a time constant of 0.5 s or more
_NOISE_US = 0.002
_MIN_STEP_FRACTION = 0.15  # of the level
_MIN_STEP_US = 0.03


def compute_abruptness(samples_us: np.ndarray) -> np.ndarray:
    """By how many µS each sample at 4 Hz lies below the lowest continuation of the two samples before it.

    A response can start abruptly, but it cannot stop abruptly, and neither can a fall start so. A spike, a dip and a
    step in either direction all do.
    """
    increments = compute_increments(samples_us)
    previous = delay_series(increments, 1)
    return np.maximum(np.minimum(previous, _MIN_SLOPE_RATIO * previous) - increments, 0)


def detect_steps(median_us: np.ndarray) -> np.ndarray:
    """Whether the median-filtered signal jumps at each sample: a large increment between two much smaller ones."""
    before, sizes, after = list_neighbors(np.abs(compute_increments(median_us)), 1, 1)
    excess = sizes - np.maximum(before, after)
    return excess > np.maximum(_MIN_STEP_FRACTION * (median_us + LOG_OFFSET_US), _MIN_STEP_US)


def compute_epoch_features(eda: Signal, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    """The log of each epoch's greatest abruptness and of its level, along a new last axis. NaN if it has no samples."""
    samples_us = np.maximum(statistics.mask_infinite(eda.values), 0)
    epochs = IndexRanges.from_times(eda.start_s + np.arange(len(samples_us)) / eda.rate_hz, starts_s, ends_s)
    abruptness_us, level_us = epochs.compute_max(compute_abruptness(samples_us)), epochs.compute_mean(samples_us)
    return np.log(np.stack([abruptness_us + _NOISE_US, level_us + LOG_OFFSET_US], axis=-1))


def estimate_artifact_fraction(eda: Signal, ends_s: np.ndarray, window_s: float) -> np.ndarray:
    """The expected fraction of each window's epochs that hold an artifact. `eda` is at the standard rate."""
    starts_s, epoch_ends_s = split_windows(ends_s, window_s, EPOCH_S)
    # Overlapping windows share their epochs, except each one's oldest, which may be shorter.
    shared_ends_s, indices = find_distinct_seconds(epoch_ends_s)
    features = compute_epoch_features(
        eda, np.append(shared_ends_s - EPOCH_S, starts_s[:, -1]), np.append(shared_ends_s, epoch_ends_s[:, -1])
    )
    indices[:, -1] = len(shared_ends_s) + np.arange(len(ends_s))
    logits = load_detector("eda_artifacts").compute_logits(features)[indices]
    durations_s = np.where(np.isnan(logits), 0, epoch_ends_s - starts_s)
    artifact_s = np.nansum(durations_s / (1 + np.exp(-logits)), axis=-1)
    return statistics.divide_safely(artifact_s, durations_s.sum(axis=-1))


def split_windows(ends_s: np.ndarray, window_s: float, segment_s: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of each window's segments, (windows, segments), newest first. The oldest may be shorter."""
    segment_ends_s = ends_s[:, None] - segment_s * np.arange(math.ceil(window_s / segment_s))
    return np.maximum(segment_ends_s - segment_s, ends_s[:, None] - window_s), segment_ends_s
