"""Repair local damage to a BVP signal.

The repairs take first differences that span whole seconds at the standard rate. None changes an undamaged pulse.
"""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.dropouts import bridge_dropouts
from pulsegate.signals.filters import compute_increments, compute_moving_sum, list_neighbors
from pulsegate.signals.recording import Signal
from pulsegate.signals.resample import STANDARD_RATES_HZ

MAX_CLIPPED_LENGTH = 32  # in differences: half a second

_RATE_HZ = int(STANDARD_RATES_HZ["bvp"])
_MAX_MAGNITUDE = 1e35  # a larger sample could overflow a filter, and counts as missing
_MAX_DIFFERENCE_RATIO = 1.5  # of an outlier to the largest difference in a typical second


def compute_differences(bvp: Signal, start_s: int, end_s: int) -> np.ndarray:
    """Return float32, which holds the differences and their filtered forms at any scale. Products need float64."""
    samples = bridge_dropouts(bvp).get_segment(start_s, end_s)
    if (is_excessive := np.abs(samples) > _MAX_MAGNITUDE).any():
        samples = np.where(is_excessive, np.float32("nan"), samples)
    return compute_increments(samples)


def remove_steps(differences: np.ndarray) -> np.ndarray:
    """Remove spikes and offset jumps. A jump is one outlier and a spike is two; each becomes the median of five.

    Motion is larger than the pulse, but smooth, so it stays.
    """
    magnitudes = np.abs(differences)
    peaks = np.fmax.reduceat(magnitudes, np.arange(0, len(magnitudes), _RATE_HZ))
    typical_peaks = statistics.compute_elementwise_median(list_neighbors(peaks, 3, 0)[:3])
    limits = np.where(typical_peaks > 0, _MAX_DIFFERENCE_RATIO * typical_peaks, np.inf)
    indices = (magnitudes.reshape(-1, _RATE_HZ) > limits[:, None]).ravel()[:-2].nonzero()[0]
    medians = np.sort(differences[indices[:, None] + np.arange(-2, 3)], axis=1)[:, 2]  # np.median imports numpy.ma
    is_outlier = np.abs(differences[indices] - medians) > limits[indices // _RATE_HZ]
    repaired = differences.copy()
    repaired[indices[is_outlier]] = medians[is_outlier]
    return repaired


def mask_flat_segments(differences: np.ndarray) -> None:
    """Turn a stuck reading into a gap, in place. Filters spread NaN, so one after each flat 1.5 s is enough."""
    halves = differences.reshape(-1, _RATE_HZ // 2)
    halves[2:][~compute_moving_sum((halves != 0).any(axis=1), 3), -1] = np.nan


def estimate_clipped_peaks(differences: np.ndarray) -> np.ndarray | None:
    """Return what clipping removed from each sample, if any: a cubic that joins the slopes around a plateau."""
    is_held = np.zeros(len(differences) + 2, dtype=bool)
    np.equal(differences, 0, out=is_held[1:-1])
    begins, ends = (is_held[1:] != is_held[:-1]).nonzero()[0].reshape(-1, 2).T
    edges = np.array([begins - 2, begins - 1, ends, ends + 1])
    before, entry, exit_, after = differences.take(edges, mode="clip").astype(float)
    lengths = ends - begins
    is_clipped = (before * entry > 0) & (entry * exit_ < 0) & (exit_ * after > 0)
    is_clipped &= (lengths > 1) & (lengths <= MAX_CLIPPED_LENGTH)
    if not is_clipped.any():
        return None
    plateaus, offsets = np.nonzero(is_clipped[:, None] & (np.arange(MAX_CLIPPED_LENGTH + 1) <= lengths[:, None]))
    spans = lengths[plateaus] + 2
    phases = (offsets + 1) / spans
    peaks = np.zeros_like(differences)
    peaks[begins[plateaus] - 1 + offsets] = (
        spans * phases * (1 - phases) * ((1 - phases) * before[plateaus] - phases * after[plateaus])
    )
    return peaks
