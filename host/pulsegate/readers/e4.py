"""Empatica E4 exports: a CSV for each signal, with the start on its first line and the rate on its second."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.readers.assembly import assemble_recording
from pulsegate.readers.channels import Channel
from pulsegate.readers.columns import Column
from pulsegate.readers.csv_reader import parse_utc_timestamp, read_tags
from pulsegate.readers.damage import warn_of_truncation, warn_on_error
from pulsegate.readers.options import ReadOptions
from pulsegate.readers.sources import File, get_stem, get_suffix, open_file
from pulsegate.readers.table import Table
from pulsegate.signals.recording import Recording, Signal
from pulsegate.signals.sample_grid import join_segments

_UNITS = {"bvp": "", "eda": "us", "temp": "c", "acc": "g/64", "hr": ""}
_REQUIRED_SIGNALS = ("bvp", "eda")
_START = re.compile(r"\d{9,10}([.,]\d+)?$|\d[.,]\d+e\+?0?9$|\d+[-/.]\d+[-/.]\d+[T ][\d:.]+ ?[-+:\w]*$", re.IGNORECASE)
_RATE = re.compile(r"(64|4)([.,]0*)?")
_RENAMED_STEM = re.compile(r"(.*[^a-z])?(?:bvp|eda)([^a-z].*)?")
_MIN_START_S = 3e8  # no sample is nearly as large
_MAX_END_DIFFERENCE_S = 10  # the signals of a complete export end within a few seconds of each other


def is_recognized(files: Sequence[File]) -> bool:
    """Whether the files are named as an E4 names them, and start as an E4's do or come with its other files."""
    signal_files = [
        file for file in files if get_suffix(file) == ".csv" and get_stem(file).lower() in _REQUIRED_SIGNALS
    ]
    has_time_column = False
    for file in signal_files:
        with wrap_errors(file.name), open_file(file) as stream:
            table = Table(stream, _is_start_row)
        if table.header:
            return True
        has_time_column |= "time" in table.first_line.lower()  # as in the CSV export of an EmbracePlus
    has_e4_files = any(file.name.lower() in ("info.txt", "ibi.csv", "tags.csv") for file in files)
    return (bool(signal_files) and has_e4_files and not has_time_column) or bool(_find_renamed_pattern(files))


def _find_renamed_pattern(files: Sequence[File]) -> str | None:
    """For files such as `S02_BVP.csv` or `BVP (1).csv`, a pattern of their stems with SIGNAL for the signal's name."""
    patterns = set()
    for file in files:
        if get_suffix(file) == ".csv" and (match := _RENAMED_STEM.fullmatch(get_stem(file).lower())):
            with wrap_errors(file.name), open_file(file) as stream:
                lines = stream.read(200).decode("utf-8-sig", errors="replace").splitlines()
            if len(lines) > 2 and _START.match(lines[0]) and _RATE.fullmatch(lines[1]):
                patterns.add(f"{re.escape(match[1] or '')}SIGNAL{re.escape(match[2] or '')}")
    return "|".join(sorted(patterns)) or None


def read_recording(name: str, files: Sequence[File], read_options: ReadOptions) -> Recording:
    channels, unterminated_files, tags_s = [], [], []
    is_renamed = not any(_find_file(files, signal_name) for signal_name in _REQUIRED_SIGNALS)
    pattern = (is_renamed and _find_renamed_pattern(files)) or "SIGNAL"
    for signal_name in _UNITS:
        if file := _find_file(files, pattern.replace("SIGNAL", signal_name)):
            is_optional = signal_name not in _REQUIRED_SIGNALS
            with warn_on_error(name, is_optional), wrap_errors(file.name), open_file(file) as stream:
                table = Table(stream, _is_start_row)
                channels.append(_read_channel(table, Column(signal_name, file.name, _UNITS[signal_name])))
                if table.ends_in_mid_line:
                    unterminated_files.append((signal_name, file, table.is_truncated))
    if file := _find_file(files, pattern.replace("SIGNAL", "tags(_.*)?")):
        with warn_on_error(name):
            tags_s = read_tags(file)
    recording = assemble_recording(name, channels, read_options, tags_s)
    for signal_name, file, is_truncated in unterminated_files:
        signal = recording.signals.get(signal_name)
        if signal and (is_truncated or recording.duration_s - signal.end_s > _MAX_END_DIFFERENCE_S):
            warn_of_truncation(recording, file.name, signal_name)
    return recording


def _find_file(files: Sequence[File], pattern: str) -> File | None:
    matches = [file for file in files if get_suffix(file) == ".csv" and re.fullmatch(pattern, get_stem(file).lower())]
    if len(matches) > 1:
        raise PulsegateError(f"found more than one recording: both {matches[0]} and {matches[1]}")
    return matches[0] if matches else None


def _is_start_row(cells: list[str]) -> bool:
    """Whether a row is one timestamp, perhaps repeated for each axis."""
    filled_cells = set(filter(None, cells))
    return len(filled_cells) == 1 and bool(_START.match(filled_cells.pop()))


def _parse_cell(table: Table, text: str) -> float:
    return parse_utc_timestamp(text) if ":" in text else table.parse_number(text)


def _read_channel(table: Table, column: Column) -> Channel:
    """Exports that were concatenated have a start and a rate above each session."""
    if not table.header:
        raise PulsegateError(f"line 1 should be the start, as a Unix time or a date, and is {table.first_line!r}")
    axis_count = 3 if column.signal == "acc" else 1
    if len(table.header) < axis_count:
        raise PulsegateError(f"expected {axis_count} columns, found {len(table.header)}")
    axes = table.read_columns(range(axis_count), parse_cell=partial(_parse_cell, table), allow_pandas=False)
    if len(axes[0]) < 2:
        raise PulsegateError("no samples")
    with np.errstate(over="ignore"):
        values = np.array(axes, dtype=np.float32).T.copy() if axis_count > 1 else axes[0].astype(np.float32)
    rate_hz = float(values.flat[0])
    start_rows = np.flatnonzero((axes[0][:-1] > _MIN_START_S) & (axes[0][1:] == axes[0][0])).tolist()
    starts_s = [parse_utc_timestamp(table.header[0]), *axes[0][start_rows].tolist()]
    bounds = zip([1, *(row + 2 for row in start_rows)], [*start_rows, len(values)], starts_s, strict=True)
    sessions = [Signal(values[first:end], rate_hz, start_s) for first, end, start_s in bounds if end > first]
    signal = join_segments(sessions) if rate_hz > 0 and sessions else Signal(values[1:], rate_hz, starts_s[0])
    return Channel(column, signal.values, rate_hz=rate_hz, start_s=signal.offset_s)
