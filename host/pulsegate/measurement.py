"""Physiological measures of a recording, with no model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pulsegate.core.errors import PulsegateError, wrap_errors
from pulsegate.core.files import PathLike
from pulsegate.features import eda_measures, heart
from pulsegate.features.measures import MEASURES, compute_measures
from pulsegate.readers import read
from pulsegate.readers.options import ReadOptions
from pulsegate.signals.recording import MAIN_SIGNALS, Recording
from pulsegate.signals.resample import resample_to_standard_rates
from pulsegate.signals.windows import STEP_S, WINDOW_S, validate_seconds
from pulsegate.writers.frames import build_column_frame
from pulsegate.writers.rows import Row, convert_to_rows
from pulsegate.writers.times import format_utc

if TYPE_CHECKING:
    import pandas

WINDOW_COLUMNS = ("start_s", "end_s", *MEASURES, "time")
BEAT_COLUMNS = (*heart.BEAT_COLUMNS, "time")
SCR_COLUMNS = (*eda_measures.SCR_COLUMNS, "time")
MIN_WINDOW_S = 10

Columns = dict[str, np.ndarray]


def measure_windows(
    recording: Recording | PathLike,
    window_s: int = WINDOW_S,
    step_s: int = STEP_S,
    read_options: ReadOptions | None = None,
) -> pandas.DataFrame:
    """A row of measures for each window, with NaN where the signal cannot support a value."""
    return build_column_frame(_measure_window_columns(recording, window_s, step_s, read_options), WINDOW_COLUMNS)


def detect_beats(recording: Recording | PathLike, read_options: ReadOptions | None = None) -> pandas.DataFrame:
    """A row for each heartbeat, including the rejected ones."""
    return build_column_frame(_list_beat_columns(recording, read_options), BEAT_COLUMNS)


def detect_scrs(recording: Recording | PathLike, read_options: ReadOptions | None = None) -> pandas.DataFrame:
    """A row for each skin conductance response, including the rejected ones."""
    return build_column_frame(_list_scr_columns(recording, read_options), SCR_COLUMNS)


def list_window_rows(
    source: Recording | PathLike, window_s: int, step_s: int, read_options: ReadOptions | None = None
) -> list[Row]:
    return convert_to_rows(_measure_window_columns(source, window_s, step_s, read_options))


def list_beat_rows(source: Recording | PathLike, read_options: ReadOptions | None = None) -> list[Row]:
    return convert_to_rows(_list_beat_columns(source, read_options))


def list_scr_rows(source: Recording | PathLike, read_options: ReadOptions | None = None) -> list[Row]:
    return convert_to_rows(_list_scr_columns(source, read_options))


def _measure_window_columns(
    source: Recording | PathLike, window_s: int, step_s: int, read_options: ReadOptions | None
) -> Columns:
    validate_seconds("the window", window_s, MIN_WINDOW_S)
    validate_seconds("the step", step_s, 1)
    recording = _load_recording(source, read_options, MAIN_SIGNALS, window_s)
    ends_s = np.arange(window_s, int(recording.duration_s + 1e-6) + 1, step_s, dtype=np.int64)
    with wrap_errors(recording.name, "cannot be measured"):
        measures = compute_measures(recording, ends_s, window_s)
    return _add_utc_column({"start_s": ends_s - window_s, "end_s": ends_s, **measures}, recording, "end_s")


def _list_beat_columns(source: Recording | PathLike, read_options: ReadOptions | None) -> Columns:
    recording = _load_recording(source, read_options, heart.SOURCES, WINDOW_S)
    with wrap_errors(recording.name, "cannot be measured"):
        return _add_utc_column(heart.list_beats(recording), recording, "time_s")


def _list_scr_columns(source: Recording | PathLike, read_options: ReadOptions | None) -> Columns:
    recording = _load_recording(source, read_options, ("eda",), WINDOW_S)
    return _add_utc_column(eda_measures.list_scrs(recording), recording, "peak_s")


def _add_utc_column(columns: Columns, recording: Recording, time_column: str) -> Columns:
    """The columns, with `time` as the UTC of `time_column` if the recording's start is known."""
    if recording.start_unix_s is None:
        return columns
    return columns | {"time": format_utc(recording.start_unix_s + columns[time_column])}


def _load_recording(
    source: Recording | PathLike, read_options: ReadOptions | None, signals: tuple[str, ...], min_duration_s: int
) -> Recording:
    """The recording at the standard rates. It must have one of `signals`."""
    recording = source if isinstance(source, Recording) else read(source, read_options)
    if recording.signals.keys().isdisjoint(signals):
        raise PulsegateError(
            f"{recording.name}: expected {' or '.join(signals)}, found only {', '.join(recording.signals)}"
        )
    if recording.duration_s + 1e-6 < min_duration_s:
        raise PulsegateError(
            f"{recording.name}: the recording lasts {recording.duration_s:g} s, and one window takes {min_duration_s} s"
        )
    return resample_to_standard_rates(recording)
