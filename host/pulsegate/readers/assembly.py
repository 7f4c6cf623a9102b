"""Assemble a recording from a file's channels: one channel for each signal, all on one clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pulsegate.core import limits
from pulsegate.core.errors import PulsegateError, issue_warning, wrap_errors
from pulsegate.readers import names
from pulsegate.readers.channels import Channel, SignalBuilder, validate_signal
from pulsegate.readers.columns import Column, choose_columns
from pulsegate.readers.damage import warn_of_negative_eda, warn_on_error
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.plausibility import is_heart_rate, may_be_heart_rate
from pulsegate.signals.recording import MAIN_SIGNALS, Recording, Signal
from pulsegate.signals.sample_order import repair_timestamps
from pulsegate.signals.timestamps import get_unix_unit_s

# The first of a table's columns decides which rows are duplicates, so those that vary most come first.
_BUILD_ORDER = {"bvp": 0, "ecg": 1, "acc_x": 2, "resp": 3, "eda": 4}


def assemble_recording(
    name: str, channels: list[Channel], read_options: ReadOptions, tags_s: Sequence[float] = (), is_dated: bool = True
) -> Recording:
    """The channels' times and `tags_s` are on one clock, which may be Unix time if `is_dated`.

    `channels` is emptied, so that each one's memory is free as soon as it has become a signal.
    """
    chosen = _choose_channels(name, channels, read_options)
    channels.clear()
    columns = {signal_name: channel.column for signal_name, channel in chosen.items()}
    signals, first_row_times_s, builder = {}, [], SignalBuilder(read_options)
    for signal_name in sorted(chosen, key=lambda key: _BUILD_ORDER.get(key, len(_BUILD_ORDER))):
        channel = chosen.pop(signal_name)
        with (
            warn_on_error(name, signal_name not in MAIN_SIGNALS and len(columns) > 1),
            wrap_errors(str(channel.column)),
        ):
            signals[signal_name] = builder.build_signal(channel)
            if channel.times_s is not None and np.isnan(channel.values[[0, -1]]).any():
                # A table starts at its first row, even if that row's cells are empty.
                first_row_times_s.append(_find_first_time_s(channel.times_s))
    _stack_axes(signals, columns)
    valid_signals = {}
    for signal_name, column in columns.items():
        if signal_name in signals:
            with warn_on_error(name, signal_name not in MAIN_SIGNALS and len(signals) > 1), wrap_errors(str(column)):
                valid_signals[signal_name] = validate_signal(column, signals[signal_name], read_options)
    if not valid_signals:
        raise PulsegateError("no usable signal; choose a column with --column bvp=NAME")
    origin_s = float(min(first_row_times_s + [signal.offset_s for signal in valid_signals.values()]))
    recording = Recording(
        name,
        # Unix times in float64 are accurate to a quarter of a microsecond, and that noise should move no sample.
        {key: replace(signal, offset_s=round(signal.offset_s - origin_s, 6)) for key, signal in valid_signals.items()},
        origin_s if is_dated and get_unix_unit_s(origin_s) == 1 else None,
        tuple(sorted(tag_s - origin_s for tag_s in tags_s)),
        {signal_name: str(columns[signal_name]) for signal_name in valid_signals},
    )
    _validate_extent(recording)
    if "eda" in valid_signals:
        warn_of_assumed_unit(columns["eda"], read_options)
        warn_of_negative_eda(recording)
    return recording


def _find_first_time_s(times_s: np.ndarray) -> float:
    first_s, last_s, min_s = times_s[0], times_s[-1], times_s.min()
    return float(
        min_s if min_s == first_s and last_s - first_s < limits.RECORDING_S else repair_timestamps(times_s).min()
    )


def warn_of_assumed_unit(column: Column, read_options: ReadOptions) -> None:
    """Programs call both a conductance and a resistance GSR."""
    if column.signal == "eda" and not column.unit and "eda" not in read_options.units:
        issue_warning(f"{column} has no unit and is read as µS; if it is a resistance, give --unit eda=kOhm")


def _choose_channels(name: str, channels: Sequence[Channel], read_options: ReadOptions) -> dict[str, Channel]:
    empty_channels = [channel for channel in channels if _is_empty(channel.values)]
    if len(empty_channels) < len(channels):  # as the column of a sensor that was not connected is
        channels = [channel for channel in channels if channel not in empty_channels]
    channels = [_relabel_heart_rate(channel, read_options) for channel in channels]
    columns = choose_columns([channel.column for channel in channels], read_options)
    for signal_name, requested in read_options.columns.items():
        if signal_name not in (*columns, names.TIME):
            raise PulsegateError(f"no column, channel or file {requested!r} with samples for {signal_name}")
    for column in {channel.column.signal: channel.column for channel in empty_channels}.values():
        if column.signal not in columns:
            issue_warning(f"{name}: a part is left out: {column} has no samples")
    chosen = {
        signal_name: next(channel for channel in channels if channel.column is column)
        for signal_name, column in columns.items()
    }
    if "hr" in chosen and not {"bvp", "ecg"} & chosen.keys() and names.identify_label(columns["hr"].label)[0] != "hr":
        issue_warning(f"{name}: {columns['hr']} holds a heart rate, not a waveform, and is read as hr")
    untimed = [channel.column for channel in chosen.values() if not channel.is_timed]
    if 0 < len(untimed) < len(chosen):
        raise PulsegateError(f"{untimed[0]} has no timestamps, so it cannot be aligned with the other signals")
    return chosen


def _is_empty(values: np.ndarray) -> bool:
    return bool(np.isnan(values[:1024]).all() and np.isnan(values).all())


def _relabel_heart_rate(channel: Channel, read_options: ReadOptions) -> Channel:
    name = channel.column.signal
    if name not in ("bvp", "ecg") or name in read_options.columns or not may_be_heart_rate(channel.values):
        return channel
    with wrap_errors(str(channel.column)):
        signal = SignalBuilder(replace(read_options, invert_pulse=False)).build_signal(channel)
    if not is_heart_rate(signal):
        return channel
    rate_hz = None if channel.times_s is not None else signal.rate_hz
    return replace(channel, column=replace(channel.column, signal="hr", penalty=9), rate_hz=rate_hz)


def _stack_axes(signals: dict[str, Signal], columns: dict[str, Column]) -> None:
    """Replace three axes by one signal, on the grid of the first. Each may come from a stream of its own."""
    axes = [signals.pop(axis) for axis in names.AXES if axis in signals]
    if not axes:
        return
    first, first_column = axes[0], next(columns[axis] for axis in names.AXES if axis in columns)
    if len(axes) < len(names.AXES):
        issue_warning(f"left out {first_column}: acceleration needs three axes")
        return
    values = np.empty((len(first.values), len(axes)), dtype=np.float32)
    for index, axis in enumerate(axes):
        if (axis.offset_s, axis.rate_hz, len(axis.values)) == (first.offset_s, first.rate_hz, len(first.values)):
            values[:, index] = axis.values
        else:
            positions = (first.offset_s - axis.offset_s + np.arange(len(values)) / first.rate_hz) * axis.rate_hz
            values[:, index] = axis.values.take(np.rint(positions).astype(np.intp), mode="clip")
            values[np.abs(positions - len(axis.values) / 2) > len(axis.values) / 2 + axis.rate_hz, index] = np.nan
    signals["acc"], columns["acc"] = replace(first, values=values), replace(first_column, signal="acc")


def _validate_extent(recording: Recording) -> None:
    signals = {name: signal for name, signal in recording.signals.items() if name in MAIN_SIGNALS}
    if signals and max(one.start_s for one in signals.values()) >= min(one.end_s for one in signals.values()):
        raise PulsegateError(f"{' and '.join(signals)} cover different times, with none in common")
    limits.check_extent(recording.duration_s, sum(signal.values.size for signal in recording.signals.values()))
