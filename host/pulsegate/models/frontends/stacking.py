"""The inputs of the `stacking` recipe: statistics of the body, of its motion and of the environment."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsegate.features import heart, hrv, quality, statistics
from pulsegate.features.named import name_features, validate_sensors
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.signals.recording import Recording, Signal

HORIZON_S = 120  # of the statistics: LF power needs two minutes
BODY = (*heart.SOURCES, "hr", "eda", "temp", "acc")
ENVIRONMENT = ("air_temp", "humidity", "co2", "voc", "light", "noise", "pressure", "uv")


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    """Every body sensor must be usable. One environmental sensor is enough, since rooms differ."""

    signals: tuple[str, ...]  # of the body
    optional_signals: tuple[str, ...]  # of the environment

    def __post_init__(self) -> None:
        validate_sensors(self.signals + self.optional_signals, BODY + ENVIRONMENT)

    def assess_quality(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        quality_flags = heart.assess_quality_with_ecg(recording, ends_s, self.signals)
        is_missing = [np.isnan(_get_histories(recording, name, ends_s)).all(axis=1) for name in self.optional_signals]
        if is_missing:
            quality_flags[np.all(is_missing, axis=0) & (quality_flags == quality.OK)] = "gap"
        return quality_flags

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        inputs: Arrays = {}
        for signal in self.signals + self.optional_signals:
            if signal in heart.SOURCES:
                beats = heart.detect_heartbeats(recording, signal, ends_s, HORIZON_S)
                inputs |= name_features("hr", statistics.summarize_values(60 / beats.normal_intervals_s))
                inputs |= name_features("hrv", hrv.compute_poincare(beats.normal_intervals_s))
                inputs |= name_features("hrv", hrv.compute_band_powers(beats.times_s, beats.normal_intervals_s))
            elif signal == "acc":
                inputs |= name_features(
                    "motion", statistics.summarize_values(_get_magnitude_histories(recording.signals[signal], ends_s))
                )
            else:
                inputs |= name_features(signal, statistics.summarize_values(_get_histories(recording, signal, ends_s)))
        return inputs


def _get_histories(recording: Recording, name: str, ends_s: np.ndarray) -> np.ndarray:
    if name not in recording.signals:
        return np.full((len(ends_s), 1), np.nan)
    signal = recording.signals[name]
    # An environmental sensor's period may exceed the horizon. Its last sample is then used.
    return statistics.mask_infinite(signal.windows(ends_s, max(HORIZON_S, 1 / signal.rate_hz)))


def _get_magnitude_histories(acc: Signal, ends_s: np.ndarray) -> np.ndarray:
    """Return the acceleration's magnitude, (windows, samples). Histories overlap, so it is computed once for all."""
    magnitudes = np.linalg.norm(statistics.mask_infinite(acc.get_segment(ends_s[0] - HORIZON_S, ends_s[-1])), axis=1)
    rate_hz = round(acc.rate_hz)
    return sliding_window_view(magnitudes, HORIZON_S * rate_hz)[(ends_s - ends_s[0]) * rate_hz]
