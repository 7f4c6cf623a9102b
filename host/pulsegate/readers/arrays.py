"""NumPy arrays by name, and pandas frames. pandas itself is not needed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.readers import names
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import choose_columns, identify_columns, reject_unrecognized
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.units import convert_time_column
from pulsegate.signals.recording import Recording
from pulsegate.signals.timestamps import TimestampColumnParser, TimestampKind, convert_datetime64


def read_recording(name: str, table: Mapping[Any, Any] | Any, read_options: ReadOptions) -> Recording:
    labels, arrays = [str(label) for label, _ in table.items()], [array for _, array in table.items()]
    columns = identify_columns(labels, read_options)
    time_column = choose_columns([one for one in columns if one.signal == names.TIME], read_options).get(names.TIME)
    index = getattr(table, "index", None)
    times_s, kind = None, "number"
    if time_column:
        times_s, kind = _convert_times(arrays[time_column.index], time_column.unit, read_options)
    elif index is not None and (index.dtype.kind in "Mm" or names.identify_label(str(index.name)).signal == names.TIME):
        times_s, kind = _convert_times(index, names.parse_unit(str(index.name), names.TIME), read_options)
    elif names.TIME in read_options.columns:
        raise PulsegateError(f"no column {read_options.columns[names.TIME]!r} for the time")
    channels = []
    for column in columns:
        if column.signal != names.TIME:
            values = np.array(arrays[column.index], dtype=np.float64, ndmin=1)
            if times_s is not None and len(values) != len(times_s):
                raise PulsegateError(f"{column} has {len(values)} samples for {len(times_s)} timestamps")
            channels.append(Channel(column, values[:, 0] if values.shape[1:] == (1,) else values, times_s))
    if not channels:
        reject_unrecognized(labels)
    return assemble_recording(name, channels, read_options, is_dated=kind == "unix")


def _convert_times(array: Any, unit: str, read_options: ReadOptions) -> tuple[np.ndarray, TimestampKind]:
    dtype = array.dtype if hasattr(array, "dtype") else np.asarray(array).dtype
    kind: TimestampKind = "number"
    if dtype.kind == "m":
        return np.asarray(array) / np.timedelta64(1, "s"), kind
    if dtype.kind == "M":
        values = convert_datetime64(np.asarray(array, dtype="datetime64[us]"))  # in UTC, if the column has a zone
        kind = "local" if getattr(dtype, "tz", None) is None else "unix"
    elif dtype.kind in "OUT":
        parser = TimestampColumnParser()
        values = parser.parse_cells([str(cell) for cell in array])
        kind = parser.kind or kind
    else:
        values = np.array(array, dtype=np.float64)
    return convert_time_column(values, kind, unit, read_options)
