"""Exercise without an accelerometer, from its effects on the pulse and on skin conductance.

Exercise and stress both raise the heart rate and the skin conductance. Only exercise also shakes the electrodes without
pause, while the pulse stays rhythmic; gestures come in bursts, and mask the pulse. The pulse alone does not tell the
two apart, so there is one detector for both signals and one for skin conductance.
"""

from collections.abc import Mapping

import numpy as np

from pulsegate.features import statistics
from pulsegate.features.detectors import load_detector
from pulsegate.features.eda_artifacts import LOG_OFFSET_US
from pulsegate.features.frames import HISTORY_S, SlopeFrames, compute_frame_power, get_frame_span
from pulsegate.features.ranges import IndexRanges
from pulsegate.signals.filters import compute_increments
from pulsegate.signals.recording import Recording, Signal

_FRAME_S = 8
_PULSE_BINS = slice(4, 40)  # 0.5 to 4.9 Hz
_MIN_HISTORY_S = 50
_MIN_FRAME_COUNT = 15  # in that time
_MIN_LOG_CURVATURE = -6.3  # smoother skin conductance is not shaken, however high it is


def detect_exercise(recording: Recording, ends_s: np.ndarray, is_valid: Mapping[str, np.ndarray]) -> np.ndarray:
    """Whether the history of each window resembles exercise. `is_valid` says where bvp and eda may be used."""
    if "eda" not in is_valid or not is_valid["eda"].any():
        return np.zeros(len(ends_s), dtype=bool)
    eda_features = compute_exercise_features(recording, ends_s, "eda")
    if not (is_shaken := is_valid["eda"] & (eda_features[:, -1] > _MIN_LOG_CURVATURE)).any():
        return is_shaken
    logits = load_detector("exercise_eda").compute_logits(eda_features)
    if "bvp" in is_valid:
        features = np.hstack([compute_exercise_features(recording, ends_s, "bvp"), eda_features])
        logits = np.where(is_valid["bvp"], load_detector("exercise_bvp_eda").compute_logits(features), logits)
    return is_shaken & (logits > 0)


def compute_exercise_features(recording: Recording, ends_s: np.ndarray, name: str) -> np.ndarray:
    """(windows, features) of bvp or eda at its standard rate. NaN where the history is too short."""
    compute_features = {"bvp": _compute_bvp_features, "eda": _compute_eda_features}[name]
    return np.column_stack(compute_features(recording.signals[name], ends_s))


def _compute_bvp_features(bvp: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    """The spectral centroid, and how peaked each frame's spectrum and their mean are. Scale and polarity cancel."""
    samples = statistics.mask_infinite(bvp.get_segment(*get_frame_span(ends_s)))
    frames = SlopeFrames(samples[None], bvp.rate_hz, ends_s, _FRAME_S)
    power = compute_frame_power(frames.slopes[0])[:, _PULSE_BINS]
    fractions = statistics.divide_safely(power, power.sum(axis=1, keepdims=True))
    log_frequencies = np.log(np.arange(_PULSE_BINS.start, _PULSE_BINS.stop) / _FRAME_S)
    history = frames.select_frames(HISTORY_S)
    by_frame = [(fractions * log_frequencies).sum(axis=1), np.log(fractions.max(axis=1))]
    centroid, frame_peak = history.compute_mean(np.array(by_frame), _MIN_FRAME_COUNT)
    return [centroid, frame_peak, np.log(history.compute_mean(fractions.T).max(axis=0))]


def _compute_eda_features(eda: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    """The mean logarithms of the level, of its relative slope and of its relative curvature."""
    level = np.log(np.maximum(statistics.mask_infinite(eda.values), 0) + LOG_OFFSET_US)
    slope = compute_increments(level)
    curvature = compute_increments(slope)
    times_s = eda.start_s + np.arange(len(level)) / eda.rate_hz
    # A mean of logarithms is high only if the signal is rough all the time.
    series = np.array([level, np.log(np.abs(slope) + 1e-4), np.log(np.abs(curvature) + 1e-4)])
    history = IndexRanges.from_times(times_s, ends_s - HISTORY_S + 1, ends_s)
    return list(history.compute_mean(series, round(_MIN_HISTORY_S * eda.rate_hz)))
