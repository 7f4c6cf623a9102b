"""Beats, skin conductance responses and heart rate for the pages. Only this module calls the analyses of features/."""

from dataclasses import dataclass

import numpy as np

from pulsegate.features.eda import MIN_SCR_US, analyze_eda
from pulsegate.features.eda_quality import detect_invalid_eda
from pulsegate.features.heart import MIN_ECG_RATE_HZ, list_beats, measure_heart
from pulsegate.signals.recording import Recording
from pulsegate.signals.resample import STANDARD_RATES_HZ, resample_signal, resample_to_standard_rates
from pulsegate.signals.windows import STEP_S, WINDOW_S


@dataclass(frozen=True)
class Events:
    times_s: np.ndarray  # ascending
    is_rejected: np.ndarray
    values: np.ndarray  # a beat's interval in seconds, NaN if invalid; a response's amplitude in µS


def _select_measurable_signals(recording: Recording) -> Recording:
    """Resample to the standard rates, without an ECG that is too slow for beat detection: a page still draws that."""
    signals = recording.signals.items()
    measurable = {name: signal for name, signal in signals if name != "ecg" or signal.rate_hz >= MIN_ECG_RATE_HZ}
    return resample_to_standard_rates(Recording(recording.name, measurable))


def find_beat_events(recording: Recording, source: str) -> Events:
    """Return the beats of the signal `source`. Acceleration rejects those that follow the arm's movement."""
    signals = {name: signal for name, signal in recording.signals.items() if name in (source, "acc")}
    beats = list_beats(_select_measurable_signals(Recording(recording.name, signals)))
    is_rejected = beats["status"] == "rejected"
    return Events(beats["time_s"], is_rejected, np.where(is_rejected, np.nan, beats["interval_ms"] / 1000))


def find_scr_events(recording: Recording) -> Events:
    """Return the SCRs. One is rejected if it is an artifact, or if the window around its peak is not valid EDA."""
    eda = resample_signal(recording.signals["eda"], STANDARD_RATES_HZ["eda"])
    analysis = analyze_eda(eda)
    is_scr = analysis.amplitudes_us >= MIN_SCR_US
    times_s, is_rejected = analysis.peak_times_s[is_scr], analysis.is_artifact[is_scr]
    if len(times_s):
        centered_ends_s = np.minimum(STEP_S * np.rint(times_s / STEP_S) + WINDOW_S // 2, eda.end_s)
        ends_s, indices = np.unique(np.maximum(centered_ends_s, WINDOW_S).astype(np.int64), return_inverse=True)
        is_rejected |= detect_invalid_eda(eda, ends_s)[indices]
    return Events(times_s, is_rejected, analysis.amplitudes_us[is_scr])


def measure_heart_rate_bpm(recording: Recording, end_s: int) -> float | None:
    measures = measure_heart(_select_measurable_signals(recording), np.array([end_s]), WINDOW_S)
    rate_bpm = float(measures["heart_rate_bpm"][0])
    return rate_bpm if np.isfinite(rate_bpm) else None
