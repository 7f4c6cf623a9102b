"""The LSTM-GRU network's input: all signals resampled to one time base, as one sequence.

The paper interpolates raw signals. A sequence that fits the engine is far too slow for a pulse wave, so the pulse goes
in as measures of its beats, none of which depends on the device's scale.
"""

from dataclasses import dataclass

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.features.bvp import BvpAnalysis, map_bvp_windows
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.windows import WINDOW_S

_EDA_SLOPE_SCALE = 0.002  # 0.2% a second; steeper slopes are compressed, so that they do not dominate
_EDA_FLOOR_US = 0.01
_ACC_FLOOR_G = 0.005
_DEFAULT_BEAT = {"intervals_s": 0.8, "steepness": -1.3, "correlations": 0.8}  # for a window with no clean beat


def _split_seconds(signal: Signal, ends_s: np.ndarray) -> np.ndarray:
    """(windows, seconds, the samples of each second[, channels])"""
    windows = signal.windows(ends_s, WINDOW_S).astype(np.float64)
    return windows.reshape(len(windows), WINDOW_S, -1, *windows.shape[2:])


def _compute_bvp_channels(bvp: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    """Each beat's interval, steepness and correlation with the previous beat, interpolated linearly between beats."""
    return list(map_bvp_windows(bvp, ends_s, _interpolate_beats).values())


def _interpolate_beats(analysis: BvpAnalysis, ends_s: np.ndarray) -> Arrays:
    beats, centers_s = analysis.select_beats(ends_s), np.arange(-WINDOW_S, 0) + 0.5
    channels = {name: np.full((len(ends_s), WINDOW_S), default) for name, default in _DEFAULT_BEAT.items()}
    for name, channel in channels.items():
        series = getattr(analysis, name)
        for row, begin, end, end_s in zip(channel, beats.begin, beats.end, ends_s, strict=True):
            indices = begin + np.flatnonzero(np.isfinite(series[begin:end]))
            if len(indices):
                row[:] = np.interp(centers_s, analysis.beats_s[indices] - end_s, series[indices])
    return channels


def _compute_eda_channels(eda: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    """The log level, and its slope."""
    level = np.log(np.maximum(_split_seconds(eda, ends_s).mean(axis=2), _EDA_FLOOR_US))
    return [level, np.arcsinh(np.gradient(level, axis=1) / _EDA_SLOPE_SCALE)]


def _compute_temp_channels(temp: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    return [_split_seconds(temp, ends_s).mean(axis=2)]


def _compute_acc_channels(acc: Signal, ends_s: np.ndarray) -> list[np.ndarray]:
    """The three axes, and the log of their standard deviation within each second."""
    seconds = _split_seconds(acc, ends_s)
    return [*np.moveaxis(seconds.mean(axis=2), 2, 0), np.log(seconds.std(axis=2).sum(axis=2) + _ACC_FLOOR_G)]


_CHANNEL_FUNCTIONS = {
    "bvp": _compute_bvp_channels,
    "eda": _compute_eda_channels,
    "temp": _compute_temp_channels,
    "acc": _compute_acc_channels,
}
CHANNELS = {"bvp": 3, "eda": 2, "temp": 1, "acc": 4}


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    """Gives `sequence`, with a step for each second of the window and the channels of each signal in turn.

    Training sets each channel's mean and standard deviation. They are applied here, since the engine's input has one
    scale for all channels, and a temperature would leave few quantization steps for the others.
    """

    signals: tuple[str, ...] = ("bvp", "eda")
    means: tuple[float, ...] = (0.0,)
    spreads: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        if not self.signals or not set(self.signals) <= set(CHANNELS):
            raise PulsegateError(
                f"lstm-gru needs one or more of the signals {', '.join(CHANNELS)}, got {list(self.signals)}"
            )
        scaling = np.array([self.means, self.spreads], dtype=np.float64)
        is_valid_shape = scaling.shape in ((2, 1), (2, sum(CHANNELS[name] for name in self.signals)))
        if not (is_valid_shape and np.isfinite(scaling).all() and (scaling[1] > 0).all()):
            raise PulsegateError("lstm-gru needs a mean and a positive spread for each channel")

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        channels = [
            channel for name in self.signals for channel in _CHANNEL_FUNCTIONS[name](recording.signals[name], ends_s)
        ]
        return self.standardize_sequences(np.stack(channels, axis=2).astype(np.float32))

    def standardize_sequences(self, sequences: np.ndarray) -> Arrays:
        return {"sequence": ((sequences - self.means) / self.spreads).astype(np.float32)}
