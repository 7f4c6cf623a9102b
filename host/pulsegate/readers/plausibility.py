"""Check that a channel's values can be the signal that its label names."""

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.readers.unit_names import FACTORS
from pulsegate.signals.recording import Signal

_PLAUSIBLE_RANGES = {"eda": (0.0005, 100, "µS"), "acc": (0.5, 3, "g"), "temp": (-10, 55, "°C")}
_MIN_RATES_HZ = {"bvp": 10, "eda": 0.9, "ecg": 50, "acc": 5, "resp": 2, "temp": 0.01}
_HEART_RATE_RANGE_BPM = (30, 220)
_MIN_EXTREMA_PER_S = 1.2  # a waveform at 36 beats a minute has as many
_MAX_ZERO_OFFSET_US = 0.3  # a sensor that touches no skin may read this far below zero


def get_min_rate_hz(signal_name: str) -> float:
    return _MIN_RATES_HZ.get(signal_name, 1e-6)


def _sample_values(values: np.ndarray) -> np.ndarray:
    """Some values, or magnitudes for several axes, in ascending order. A sensor that is off gives zeros."""
    sample = values[:: len(values) // 2000 + 1]
    sample = np.hypot.reduce(sample, axis=1) if sample.ndim == 2 else sample
    return np.sort(sample[np.isfinite(sample) & (sample != 0)])


def validate_values(signal_name: str, values: np.ndarray) -> None:
    """Reject a signal whose median shows that it has another unit, or that it was detrended."""
    if signal_name not in _PLAUSIBLE_RANGES or len(sample := _sample_values(values)) == 0:
        return
    lowest, highest, unit = _PLAUSIBLE_RANGES[signal_name]
    median, low = sample[len(sample) // 2], sample[len(sample) // 20]
    if signal_name == "eda" and low < 0:
        if low < -_MAX_ZERO_OFFSET_US and median < -low / 4 and sample[-1 - len(sample) // 20] > _MAX_ZERO_OFFSET_US:
            raise PulsegateError(
                f"eda swings around zero, down to {low:.3g}, so it is detrended or standardized and no conductance; "
                "choose the raw channel with --column eda=NAME"
            )
        lowest = -_MAX_ZERO_OFFSET_US
    if not lowest <= median <= highest:
        raise PulsegateError(
            f"{signal_name} is typically {median:.4g} {unit}, which is not plausible; "
            f"specify its unit with --unit {signal_name}=UNIT"
        )


def infer_acceleration_factor(values: np.ndarray) -> float:
    """The factor to g for acceleration with no unit: on a body, its typical magnitude is that of gravity."""
    sample = _sample_values(values)
    median = sample[len(sample) // 2] if len(sample) else 1
    return next((factor for factor in FACTORS["acc"].values() if 0.85 < median * factor < 1.2), 1)


def may_be_heart_rate(values: np.ndarray) -> bool:
    """Whether a channel stays within the range of heart rates in beats per minute."""
    sample = _sample_values(values)
    low_bpm, high_bpm = _HEART_RATE_RANGE_BPM
    return len(sample) > 20 and low_bpm <= sample[len(sample) // 50] and sample[-1 - len(sample) // 50] <= high_bpm


def is_heart_rate(signal: Signal) -> bool:
    """Whether a channel that `may_be_heart_rate` changes too slowly to be a waveform."""
    if 0.1 < signal.rate_hz < _MIN_RATES_HZ["bvp"] / 2:
        return True
    steps = np.diff(signal.values)
    changes = np.flatnonzero(np.abs(steps) > 0)
    extrema_s = changes[1:][np.diff(steps[changes] > 0)] / signal.rate_hz
    # The most active 10 s decide, since a waveform may be flat for most of a recording.
    max_extremum_count = int(np.bincount((extrema_s // 10).astype(np.intp), minlength=1).max())
    return (
        len(changes) > 2 and len(signal.values) > 20 * signal.rate_hz and max_extremum_count < 10 * _MIN_EXTREMA_PER_S
    )
