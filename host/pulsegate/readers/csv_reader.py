"""Recordings as text tables: one file for all signals, or one for each."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers import bids, names, packet_logs
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import Column, choose_columns, identify_column, identify_group, reject_unrecognized
from pulsegate.readers.damage import warn_of_truncation, warn_on_error
from pulsegate.readers.dialects import Dialect, detect_dialect
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import LABELS_FILE, File, get_stem, get_suffix, open_file
from pulsegate.readers.table import NUMERIC_ROW, Table, split_line
from pulsegate.readers.unit_names import is_unit_of
from pulsegate.readers.units import convert_time_column
from pulsegate.signals import timestamps
from pulsegate.signals.recording import Recording
from pulsegate.signals.timestamps import DAY_S, Timestamp, TimestampKind

_SUFFIXES = (".csv", ".tsv", ".txt", ".log")
_MAX_UTC_OFFSET_S = 15 * 3600
_UTC_OFFSET_STEP_S = 900
_MAX_START_DIFFERENCE_S = 120  # between the files of one session
_DEVICE_TEXT = re.compile(rb"# OpenSignals|%OpenBCI|msec/sample|sensor timestamp \[ns\]|E4_Bvp |\tTimestamp\t")
_COMPACT_SIGNALS = ("eda", "temp", *names.AXES)


@dataclass
class _TableContent:
    """What one file holds."""

    file: File
    channels: list[Channel] = field(default_factory=list)
    kind: TimestampKind = "number"  # of the channels' times
    labels: Sequence[str] = ()
    has_time_column: bool = True
    is_truncated: bool = False
    is_raw_log: bool = False


def is_recognized(files: Sequence[File]) -> bool:
    return any(get_suffix(file) in _SUFFIXES for file in files)


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    files = [file for file in files if get_suffix(file) in _SUFFIXES]
    files = [file for file in files if file.name.lower() != LABELS_FILE] or files
    tag_files = [file for file in files if get_stem(file).lower() == "tags" and len(files) > 1]
    files = list(filter(bids.is_physio_file, files)) or [file for file in files if file not in tag_files]
    contents = []
    for file in files:
        if len(files) == 1 or _may_hold_samples(file, read_options):
            with wrap_errors(name if len(files) == 1 else file.name), open_file(file) as stream:
                if len(files) == 1 or stream.peek(1):  # type: ignore[attr-defined]
                    table = Table(stream, lambda cells: _score_header(cells, read_options))
                    contents.append(_read_table(table, file, read_options, len(files) == 1))
    if not any(content.channels for content in contents):
        labels = contents[0].labels if len(contents) == 1 else [file.name for file in files]
        reject_unrecognized(labels, all(content.has_time_column for content in contents))
    contents = [content for content in contents if content.channels]
    contents = [content for content in contents if not content.is_raw_log] or contents  # parsed files repeat the log
    _align_clock_times(contents)
    _align_local_times(contents)
    is_dated = all(content.kind == "unix" for content in contents)
    tags_s: list[float] = []
    for file in tag_files[:is_dated]:
        with warn_on_error(name):
            tags_s = read_tags(file)
    truncations = [(content.file, content.channels[0].column.signal) for content in contents if content.is_truncated]
    channels = [channel for content in contents for channel in content.channels]
    contents.clear()
    recording = assemble_recording(name, channels, read_options, tags_s, is_dated)
    for file, signal_name in truncations:
        warn_of_truncation(recording, file.name, signal_name)
    return recording


def read_tags(file: File) -> list[float]:
    """The Unix times in Empatica's list of button presses, which has one on each line."""
    with wrap_errors(file.name), open_file(file) as stream:
        lines = [line.strip(' \t,;"') for line in stream.read(1 << 20).decode("utf-8-sig").splitlines()]
        return [parse_utc_timestamp(line) for line in lines if line[:1].isdigit()]


