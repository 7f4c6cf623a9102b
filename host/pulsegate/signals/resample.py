"""Bring signals to the rates that the models work at."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsegate.signals.recording import Recording, Signal

STANDARD_RATES_HZ = {"bvp": 64.0, "eda": 4.0, "temp": 4.0, "acc": 32.0}

_LOBE_COUNT = 4  # the half-width of the windowed sinc, in periods of the slower rate
_KAISER_BETA = 7  # EMD makes an IMF of the faintest ripple, so images must be strongly attenuated
_PHASE_COUNT = 4096
_BLOCK_WEIGHTS = 1 << 17


def resample_to_standard_rates(recording: Recording) -> Recording:
    """BVP, EDA, temperature and acceleration on grids that start at 0 s. Others stay as they are."""
    signals = {
        name: resample_signal(signal, STANDARD_RATES_HZ[name]) if name in STANDARD_RATES_HZ else signal
        for name, signal in recording.signals.items()
    }
    return replace(recording, signals=signals)


def resample_signal(signal: Signal, rate_hz: float) -> Signal:
    """The signal at another rate, through an anti-aliasing filter, with sample k in the slot from k / rate_hz.

    No output sample uses input from after its own slot, so a stream gives the same bits as a file. That costs a
    delay of three or four periods of the slower rate. SciPy's resample_poly looks ahead, and needs a rational ratio.
    """
    if signal.rate_hz == rate_hz:
        return Signal(signal.values, rate_hz, first=signal.first + math.floor(signal.offset_s * rate_hz + 1e-6))
    first = math.floor(signal.start_s * rate_hz + 1e-6)
    count = math.ceil(signal.end_s * rate_hz - 1e-6) - first if len(signal.values) else 0
    values = np.empty((count, *signal.values.shape[1:]), dtype=np.float32)
    kernels = _build_kernels(max(1.0, signal.rate_hz / rate_hz))
    block_size = max(1, _BLOCK_WEIGHTS // kernels.shape[1])
    for begin in range(0, count, block_size):
        slots = np.arange(first + begin, first + min(begin + block_size, count), dtype=np.int64)
        values[begin : begin + block_size] = _apply_kernels(signal, (slots + 1) / rate_hz, kernels)
    return Signal(values, rate_hz, first=first)


@lru_cache(maxsize=16)
def _build_kernels(period: float) -> np.ndarray:
    """Weights from the oldest input sample to the newest, for each phase. `period` is the slower rate's, in samples."""
    half_width = _LOBE_COUNT * period
    phases = np.linspace(0, 1, math.ceil(_PHASE_COUNT / period) + 1)[:, None]
    distances = (half_width + phases - np.arange(math.ceil(2 * half_width), 0, -1)) / period
    weights = np.sinc(distances) * np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (distances / _LOBE_COUNT) ** 2, 0)))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _apply_kernels(signal: Signal, ends_s: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """The output samples of the slots that end at these times."""
    positions = (ends_s - signal.offset_s) * signal.rate_hz
    after_newest = np.ceil(positions - 1e-6)
    weights = kernels.take(np.rint((after_newest - positions) * (len(kernels) - 1)).astype(np.intp), 0, mode="clip")
    oldest = (after_newest - signal.first).astype(np.intp) - kernels.shape[1]
    # Before its start a signal is taken to hold its first value, so that the first window is not a gap.
    segment = signal.values.take(np.arange(oldest[0], oldest[-1] + kernels.shape[1]), axis=0, mode="clip")
    taps = sliding_window_view(np.ascontiguousarray(segment.T), kernels.shape[1], axis=-1)[..., oldest - oldest[0], :]
    newest = taps[..., -1].copy()
    with np.errstate(invalid="ignore", over="ignore"):
        taps -= newest[..., None]  # so that a level stays exact, and a large offset costs no precision
        taps *= weights
        return (newest + taps.sum(axis=-1)).T
