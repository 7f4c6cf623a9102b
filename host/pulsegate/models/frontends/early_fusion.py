"""The inputs of the `early-fusion` recipe: ten features of the heart and six of skin conductance."""

from dataclasses import dataclass

import numpy as np

from pulsegate.features import heart, statistics
from pulsegate.features.hrv import compute_interval_features
from pulsegate.features.named import name_features, validate_sensors
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.signals.recording import Recording
from pulsegate.signals.windows import WINDOW_S

HORIZON_S = 90  # of the statistics; the spectra are of the window alone


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    signals: tuple[str, ...]  # ecg or bvp, or eda, or one of each

    def __post_init__(self) -> None:
        validate_sensors(self.signals, (*heart.SOURCES, "eda"))

    def assess_quality(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        return heart.assess_quality_with_ecg(recording, ends_s, self.signals)

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        inputs: Arrays = {}
        for signal in self.signals:
            compute = _compute_eda_features if signal == "eda" else _compute_heart_features
            inputs |= name_features(signal, compute(recording, signal, ends_s))
        return inputs


def _compute_heart_features(recording: Recording, name: str, ends_s: np.ndarray) -> Arrays:
    beats = heart.detect_heartbeats(recording, name, ends_s, HORIZON_S)
    power = statistics.compute_power_spectrum(heart.get_waveforms(recording, name, ends_s))
    features = compute_interval_features(beats.normal_intervals_s)
    minutes = -np.fmin.reduce(beats.times_s, axis=1) / 60  # less than the horizon at the start of a recording
    return features | {
        "nn50": statistics.divide_safely(features["nn50"], minutes),
        "spectral_entropy": statistics.compute_entropy(power),
        "spectral_power": power.sum(axis=1),
    }


def _compute_eda_features(recording: Recording, name: str, ends_s: np.ndarray) -> Arrays:
    histories = statistics.mask_infinite(recording.signals[name].windows(ends_s, HORIZON_S))
    windows = statistics.mask_infinite(recording.signals[name].windows(ends_s, WINDOW_S))
    moments = statistics.compute_central_moments(histories, 4)
    return {
        "mean": statistics.compute_mean(histories),
        "max": np.fmax.reduce(histories, axis=1),
        "std": np.sqrt(moments[2]),
        "variance": moments[2],
        "kurtosis": statistics.standardize_moment(moments, 4),
        "spectral_entropy": statistics.compute_entropy(statistics.compute_power_spectrum(windows)),
    }