def parse_utc_timestamp(text: str) -> float:
    """A Unix time in any unit, or a date, which is in UTC unless it names a zone."""
    seconds, kind, _ = timestamps.parse_timestamp(text, lambda number: float(number.replace(",", ".")))
    if kind in ("local", "unix"):
        return seconds
    unit_s = timestamps.get_unix_unit_s(seconds)
    if unit_s is None:
        raise PulsegateError(f"{text!r} is neither a Unix time nor a date")
    if re.fullmatch(r"\d[.,]\d{0,8}e\+?\d+", text, re.IGNORECASE):
        raise PulsegateError(f"the timestamp {text} has lost its last digits, as happens in a spreadsheet")
    return seconds / round(1 / unit_s)


def _may_hold_samples(file: File, read_options: ReadOptions) -> bool:
    """Among other files, a .txt or .log is taken for notes unless it is named after a signal or a device wrote it."""
    if get_suffix(file) in (".csv", ".tsv") or identify_group(get_stem(file), Column("", ""), read_options):
        return True
    with wrap_errors(file.name), open_file(file) as stream:
        return bool(_DEVICE_TEXT.search(stream.read(4096)))


def _score_header(cells: list[str], read_options: ReadOptions) -> int:
    """Two points for each signal, or one if its label has unknown words, as a title has."""
    labels = (cell for cell in cells if re.search(r"[^\W\d_]", cell) and not NUMERIC_ROW.fullmatch(cell))
    columns = list(filter(None, (identify_column(label, read_options) for label in labels)))
    return len({column.signal for column in columns}) + len({one.signal for one in columns if one.penalty % 2 == 0})


def _read_table(table: Table, file: File, read_options: ReadOptions, is_only_file: bool) -> _TableContent:
    if packet_logs.is_emotibit_log(table):
        channels, is_dated = packet_logs.read_emotibit_log(table, read_options)
        kind: TimestampKind = "unix" if is_dated else "number"
        return _TableContent(file, channels, kind, is_truncated=table.ends_in_mid_line, is_raw_log=True)
    if packet_logs.is_e4_log(table):
        channels = packet_logs.read_e4_log(table, read_options)
        return _TableContent(file, channels, "unix", is_truncated=table.ends_in_mid_line)
    dialect = detect_dialect(table, file) or Dialect()
    has_no_header = not _has_usable_header(table) and not _guess_header(table, read_options)
    columns = _identify_columns(table, dialect, get_stem(file), read_options)
    time_columns = [column for column in columns if column.signal == names.TIME and dialect.rate_hz is None]
    time_column = choose_columns(time_columns, read_options).get(names.TIME)
    columns = [column for column in columns if column.signal != names.TIME]
    if has_no_header and not time_column and len(table.header) in (2, 4) and not (columns or read_options.rates_hz):
        time_column = Column(names.TIME, "1")
    columns = columns or _identify_by_file_name(table, get_stem(file), time_column, read_options, is_only_file)
    content = _TableContent(file, labels=table.header or [repr(table.first_line)])
    content.has_time_column = bool(time_column or dialect.rate_hz)
    if not columns:
        return content
    if names.TIME in read_options.columns and not content.has_time_column:
        raise PulsegateError(f"no column {read_options.columns[names.TIME]!r} for the time")
    is_other = [column is not time_column or ":" in table.get_first_row()[column.index] for column in time_columns]
    start = dialect.start or _find_start(table, list(compress(time_columns, is_other)))
    indices = [column.index for column in columns]
    times_s = start_s = None
    if time_column:
        # float32 saves memory, but a pulse may have a large offset, and units are converted in float64.
        compact = [c.index for c in columns if c.signal in _COMPACT_SIGNALS and not (c.unit or read_options.units)]
        time_values, *values = table.read_columns(
            [time_column.index, *indices], time_column.index, float32_indices=set(compact) - set(dialect.eda_scales)
        )
        times_s, content.kind = convert_time_column(time_values, table.timestamp_kind, time_column.unit, read_options)
        if len(times_s) and (dialect.epoch_s or content.kind in ("number", "clock")):
            shift_s, kind = _date_first_row(times_s[0], dialect.epoch_s, start, read_options)
            if kind == "unix":
                times_s, content.kind = times_s + shift_s, kind
    else:
        counter_indices = [] if dialect.counter_index is None else [dialect.counter_index]
        values = table.read_columns([*indices, *counter_indices])
        if start:
            start_s, content.kind = _date_first_row(0, 0, start, read_options)
            start_s = start_s if content.kind == "unix" else start.seconds
        if counter_indices and (positions := _unwrap_counter(values.pop())) is not None:
            times_s = (start_s or 0) + positions / (dialect.rate_hz or 1)
    content.is_truncated = table.is_truncated
    for column, column_values in zip(columns, values, strict=True):
        if column.signal == "eda" and column.index in dialect.eda_scales and "eda" not in read_options.units:
            column_values *= dialect.eda_scales[column.index]
            column = replace(column, unit="us")
        content.channels.append(Channel(column, column_values, times_s, dialect.rate_hz, start_s))
    return content


