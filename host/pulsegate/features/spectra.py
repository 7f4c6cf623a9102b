"""Spectra of many short frames at a time, in the frames' own precision."""

from functools import cache

import numpy as np

get_hann_taper = cache(np.hanning)


def compute_spectra(
    frames: np.ndarray, fft_length: int, taper: np.ndarray | float = 1.0, bins_first: bool = False
) -> np.ndarray:
    """The real FFT of each tapered, zero-padded frame, (..., bins), or (bins, frames) if `bins_first`.

    NumPy transforms several frames at once only if they need no padding, and in float32 only if it also scales them.
    """
    shape = (fft_length, len(frames)) if bins_first else (*frames.shape[:-1], fft_length)
    padded = np.zeros(shape, frames.dtype)
    weights = np.asarray(taper * fft_length, frames.dtype)
    np.multiply(frames, weights, out=(padded.T if bins_first else padded)[..., : frames.shape[-1]])
    spectra = np.fft.rfft(padded, axis=0 if bins_first else -1, norm="forward")
    return np.ascontiguousarray(spectra, np.promote_types(frames.dtype, np.complex64))  # NumPy 1 returns complex128


def compute_power(spectra: np.ndarray) -> np.ndarray:
    """The squared magnitudes of spectra."""
    squares = np.square(np.ascontiguousarray(spectra).view(spectra.real.dtype))
    return squares[..., ::2] + squares[..., 1::2]
