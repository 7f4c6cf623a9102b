"""Short symmetric filters. They have no state, so a sample's result does not depend on where the series starts."""

import numpy as np


def design_low_pass(cutoff_hz: float, rate_hz: float, half_width: int) -> np.ndarray:
    """The taps of scipy.signal.firwin(2 * half_width + 1, ...), which takes half a second to import."""
    taps = np.sinc(2 * cutoff_hz / rate_hz * np.arange(-half_width, half_width + 1)) * np.hamming(2 * half_width + 1)
    return taps / taps.sum()


def filter_centered(series: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Apply symmetric taps with no delay, with NaN where they extend past its ends."""
    filtered, half_width = np.full(len(series), np.nan), len(taps) // 2
    if len(series) >= len(taps):
        filtered[half_width : len(series) - half_width] = np.correlate(series, taps, "valid")
    return filtered


def build_block_filter(taps: np.ndarray, block_length: int) -> np.ndarray:
    """The float32 matrix that applies the taps to a block of samples with half of the taps' length on each side."""
    padding = np.zeros(block_length - 1)
    return split_frames(np.concatenate([padding, taps, padding]), len(taps) + block_length - 1)[::-1].astype(np.float32)


def filter_blocks(series: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`filter_centered` with a `build_block_filter` matrix, for whole blocks. Beyond 11 taps it is twice as fast."""
    block_length, span = matrix.shape
    padding = np.full((span - block_length) // 2, np.nan, series.dtype)
    padded = np.concatenate([padding, series, padding])
    is_missing = np.isnan(padded)
    padded[is_missing] = 0  # the matrix's zeros would spread NaN over a whole block
    filtered = apply_matrix(matrix, split_frames(padded, span, block_length)).ravel()
    filtered[compute_moving_sum(is_missing, span - block_length + 1)] = np.nan
    return filtered


def apply_matrix(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows @ matrix.T`, one row at a time. One product of all would round a row according to the number of rows."""
    return (matrix @ rows[..., None])[..., 0]


def compute_moving_sum(series: np.ndarray, width: int) -> np.ndarray:
    """The sum of each `width` consecutive values along the first axis, by doubling. For booleans it is their `or`."""
    total, length = series, 1
    for bit in bin(width)[3:]:
        total, length = total[:-length] + total[length:], 2 * length
        if bit == "1":
            total, length = total[:-1] + series[length:], length + 1
    return total


def split_frames(series: np.ndarray, length: int, hop: int = 1) -> np.ndarray:
    """A view (..., frames, length) along the last axis. NumPy's sliding_window_view takes ten times as long to make."""
    series = np.ascontiguousarray(series)
    shape = (*series.shape[:-1], max((series.shape[-1] - length) // hop + 1, 0), length)
    return np.ndarray(shape, series.dtype, series, 0, (*series.strides[:-1], hop * series.itemsize, series.itemsize))


def list_neighbors(series: np.ndarray, before: int, after: int, fill: float = np.nan) -> np.ndarray:
    """A view of the series at each offset from `-before` to `after`, (..., offsets, samples)."""
    length = series.shape[-1]
    padded = np.empty((*series.shape[:-1], before + length + after), series.dtype)
    padded[..., :before], padded[..., before : before + length], padded[..., before + length :] = fill, series, fill
    return split_frames(padded, length)


def filter_median_of_five(series: np.ndarray) -> np.ndarray:
    """The median of each sample and two to each side, or NaN if any is. Comparing is faster than sorting."""
    a, b, _, c, d = list_neighbors(series, 2, 2)
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.minimum(np.maximum(series, np.minimum(low, high)), np.maximum(low, high))


def delay_series(series: np.ndarray, lag: int, fill: float = np.nan) -> np.ndarray:
    """The series shifted later along its last axis, or earlier if `lag` is negative."""
    result = np.empty_like(series)
    if lag >= 0:
        result[..., :lag], result[..., lag:] = fill, series[..., : max(series.shape[-1] - lag, 0)]
    else:
        result[..., lag:], result[..., :lag] = fill, series[..., -lag:]
    return result


def compute_increments(series: np.ndarray, lag: int = 1) -> np.ndarray:
    """Each value minus the one `lag` before it along the last axis, and NaN where there is none."""
    result = np.empty_like(series)
    result[..., :lag] = np.nan
    np.subtract(series[..., lag:], series[..., :-lag], out=result[..., lag:])
    return result


def compute_slope(series: np.ndarray) -> np.ndarray:
    """The change per sample, by central differences."""
    before, _, after = list_neighbors(series, 1, 1)
    return (after - before) * 0.5


def interpolate_peak(before: np.ndarray, center: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The offset of the vertex of the parabola through three samples from the center one, limited to half a sample."""
    return (0.5 * (before - after) / np.minimum(before - 2 * center + after, -1e-30)).clip(-0.5, 0.5)