def _unwrap_counter(counts: np.ndarray) -> np.ndarray | None:
    """Each sample's position, or None if no sample is lost."""
    modulus = 2 ** np.ceil(np.log2(counts.max(initial=1) + 1))
    steps = np.diff(counts) % modulus
    return np.append(0, np.maximum(steps, 1).cumsum()) if (steps > 1).any() else None


def _has_usable_header(table: Table) -> bool:
    """A title that names a signal is no header, which shows in the rows below it."""
    if len(table.header) != 1:
        return bool(table.header)
    below = table.head_lines[table.header_line_count :]
    return not any(re.search(r"[a-zA-Z]{3}", line) and not NUMERIC_ROW.fullmatch(line) for line in below[:3])


def _guess_header(table: Table, read_options: ReadOptions) -> bool:
    """Take the line above the first data row for the header. If there is none, number the columns and return False."""
    lines = table.head_lines
    is_data = [bool(NUMERIC_ROW.fullmatch(line) or re.match(r'"?\d[-\d:./ T]*\d:\d\d', line)) for line in lines]
    if True not in is_data:
        table.set_header(max((split_line(lines[0], delimiter) for delimiter in ",;\t"), key=len), 1)
        return True
    index = is_data.index(True)
    row = lines[index].strip()
    # A row such as 512,25 is one number, unless a header, an option or an ascending first column shows two.
    has_decimal_comma = row.count(",") == 1 and "." not in row and not (index and "," in lines[index - 1])
    integers = [(len(integer), integer) for line in lines[index:] if (integer := line.partition(",")[0])]
    is_ascending = integers == sorted(integers) and len(set(integers)) > len(integers) / 20 + 1
    has_decimal_comma &= not is_ascending and "2" not in read_options.columns.values()
    delimiter = next((mark for mark in ";\t|, " if mark in row and not (mark == "," and has_decimal_comma)), ";")
    width = len(split_line(row, delimiter))
    labels = split_line(lines[index - 1], delimiter) if index else []
    has_header = len(labels) == width and any(labels)
    table.set_header(labels if has_header else [str(number + 1) for number in range(width)], index, delimiter)
    return has_header


def _identify_columns(table: Table, dialect: Dialect, stem: str, read_options: ReadOptions) -> list[Column]:
    def identify_with_units(units: Sequence[str]) -> list[Column]:
        padded_units = [*units, *[""] * len(table.header)]
        columns = (
            identify_column(label, read_options, unit, index, stem, dialect.is_free_text, dialect.get_alias(label))
            for index, (label, unit) in enumerate(zip(table.header, padded_units, strict=False))
        )
        return list(filter(None, columns))

    columns, cells = identify_with_units(dialect.units), table.get_first_row()
    units = [cell.strip("()[]") for cell in cells]
    if any(is_unit_of(column.signal, units[column.index]) for column in columns):
        table.set_header(table.header, table.header_line_count + 1)  # below the labels is a row of units
        columns, cells = identify_with_units(units), table.get_first_row()
    # A column of text that mentions a signal, such as `ppg_sensor`, is no candidate for it.
    return [
        column
        for column in columns
        if column.signal == names.TIME
        or len(names.split_words(column.label)) == 1
        or _is_number(table, cells[column.index])
    ]


