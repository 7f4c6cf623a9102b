"""Convert signals to µS, g and °C, and time columns to seconds."""

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError
from pulsegate.readers.names import TIME
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.unit_names import FACTORS, OHMS, get_quantity, is_unit_of, normalize_unit
from pulsegate.signals import timestamps
from pulsegate.signals.timestamps import DAY_S, TimestampKind

_ZEROS = {("temp", "f"): 32, ("temp", "k"): 273.15}
# A number that gives a date outside 2006 to 2063 counts from another epoch, such as 2000 or 1900.
_PLAUSIBLE_UNIX_RANGE_S = (1.136e9, 2.95e9)
# The range of the counts of 100 ns in .NET and in Windows file times, and their count at the Unix epoch.
_TICK_EPOCHS = {(6.33e17, 6.5e17): 621_355_968e9, (1.28e17, 1.45e17): 116_444_736e9}


def convert_units(signal: str, values: np.ndarray, unit: str, read_options: ReadOptions) -> np.ndarray:
    """Values in s, µS, g or °C. A unit in `read_options` overrides `unit`. With neither, nothing changes."""
    quantity = get_quantity(signal)
    if quantity == "bvp" and read_options.invert_pulse:
        return -values
    unit = normalize_unit(read_options.units.get(quantity, unit))
    if quantity not in FACTORS or not unit:
        return values
    if not is_unit_of(quantity, unit):
        valid_units = ", ".join([*FACTORS[quantity], *(OHMS if quantity == "eda" else ())])
        raise PulsegateError(
            f"{unit!r} is not a unit of {quantity}; specify one with --unit {quantity}=UNIT ({valid_units})"
        )
    if unit in OHMS:
        with np.errstate(divide="ignore", over="ignore"):
            return 1e6 / OHMS[unit] / values
    factor, zero = FACTORS[quantity][unit], _ZEROS.get((quantity, unit), 0)
    return values if (factor, zero) == (1, 0) else (values - zero) * factor


def convert_time_column(
    values: np.ndarray, kind: TimestampKind, unit: str, read_options: ReadOptions
) -> tuple[np.ndarray, TimestampKind]:
    """A time column in seconds, and its kind, which is "unix" only if it dates the samples. It may reuse `values`."""
    if len(values) == 0:
        return values, kind
    if not np.isfinite(values).all():
        raise PulsegateError(f"sample {np.argmin(np.isfinite(values)) + 1} has no timestamp")
    if kind == "number":
        values, kind = _convert_numbers(values, normalize_unit(read_options.units.get(TIME, unit)), read_options)
    zone = timestamps.find_zone(read_options.timezone)
    if kind == "local" and zone:
        return timestamps.localize_timestamps(values, zone), "unix"
    if kind == "clock":
        timestamps.unwrap_clock_times(values)
    if kind in ("local", "clock"):
        timestamps.remove_clock_changes(values)
    return values, kind


def _convert_numbers(values: np.ndarray, unit: str, read_options: ReadOptions) -> tuple[np.ndarray, TimestampKind]:
    """Without a unit, only the magnitude of the numbers can show one other than seconds."""
    sample = np.sort(values[:: len(values) // 100 + 1])
    lower, median, upper = (float(sample[len(sample) * quarter // 4]) for quarter in (1, 2, 3))
    is_too_dense = len(values) > 8 and 0 < upper - lower < len(values) / 2 / limits.RATE_HZ
    if unit == "d" or (not unit and is_too_dense):
        if (median_s := timestamps.convert_serial_date(median)) is not None:
            return (values - median) * DAY_S + median_s, "local"
        if 0 <= median < 2:
            return values * DAY_S, "clock"
    if unit in ("ms", "us") and median < 2**32:  # a microcontroller's counter overflows
        modulus = 2.0 ** np.ceil(np.log2(max(values.max(), 1) + 1))
        values[1:] += modulus * np.cumsum(np.diff(values) < -0.99 * modulus) * (modulus in (2**16, 2**24, 2**32))
    if unit:
        values = convert_units(TIME, values, unit, read_options)
        median *= FACTORS[TIME][unit]
    elif epoch := next((ticks for (low, high), ticks in _TICK_EPOCHS.items() if low < median < high), None):
        return (values - epoch) * 1e-7, "local"
    elif (unit_s := timestamps.get_unix_unit_s(median) or 1) != 1:
        values *= unit_s
        median *= unit_s
    return values, "unix" if _PLAUSIBLE_UNIX_RANGE_S[0] < median < _PLAUSIBLE_UNIX_RANGE_S[1] else "number"
