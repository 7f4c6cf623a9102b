"""Detect a pulse rate that is really the rhythm of the arm, which moves blood and the sensor alike."""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.frames import FRAME_RATE_HZ, decimate_channels
from pulsegate.features.motion import get_acceleration_axes
from pulsegate.features.spectra import compute_power, compute_spectra
from pulsegate.signals.filters import split_frames
from pulsegate.signals.recording import Signal
from pulsegate.signals.windows import WINDOW_S, tile_windows

_HALF_WIDTH_HZ = 0.1
_BACKGROUND_HALF_WIDTH_HZ = 0.5
_MAX_FREQUENCY_HZ = 4.1
_MIN_RMS_G = 0.05
_MIN_LINE_FRACTION = 0.5  # of the power within the background's half-width; a flat spectrum has 0.2


def detect_cadence(acc: Signal, ends_s: np.ndarray, duration_s: int, rates_hz: np.ndarray) -> np.ndarray:
    """Return whether the acceleration in the `duration_s` before each end has a strong spectral line at `rates_hz`.

    `acc` is at its standard rate. The spectrum of a long window is the mean of its segments', which windows share.
    """
    segment_s = min(duration_s, WINDOW_S)
    segment_ends_s, segments = tile_windows(ends_s, duration_s, segment_s)
    start_s, length = int(segment_ends_s[0]) - segment_s, segment_s * FRAME_RATE_HZ
    axes_g = decimate_channels(get_acceleration_axes(acc, start_s, int(ends_s[-1])), acc.rate_hz)
    frames_g = split_frames(axes_g, length, FRAME_RATE_HZ)[:, segment_ends_s - segment_s - start_s]
    frames_g -= statistics.compute_mean(frames_g).astype(np.float32)[..., None]
    spectra = compute_spectra(statistics.fill_missing(frames_g), length, np.sqrt(2) / length)
    power = compute_power(spectra[..., : int(_MAX_FREQUENCY_HZ * segment_s)]).sum(axis=0)[segments].mean(axis=1)
    distances_hz = np.abs(np.arange(power.shape[1]) / segment_s - rates_hz[:, None])
    line, background = (
        (power * (distances_hz <= width_hz)).sum(axis=1) for width_hz in (_HALF_WIDTH_HZ, _BACKGROUND_HALF_WIDTH_HZ)
    )
    return (line > _MIN_RMS_G**2) & (line > _MIN_LINE_FRACTION * background)
