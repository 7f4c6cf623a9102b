"""The inputs of the `decision-fusion` recipe: for each sensor, 22 statistics in each sub-window."""

from dataclasses import dataclass

import numpy as np

from pulsegate.features import quality
from pulsegate.features.named import get_sensor, name_features, stack_features, validate_sensors
from pulsegate.features.polarity import get_rising_windows
from pulsegate.features.statistics import compute_waveform_statistics
from pulsegate.models import frontends
from pulsegate.models.frontends import Arrays
from pulsegate.signals.recording import Recording
from pulsegate.signals.resample import STANDARD_RATES_HZ, resample_signal
from pulsegate.signals.windows import MEMORY_S, WINDOW_S

SUB_WINDOW_COUNT = 3

_RATES_HZ = STANDARD_RATES_HZ | {"resp": 16.0}  # at a belt's own rate, the change between samples is mostly noise


@dataclass(frozen=True)
class FrontEnd(frontends.FrontEnd):
    """A sensor that cannot be used in a window has NaN for all its statistics there."""

    optional_signals: tuple[str, ...]

    signals = ()

    def __post_init__(self) -> None:
        validate_sensors(self.optional_signals, ("resp", "bvp", "eda", "temp"))

    def assess_quality(self, recording: Recording, ends_s: np.ndarray) -> np.ndarray:
        """`ok` where any sensor is, and otherwise the first one's reason.

        A thermometer still reads when the band lies on a table, so it counts only in a recording that has nothing else.
        """
        present = [name for name in self.optional_signals if name in recording.signals]
        deciding_sensors = [name for name in present if name != "temp"] or [
            "temp" if present else self.optional_signals[0]
        ]
        quality_flags = np.array([quality.assess_quality(recording, ends_s, [name]) for name in deciding_sensors])
        return np.where((quality_flags == quality.OK).any(axis=0), quality.OK, quality_flags[0])

    def compute_inputs(self, recording: Recording, ends_s: np.ndarray, baseline: Arrays | None) -> Arrays:
        inputs: Arrays = {}
        for name in self.optional_signals:
            rate_hz = _RATES_HZ[name]
            is_usable = quality.assess_quality(recording, ends_s, [name]) == quality.OK
            sub_windows = np.zeros((len(ends_s), SUB_WINDOW_COUNT, round(WINDOW_S * rate_hz) // SUB_WINDOW_COUNT))
            if is_usable.any():
                signal = resample_signal(recording.signals[name].slice(ends_s[0] - MEMORY_S, ends_s[-1]), rate_hz)
                usable_ends_s = ends_s[is_usable]
                windows = (
                    get_rising_windows(signal, usable_ends_s)
                    if name == "bvp"
                    else signal.windows(usable_ends_s, WINDOW_S)
                )
                sub_windows[is_usable] = windows.reshape(-1, *sub_windows.shape[1:])
            features = compute_waveform_statistics(sub_windows, rate_hz)
            inputs |= name_features(
                name, {key: np.where(is_usable[:, None], values, np.nan) for key, values in features.items()}
            )
        return inputs

    def list_signals_used(self, recording: Recording, inputs: Arrays, window_count: int) -> list[str]:
        names = np.array(self.optional_signals)
        tables = [stack_features(inputs, [key for key in inputs if get_sensor(key) == name]) for name in names]
        return ["+".join(names[mask]) for mask in np.column_stack([~np.isnan(table).all(axis=1) for table in tables])]