def _is_number(table: Table, cell: str) -> bool:
    with suppress(PulsegateError):
        table.parse_number(cell)
        return True
    return bool(NUMERIC_ROW.fullmatch(cell))


def _identify_by_file_name(
    table: Table, stem: str, time_column: Column | None, read_options: ReadOptions, is_only_file: bool
) -> list[Column]:
    """The columns of a file that is named after its signal, and calls them something like `value` or `x,y,z`."""
    others = [
        Column("", label, index=index, group=stem)
        for index, label in enumerate(table.header)
        if label and not (time_column and index == time_column.index)
    ]
    columns = list(filter(None, (identify_group(stem, column, read_options) for column in others)))
    rated_signals = read_options.rates_hz.keys() - {"*"}
    if not columns and is_only_file and table.header == ["1"] and len(rated_signals) == 1:
        return [replace(others[0], signal=rated_signals.pop())]
    if columns and columns[0].signal == "acc":
        is_complete = len(columns) == len(names.AXES)
        return [replace(one, signal=axis) for one, axis in zip(columns, names.AXES, strict=False) if is_complete]
    return columns if len(columns) == 1 else []


def _find_start(table: Table, time_columns: Sequence[Column]) -> Timestamp | None:
    """The date of the first row, from a second time column such as a phone's, or from a `date` column."""
    cells = table.get_first_row()
    dates = [cell for label, cell in zip(table.header, cells, strict=False) if names.is_same_label(label, "date")]
    for column in time_columns:
        with suppress(PulsegateError):
            seconds, kind, _ = timestamps.parse_timestamp(cells[column.index], table.parse_number)
            if kind == "clock" and dates:
                seconds, kind, _ = timestamps.parse_timestamp(f"{dates[0]} {cells[column.index]}")
            if kind == "number":
                (seconds,), kind = convert_time_column(np.array([seconds]), kind, column.unit, ReadOptions())
            if kind in ("local", "unix"):
                return Timestamp(seconds, kind)
    return None


def _date_first_row(
    first_s: float, epoch_s: float, start: Timestamp | None, read_options: ReadOptions
) -> tuple[float, TimestampKind]:
    """What to add to a device's clock, and "unix" if the sum is Unix time."""
    zone = timestamps.find_zone(read_options.timezone)
    if epoch_s and (start is None or abs(first_s + epoch_s - start.seconds) < _MAX_UTC_OFFSET_S) and not zone:
        return epoch_s, "unix"  # a clock that was never set would disagree with the phone's
    if start and (start.kind == "unix" or (start.kind == "local" and zone)):
        return timestamps.convert_to_unix_s(start, zone) - first_s, "unix"
    return 0, "number"


def _align_clock_times(contents: Sequence[_TableContent]) -> None:
    """Files with times of day may start on either side of midnight."""
    candidates = (content.channels[0].times_s for content in contents if content.kind == "clock")
    columns_s = [times_s for times_s in candidates if times_s is not None and len(times_s)]
    for times_s in columns_s[1:]:
        times_s += DAY_S * round((columns_s[0][0] - times_s[0]) / DAY_S)


def _align_local_times(contents: Sequence[_TableContent]) -> None:
    """Files whose dates name no zone, beside one with Unix time, get the UTC offset that makes them start together."""
    starts = [
        (content, times_s)
        for content in contents
        if (times_s := content.channels[0].times_s) is not None and len(times_s)
    ]
    unix_s = next((times_s[0] for content, times_s in starts if content.kind == "unix"), None)
    for content, times_s in starts:
        if content.kind == "local" and unix_s is not None and abs(unix_s - times_s[0]) < _MAX_UTC_OFFSET_S:
            shift_s = _UTC_OFFSET_STEP_S * round((unix_s - times_s[0]) / _UTC_OFFSET_STEP_S)
            if abs(unix_s - times_s[0] - shift_s) > _MAX_START_DIFFERENCE_S:
                raise PulsegateError(
                    f"the dates in {content.file.name} name no zone, and other files have Unix time; give --timezone"
                )
            times_s += shift_s
            content.kind = "unix"
