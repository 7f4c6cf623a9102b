"""What the accelerometer shows: rhythmic motion, and with the thermometer, a band that nobody wears."""

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.frames import HISTORY_S, SlopeFrames, compute_frame_power, get_frame_span
from pulsegate.signals.filters import compute_moving_sum
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import WINDOW_S

_FRAME_S = 8
_CADENCE_BINS = slice(5, 30)  # 0.6 to 3.6 Hz
_NEIGHBOR_BINS = 4  # on each side, which a spectral line must exceed
_MIN_MOVEMENT_G = 0.022  # RMS between samples; below it, the heartbeat itself shows as a line
_DURATIONS_S = np.array([[WINDOW_S], [75], [HISTORY_S]])
_MIN_PROMINENCES = {2: 2.8, 4: 2.0, 7: 1.4, 8: 1.4, 22: 0.9, 23: 0.9, 54: 0.5}  # by frame count: noise averages out
_MAX_SPIKE_G = 0.5
_MAX_ACCELERATION_G = 16
_MAX_AMBIENT_C = 25
_MAX_STILL_G = 0.02  # standard deviation of an axis; an E4's resolution is 0.016 g


def detect_rhythmic_motion(acc: Signal, ends_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each window shows pedaling, walking or running, and whether half of its frames have acceleration.

    These leave a persistent line in the spectrum. Gestures may be larger, but they are aperiodic.
    """
    frames = SlopeFrames(_repair_samples(acc, *get_frame_span(ends_s)), acc.rate_hz, ends_s, _FRAME_S)
    slopes, length = frames.slopes.copy(), frames.slopes.shape[-1]
    sample_counts = np.full(slopes.shape[1], length)
    if (is_missing := np.isnan(slopes)).any():
        slopes[is_missing] = 0
        sample_counts -= is_missing.sum(axis=-1).min(axis=0)
    is_moving = np.einsum("afs,afs->af", slopes, slopes).sum(axis=0) > sample_counts * _MIN_MOVEMENT_G**2
    prominences = np.zeros((_CADENCE_BINS.stop - _CADENCE_BINS.start, len(is_moving)))
    if is_moving.any():
        neighbors = slice(_CADENCE_BINS.start - _NEIGHBOR_BINS, _CADENCE_BINS.stop + _NEIGHBOR_BINS)
        spectra = np.log(compute_frame_power(slopes[:, is_moving]).sum(axis=0)[:, neighbors] + 1e-5).T
        width = 2 * _NEIGHBOR_BINS + 1
        prominences[:, is_moving] = spectra[_NEIGHBOR_BINS:-_NEIGHBOR_BINS] - compute_moving_sum(spectra, width) / width
    prominences[:, sample_counts < length / 2] = np.nan

    selected = frames.select_frames(_DURATIONS_S)
    frame_counts = selected.count_values(prominences[0])
    thresholds = np.interp(frame_counts, list(_MIN_PROMINENCES), list(_MIN_PROMINENCES.values()), np.inf)
    return (selected.compute_mean(prominences).max(axis=0) > thresholds).any(axis=0), frame_counts[0] >= 4


def detect_off_wrist(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """Whether the band is at room temperature and still throughout each window. False without both sensors."""
    is_off_wrist = np.zeros(len(ends_s), dtype=bool)
    if "temp" not in recording.signals or "acc" not in recording.signals or not len(ends_s):
        return is_off_wrist
    temp = recording.signals["temp"].slice(ends_s[0] - WINDOW_S - 1, ends_s[-1])
    if (temp.values < _MAX_AMBIENT_C).any():
        is_cold = statistics.compute_mean(statistics.mask_infinite(temp.windows(ends_s, WINDOW_S))) < _MAX_AMBIENT_C
        axes_g = statistics.mask_infinite(recording.signals["acc"].windows(ends_s[is_cold], WINDOW_S))
        stds_g = statistics.compute_std(np.ascontiguousarray(np.atleast_3d(axes_g).swapaxes(1, 2)))
        is_off_wrist[is_cold] = stds_g.max(axis=1) < _MAX_STILL_G
    return is_off_wrist


def get_acceleration_axes(acc: Signal, start_s: float, end_s: float) -> np.ndarray:
    """A copy of the samples as (axes, samples), with NaN for any that is impossible."""
    # With interleaved channels, every later operation would run along an axis of 3, at a third of the speed.
    axes_g = np.array(acc.get_segment(start_s, end_s).T, order="C", ndmin=2)
    # Gravity never vanishes, so zero on every axis is a logger's placeholder for a lost sample.
    axes_g[(np.abs(axes_g) > _MAX_ACCELERATION_G) | (axes_g == 0).all(axis=0)] = np.nan
    return axes_g


def _repair_samples(acc: Signal, start_s: int, end_s: int) -> np.ndarray:
    """Replace isolated spikes and missing samples with a median of three, which delays the signal by one sample."""
    axes_g = get_acceleration_axes(acc, start_s - 2 / acc.rate_hz, end_s)
    previous, middle, following = axes_g[:, :-2], axes_g[:, 1:-1], axes_g[:, 2:]
    median = np.fmax(np.fmin(previous, following), np.fmin(np.fmax(previous, following), middle))
    return np.where(np.abs(middle - median) <= _MAX_SPIKE_G, middle, median)
