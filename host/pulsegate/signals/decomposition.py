"""Empirical mode decomposition (EMD) of many windows at a time.

All envelopes of a batch are one tridiagonal solve and one matrix product. A window's result has the same bits
whichever windows it is computed with.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import sgemm
from scipy.linalg.lapack import sptsv

from pulsegate.core.errors import PulsegateError
from pulsegate.core.stages import time_stage

IMFS = 2
SIFTS = 8

_BATCH_SAMPLES = 1 << 16  # fits in the processor's cache
_LENGTH_FACTOR = 1.7  # few segments of an envelope are longer than this many times the mean
_MAX_SINGLE_PASS_SAMPLES = 20_000  # evaluating this many costs no more than the calls of a second pass
_MIN_SCALE = 1e-37
_VECTOR_LENGTH = 16  # BLAS may round the samples after the last whole vector differently


@time_stage("emd")
def emd(signal: ArrayLike, sifts: int = SIFTS) -> np.ndarray:
    """Split (..., n) into (..., n, 3): two intrinsic mode functions (IMFs) and the residual, which sum to the input.

    Each IMF is sifted a fixed number of times, in float32, between natural cubic splines. An envelope ends at the
    signal's end sample or at the height of its nearest extremum, whichever is further out. Fewer than three
    extrema are a trend: it stays in the residual, and its IMF is zero. A window with a non-finite sample is NaN.
    """
    signal = np.asarray(signal)
    if signal.dtype.kind not in "iuf" or signal.ndim == 0 or signal.shape[-1] < 2 or sifts < 1:
        raise PulsegateError(
            "emd expects real numbers, at least 2 along the last axis, and sifts >= 1; "
            f"got dtype {signal.dtype}, shape {signal.shape} and sifts={sifts}"
        )
    windows = signal.reshape(-1, signal.shape[-1]).astype(np.result_type(signal, np.float32), copy=False)
    parts = np.empty((*windows.shape, IMFS + 1), dtype=windows.dtype)
    batch_size = max(1, _BATCH_SAMPLES // windows.shape[1])
    for begin in range(0, len(windows), batch_size):
        _decompose_batch(windows[begin : begin + batch_size], sifts, parts[begin : begin + batch_size])
    return parts.reshape(*signal.shape, IMFS + 1)


def _decompose_batch(windows: np.ndarray, sifts: int, parts: np.ndarray) -> None:
    if not np.isfinite(windows).all():  # one such sample would spread to the windows beside it
        is_finite = np.isfinite(windows).all(axis=1)
        _decompose_batch(np.where(is_finite[:, None], windows, 0), sifts, parts)
        parts[~is_finite] = np.nan
        return
    # Starting from zero and scaled to at most one, any window can be sifted in float32.
    centered = windows - windows[:, :1]
    scale = np.abs(centered).max(axis=1, keepdims=True, initial=_MIN_SCALE)
    remainder = (centered / scale).astype(np.float32, copy=False)
    sifter, residual = _Sifter(*windows.shape), windows
    for imf in range(IMFS):
        mode = sifter.extract_imfs(remainder, sifts)
        remainder -= mode
        parts[:, :, imf] = mode = mode * scale
        residual = residual - mode
    parts[:, :, IMFS] = residual


@lru_cache(maxsize=64)
def _get_basis(length: int) -> np.ndarray:
    """The factor of each coefficient of `_Sifter._fit_splines` at each sample of a segment."""
    t = np.arange(length, dtype=np.float64)
    return np.array([t**0, t, 3 * t**2, t**3], dtype=np.float32).T


@lru_cache(maxsize=64)
def _get_segment_dtype(length: int) -> np.dtype:
    """An opaque dtype that holds a whole segment, so that NumPy copies it in one operation."""
    return np.dtype((np.void, 4 * length))


class _Sifter:
    """Holds the windows end to end, and then their negatives, whose upper envelopes are the windows' lower ones."""

    def __init__(self, windows: int, length: int) -> None:
        self.length = length
        self.size = size = windows * length
        self.stacked = np.empty(2 * size, dtype=np.float32)
        self.envelopes = np.empty(2 * size + length + _VECTOR_LENGTH, dtype=np.float32)
        self.edges = np.arange(0, 2 * size, length).repeat(2)  # each window's first and last sample
        self.edges[1::2] += length - 1
        self.inward = np.array([1, -1] * (2 * windows))

    def extract_imfs(self, windows: np.ndarray, sifts: int) -> np.ndarray:
        """The windows' first IMFs, as a view that the next call overwrites."""
        size, stacked, edges = self.size, self.stacked, self.edges
        mode, negated, earlier, later = stacked[:size], stacked[size:], stacked[:-1], stacked[1:]
        upper, negated_lower = self.envelopes[:size], self.envelopes[size : 2 * size]
        rises, is_knot = np.empty(2 * size - 1, dtype=bool), np.empty(2 * size, dtype=bool)
        rises_to, rises_from, is_peak = rises[:-1], rises[1:], is_knot[1:-1]
        mode[:] = windows.ravel()
        for sift in range(sifts):
            np.negative(mode, negated)
            np.greater(later, earlier, rises)
            if sift == 0:
                self._resolve_plateaus(rises)
            np.greater(rises_to, rises_from, is_peak)
            is_knot[edges] = True
            knots = is_knot.nonzero()[0]
            edge_knots = knots.searchsorted(edges)
            if sift == 0:
                peak_counts = edge_knots[1::2] - edge_knots[::2] - 1
            self._evaluate_splines(
                knots, *self._fit_splines(knots, edge_knots), int(_LENGTH_FACTOR * len(stacked) / len(knots))
            )
            mode -= upper
            mode += negated_lower
        modes = mode.reshape(windows.shape)
        modes[peak_counts[: len(modes)] + peak_counts[len(modes) :] < 3] = 0
        return modes

    def _resolve_plateaus(self, rises: np.ndarray) -> None:
        """Let a run of equal samples, as a coarse sensor gives, peak at its middle, and only if it is a maximum."""
        steps = np.empty(len(self.stacked) + 1, dtype=np.float32)  # into each sample
        np.subtract(self.stacked[1:], self.stacked[:-1], steps[1:-1])
        is_flat = steps == 0
        is_flat[:: self.length] = steps[:: self.length] = False  # the step between two windows belongs to neither
        flat_indices = is_flat.nonzero()[0]
        if len(flat_indices):
            boundaries = (is_flat[1:] != is_flat[:-1]).nonzero()[0]
            boundaries[1::2] += 1
            rises[flat_indices - 1] = np.interp(flat_indices, boundaries, np.sign(steps[boundaries])) > 0

    def _fit_splines(self, knots: np.ndarray, edge_knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The four coefficients of the cubic segment that starts at each knot, and the segments' lengths."""
        coefficients = np.zeros((4, len(knots)), dtype=np.float32)
        heights, slopes, quadratic, cubic = coefficients[0], coefficients[1, :-1], coefficients[2], coefficients[3, :-1]
        self.stacked.take(knots, None, heights, "clip")
        heights[edge_knots] = np.maximum(heights[edge_knots], heights[edge_knots + self.inward])
        lengths = (knots[1:] - knots[:-1]).astype(np.float32)
        np.subtract(heights[1:], heights[:-1], slopes)
        slopes /= lengths
        # `quadratic` is a sixth of the second derivative. An infinite diagonal holds it at zero at each edge, which
        # makes the spline natural and cuts it off from the next window's.
        diagonal = np.empty(len(knots), dtype=np.float32)
        inner = np.add(lengths[1:], lengths[:-1], diagonal[1:-1])
        inner += inner
        diagonal[edge_knots] = np.inf
        np.subtract(slopes[1:], slopes[:-1], quadratic[1:-1])
        sptsv(
            diagonal, lengths, quadratic, True, False, True
        )  # overwrites the diagonal, and `quadratic` with the solution
        left_quadratic, right_quadratic = quadratic[:-1], quadratic[1:]
        np.subtract(right_quadratic, left_quadratic, cubic)
        cubic /= lengths
        correction = left_quadratic + right_quadratic
        correction += left_quadratic
        correction *= lengths
        slopes -= correction
        return coefficients, lengths

    def _evaluate_splines(self, knots: np.ndarray, coefficients: np.ndarray, lengths: np.ndarray, width: int) -> None:
        """Evaluate the segments into `envelopes`.

        Segments differ in length, which suits no vector operation. So each is evaluated for `width` samples and written
        from left to right, where the next overwrites its surplus. The few longer ones are evaluated first.
        """
        max_length = int(lengths[lengths.argmax()])
        if max_length <= width or max_length * len(knots) <= _MAX_SINGLE_PASS_SAMPLES:
            width = max_length
        width += -width % _VECTOR_LENGTH
        if max_length > width:
            long_segments = (lengths > width).nonzero()[0]
            self._evaluate_splines(
                knots[long_segments], coefficients[:, long_segments], lengths[long_segments], 2 * width
            )
        segments = sgemm(
            0.5, _get_basis(width), coefficients.T, 0.0, None, False, True
        ).T  # halved: two envelopes are averaged
        # Item i of this view is the `width` samples from i on.
        overlapping: np.ndarray = np.ndarray(2 * self.size, _get_segment_dtype(width), self.envelopes, 0, 4)
        overlapping[knots] = np.frombuffer(segments, overlapping.dtype)
