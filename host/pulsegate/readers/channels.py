"""A channel as its file has it, and its conversion to an evenly spaced signal in the standard unit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.readers.columns import Column
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.plausibility import get_min_rate_hz, infer_acceleration_factor, validate_values
from pulsegate.readers.unit_names import get_quantity
from pulsegate.readers.units import convert_units
from pulsegate.signals.recording import Signal
from pulsegate.signals.sample_grid import Grid, build_signal_from_timestamps, find_grid, find_uniform_grid

_MIN_REMOVED_OFFSET = 1000


@dataclass(frozen=True, eq=False)
class Channel:
    """It has either `times_s`, or `rate_hz` and `start_s`. A rate in the read options stands in for both."""

    column: Column
    values: np.ndarray
    times_s: np.ndarray | None = None
    rate_hz: float | None = None
    start_s: float | None = None

    @property
    def is_timed(self) -> bool:
        return self.times_s is not None or self.start_s is not None


class SignalBuilder:
    """Converts channels. The columns of a table have the same timestamps, whose grid is found once."""

    def __init__(self, read_options: ReadOptions) -> None:
        self._read_options = read_options
        self._latest: tuple[np.ndarray, Grid] | None = None

    def build_signal(self, channel: Channel) -> Signal:
        """The signal, with its offset on the channel's clock. `validate_signal` checks it."""
        name, values = channel.column.signal, channel.values
        if len(values) == 0:
            raise PulsegateError("no samples")
        expected_shape = (len(values), 3) if name == "acc" else (len(values),)
        if values.shape != expected_shape and name != "eeg":
            raise PulsegateError(f"{name} has the shape {values.shape}, expected {expected_shape}")
        with np.errstate(over="ignore", invalid="ignore"):
            values = convert_units(name, values, channel.column.unit, self._read_options)
            values = _remove_offset(values) if name == "bvp" else np.asarray(values, dtype=np.float32)
        if channel.times_s is not None:
            return self._space_evenly(channel.times_s, values)
        rate_hz = self._read_options.get_rate_hz(get_quantity(name)) if channel.rate_hz is None else channel.rate_hz
        if rate_hz is None:
            raise PulsegateError(f"no timestamps and no rate; specify the rate with --rate {get_quantity(name)}=HZ")
        return Signal(values, float(rate_hz), channel.start_s or 0.0)

    def _space_evenly(self, times_s: np.ndarray, values: np.ndarray) -> Signal:
        is_filled = ~np.isnan(values if values.ndim == 1 else values[:, 0])
        filled_fraction = np.count_nonzero(is_filled) / len(is_filled)
        if filled_fraction == 0:
            raise PulsegateError("no samples")
        # An empty cell is a lost sample, unless its row is there for a faster signal or for another sensor.
        if filled_fraction < 0.9 or (filled_fraction < 0.999 and find_uniform_grid(times_s) is None):
            indices = is_filled.nonzero()[0]
            if filled_fraction < 0.9 or np.mean(np.diff(indices) == 2) > (1 - filled_fraction) / 4 > 2 / len(values):
                return build_signal_from_timestamps(times_s[indices], values[indices])
        if self._latest is None or self._latest[0] is not times_s:
            self._latest = None  # frees its memory before the next is made
            self._latest = times_s, find_grid(times_s, values)
        return self._latest[1].build_signal(values)


def validate_signal(column: Column, signal: Signal, read_options: ReadOptions) -> Signal:
    """Check the rate and the values. Acceleration with no unit gets the unit that gravity shows."""
    name = column.signal
    if not get_min_rate_hz(name) <= signal.rate_hz <= limits.RATE_HZ:
        advice = "; if its timestamps are in milliseconds, give --unit time=ms" if signal.rate_hz > 0 else ""
        raise PulsegateError(f"a rate of {signal.rate_hz:.4g} Hz is not plausible for {name}{advice}")
    # A rate that is given for all signals may well not fit the slower ones.
    requested_hz = read_options.get_rate_hz(name) if name in read_options.rates_hz or name == "bvp" else None
    if requested_hz and not math.isclose(requested_hz, signal.rate_hz, rel_tol=0.02):
        raise PulsegateError(f"the file shows a rate of {signal.rate_hz:.4g} Hz, not the {requested_hz:g} Hz of --rate")
    with np.errstate(over="ignore", invalid="ignore"):
        if name == "acc" and not column.unit and name not in read_options.units:
            signal = replace(signal, values=signal.values * np.float32(infer_acceleration_factor(signal.values)))
        validate_values(name, signal.values)
    return signal


def _remove_offset(bvp: np.ndarray) -> np.ndarray:
    """Subtract a round offset from raw light intensity, on top of which float32 could not resolve the pulse."""
    first_values = bvp[:1024]
    first_values = np.sort(first_values[np.isfinite(first_values)])
    median = float(first_values[len(first_values) // 2]) if len(first_values) else 0.0
    offset = float(f"{median:.2g}") if abs(median) > _MIN_REMOVED_OFFSET else 0.0
    return np.subtract(bvp, offset, out=np.empty(len(bvp), dtype=np.float32))
